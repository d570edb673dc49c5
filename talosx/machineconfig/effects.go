package machineconfig

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Effects are what a running node does about a change of its config.
type Effects struct {
	// Components are those whose settings change, which restarts them.
	Components []Component
	// Services are the extensions' services that restart.
	Services []string
	// Network means that the change may cut the node off.
	Network bool

	// These name changed settings that a node takes at once, but that do nothing yet: until its next boot,
	// until Talos is installed on it again, or until the bootstrap manifests are applied again.
	AtBoot, AtInstall, AtManifests []string
}

// A setting is named by its dotted path in the v1alpha1 document, or by the kind of its own documents.
// The lists follow the controllers of Talos 1.13, and the documents that 1.14 moves their settings to.
var (
	// The controller manager and the scheduler restart with the secrets that they share with the API server.
	sharedSecrets = []string{
		"cluster.controlPlane", "cluster.clusterName", "cluster.apiServer.certSANs", "cluster.network.dnsDomain", "cluster.network.serviceSubnets",
		"cluster.ca", "cluster.acceptedCAs", "cluster.aggregatorCA", "cluster.serviceAccount", "machine.features.kubePrism",
		"cluster.aescbcEncryptionSecret", "cluster.secretboxEncryptionSecret",
		"KubeClusterConfig", "KubeNetworkConfig", "KubeAPIServerCAConfig", "KubeAggregatorCAConfig", "KubeServiceAccountConfig", "KubePrismConfig",
	}

	componentSettings = []struct {
		component Component
		settings  []string
	}{
		{APIServer, slices.Concat(sharedSecrets, []string{
			"cluster.apiServer", "cluster.externalCloudProvider.enabled", "machine.kubelet.skipNodeRegistration", "KubeAPIServerConfig",
			"KubeAdmissionControlConfig", "KubeAuditPolicyConfig", "KubeAuthenticationConfig", "KubeAuthorizerConfig", "KubeEtcdEncryptionConfig",
		})},
		{ControllerManager, slices.Concat(sharedSecrets, []string{
			"cluster.controllerManager", "machine.controlPlane.controllerManager", "cluster.network.podSubnets",
			"cluster.externalCloudProvider.enabled", "KubeControllerManagerConfig",
		})},
		{Scheduler, slices.Concat(sharedSecrets, []string{"cluster.scheduler", "machine.controlPlane.scheduler", "KubeSchedulerConfig"})},
		{Kubelet, []string{
			"machine.kubelet", "machine.network.hostname", "machine.features.kubePrism", "cluster.ca", "cluster.acceptedCAs", "cluster.token",
			"cluster.network.dnsDomain", "cluster.network.serviceSubnets", "cluster.externalCloudProvider.enabled",
			"HostnameConfig", "KubeletConfig", "KubeCredentialProviderConfig", "KubePrismConfig",
		}},
	}

	networkSettings = slices.Concat(perLinkKinds, vipKinds, []string{
		interfacesPath, "machine.network.kubespan", "VethConfig", "KubeSpanConfig", "KubeSpanEndpointsConfig", "SideroLinkConfig",
		"BlackholeRouteConfig", "RoutingRuleConfig", "BGPInstanceConfig", "NetworkDefaultActionConfig", "NetworkRuleConfig",
	})

	bootSettings = []string{
		"machine.registries.config", "machine.env", "machine.files", "machine.disks", "machine.udev",
		"machine.systemDiskEncryption", "machine.baseRuntimeSpecOverrides", "RegistryAuthConfig", "EnvironmentConfig", "VolumeConfig",
	}
	installSettings  = []string{"machine.install", "UnattendedInstallConfig"}
	manifestSettings = []string{
		"cluster.proxy", "cluster.coreDNS", "cluster.network.cni", "cluster.inlineManifests", "cluster.extraManifests",
		"KubeProxyConfig", "KubeCoreDNSConfig", "KubeFlannelCNIConfig", "KubeInlineManifestConfig", "KubeExternalManifestConfig",
	}
)

// EffectsOf tells what a node does when its config changes from before to after.
func EffectsOf(before, after []byte) (Effects, error) {
	old, next, err := parseBoth(before, after)
	if err != nil {
		return Effects{}, err
	}

	changed := func(settings []string) (names []string) {
		for _, name := range settings {
			if !slices.Equal(old.setting(name), next.setting(name)) {
				names = append(names, name)
			}
		}

		return names
	}

	effects := Effects{Network: len(changed(networkSettings)) > 0, AtBoot: changed(bootSettings), AtInstall: changed(installSettings)}

	controlPlane := text(next.main(), "machine.type") != "worker"
	if controlPlane {
		effects.AtBoot, effects.AtManifests = append(effects.AtBoot, changed([]string{"cluster.etcd"})...), changed(manifestSettings)
	}

	for _, entry := range componentSettings {
		if len(changed(entry.settings)) > 0 && (entry.component == Kubelet || controlPlane) {
			effects.Components = append(effects.Components, entry.component)
		}
	}

	for _, doc := range slices.Concat(old, next) {
		was, is := old.find(doc.kind(), doc.name()), next.find(doc.kind(), doc.name())
		if doc.kind() == "ExtensionServiceConfig" && (was == nil || is == nil || doc == is && was.meaning != is.meaning) {
			effects.Services = append(effects.Services, doc.name())
		}
	}

	return effects, nil
}

// WithNetworkOf returns config with the network and the firewall of other, and the rest as it is.
func WithNetworkOf(config, other []byte) ([]byte, error) {
	docs, from, err := parseBoth(config, other)
	if err != nil {
		return nil, err
	}

	for _, name := range networkSettings {
		if isPath(name) {
			if remove(docs.main(), name); get(from.main(), name) != nil {
				set(docs.main(), name, get(from.main(), name))
			}

			continue
		}

		docs.drop(func(doc *document) bool { return doc.kind() == name })
		docs = append(docs, slices.DeleteFunc(slices.Clone(from), func(doc *document) bool { return doc.kind() != name })...)
	}

	return docs.bytes()
}

func parseBoth(first, second []byte) (a, b documents, err error) {
	if a, err = parseConfig(first); err == nil {
		b, err = parseConfig(second)
	}

	return a, b, err
}

func isPath(setting string) bool { return strings.Contains(setting, ".") }

// setting returns the meanings of what the config holds under that name, in an order that does not depend on the config's.
func (docs documents) setting(name string) (meanings []string) {
	if node := get(docs.main(), name); isPath(name) && !isNull(node) && (node.Kind == yaml.ScalarNode || len(node.Content) > 0) {
		return []string{meaning(node)}
	}

	for _, doc := range docs.sorted() {
		if doc.kind() == name {
			meanings = append(meanings, doc.meaning)
		}
	}

	return meanings
}
