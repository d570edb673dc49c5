package machineconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.yaml.in/yaml/v3"
)

// kubernetesImages has each component's place and default repository.
var kubernetesImages = []struct{ path, repository string }{
	{"machine.kubelet.image", constants.KubeletImage},
	{"cluster.apiServer.image", constants.KubernetesAPIServerImage},
	{"cluster.controllerManager.image", constants.KubernetesControllerManagerImage},
	{"cluster.scheduler.image", constants.KubernetesSchedulerImage},
	{"cluster.proxy.image", constants.KubeProxyImage},
}

// What a cluster's first worker takes over from a control plane.
var (
	sharedPaths = []string{
		"cluster.acceptedCAs", "cluster.discovery", "cluster.externalCloudProvider.enabled", "cluster.network", "cluster.proxy.disabled",
		"machine.acceptedCAs", "machine.env", "machine.features", "machine.files", "machine.install.extraKernelArgs",
		"machine.install.grubUseUKICmdline", "machine.kernel", "machine.kubelet", "machine.logging",
		"machine.network.disableSearchDomain", "machine.network.extraHostEntries", "machine.network.kubespan",
		"machine.network.nameservers", "machine.network.searchDomains", "machine.registries", "machine.sysctls",
		"machine.systemDiskEncryption", "machine.time",
	}
	sharedKinds = []string{
		"EnvironmentConfig", "EventSinkConfig", "ImageVerificationConfig", "KmsgLogConfig", "KubeSpanConfig", "RegistryAuthConfig",
		"RegistryMirrorConfig", "RegistryTLSConfig", "ResolverConfig", "StaticHostConfig", "TimeSyncConfig", "TrustedRootsConfig", "VolumeConfig",
	}
)

// Like makes node's config from the live config of another node of the same role.
func Like(live []byte, node Node) ([]byte, error) {
	if err := node.check(); err != nil {
		return nil, err
	}

	docs, err := parseConfig(live)
	if err != nil {
		return nil, err
	}

	if docs.role() != node.Role {
		return nil, fmt.Errorf("the config to copy is not that of a %s", node.Role)
	}

	own, named := docs.identity(), docs.find(hostnameKind, "") != nil
	docs.generalize()

	if err := docs.refuseUnknownOf(own); err != nil {
		return nil, err
	}

	if contract, err := node.contract(); err != nil {
		return nil, err
	} else if named && contract.MultidocNetworkConfigSupported() && docs.find(hostnameKind, "") == nil {
		doc := newDocument(hostnameKind)
		set(doc.root, "auto", scalar("stable"))
		docs = append(docs, doc)
	}

	return docs.finish(node)
}

// refuseUnknownOf fails if a document that cannot be edited would give a second node the same name or address.
func (docs documents) refuseUnknownOf(own identity) error {
	for _, doc := range docs {
		if _, err := load(doc.root); errors.Is(err, errUnknownKind) && own.namedIn(doc.root) {
			return fmt.Errorf("%w, and it names the node to copy, so it can be neither copied nor edited", err)
		}
	}

	return nil
}

// FromControlPlane makes node's config from the live config of a control plane. A worker
// is generated with the cluster's tokens and cluster-wide settings, and gets no CA's key.
func FromControlPlane(live []byte, node Node) ([]byte, error) {
	source, err := parseConfig(live)
	if err != nil {
		return nil, err
	}

	if source.role() != controlPlane {
		return nil, errors.New("the config to start from is not that of a control plane")
	}

	if node.Role == controlPlane {
		return Like(live, node)
	}

	bundle, err := source.workerBundle()
	if err != nil {
		return nil, err
	}

	docs, err := generateDocuments(bundle, text(source.main(), "cluster.clusterName"), text(source.main(), "cluster.controlPlane.endpoint"), node)
	if err != nil {
		return nil, err
	}

	source.generalize()
	docs.takeShared(source)

	return docs.finish(node)
}

func (docs documents) workerBundle() (*secrets.Bundle, error) {
	for _, doc := range docs {
		if _, err := load(doc.root); errors.Is(err, errUnknownKind) {
			return nil, fmt.Errorf("%w, so there is no telling whether a worker needs it: add the first worker with talosctl", err)
		}
	}

	main := docs.main()

	for _, path := range []string{"machine.token", "machine.ca.crt", "cluster.token", "cluster.ca.crt"} {
		if text(main, path) == "" {
			return nil, fmt.Errorf("the control plane's config has no %s", path)
		}
	}

	certificate := func(path string) *x509.PEMEncodedCertificateAndKey {
		return &x509.PEMEncodedCertificateAndKey{Crt: []byte(decoded(text(main, path)))}
	}

	return &secrets.Bundle{
		Cluster:    &secrets.Cluster{ID: text(main, "cluster.id"), Secret: text(main, "cluster.secret")},
		Secrets:    &secrets.Secrets{BootstrapToken: text(main, "cluster.token")},
		TrustdInfo: &secrets.TrustdInfo{Token: text(main, "machine.token")},
		Certs:      &secrets.Certs{OS: certificate("machine.ca.crt"), K8s: certificate("cluster.ca.crt")},
	}, nil
}

func (docs *documents) takeShared(source documents) {
	main := docs.main()

	for _, path := range sharedPaths {
		if value := get(source.main(), path); value != nil {
			set(main, path, value)
		} else {
			remove(main, path)
		}
	}

	// Talos allows this on control planes only.
	remove(main, "machine.features.kubernetesTalosAPIAccess")

	// Files outside /etc may serve the API server, and hold its keys.
	removeItems(main, "machine.files", func(file *yaml.Node) bool { return !strings.HasPrefix(text(file, "path"), "/etc/") })

	if text(main, stablePath) == "true" {
		docs.drop(func(doc *document) bool { return doc.kind() == hostnameKind })
	}

	for _, doc := range source {
		if slices.Contains(sharedKinds, doc.kind()) {
			*docs = append(*docs, doc)
		}
	}
}

// finish writes in what is node's own.
func (docs documents) finish(node Node) ([]byte, error) {
	main := docs.main()
	written := []string{"machine.install.disk"}

	set(main, "machine.install.disk", scalar(node.InstallDisk))
	set(main, "machine.install.image", scalar(node.InstallImage))

	for i, image := range kubernetesImages {
		if current := text(main, image.path); i == 0 || node.Role == controlPlane || current != "" {
			set(main, image.path, scalar(retag(cmp.Or(current, image.repository), node.KubernetesVersion)))
			written = append(written, image.path)
		}
	}

	if node.Hostname != "" {
		docs.setHostname(node.Hostname)
	}

	err := docs.refuseMoved(func(part string) bool {
		return slices.ContainsFunc(written, func(path string) bool { return strings.HasPrefix(path, part+".") })
	})
	if err != nil {
		return nil, err
	}

	return docs.bytes()
}

func (docs documents) role() string {
	switch role := text(docs.main(), "machine.type"); role {
	case "init":
		return controlPlane
	case "join":
		return worker
	default:
		return role
	}
}
