package talossim

import (
	"fmt"
	"slices"
	"sync"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/cri"
	"github.com/siderolabs/talos/pkg/machinery/resources/etcd"
	"github.com/siderolabs/talos/pkg/machinery/resources/files"
	hardwareres "github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/kubeaccess"
	"github.com/siderolabs/talos/pkg/machinery/resources/kubespan"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/perf"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/siderolabs/talos/pkg/machinery/resources/secrets"
	"github.com/siderolabs/talos/pkg/machinery/resources/security"
	"github.com/siderolabs/talos/pkg/machinery/resources/siderolink"
	timeres "github.com/siderolabs/talos/pkg/machinery/resources/time"
	"github.com/siderolabs/talos/pkg/machinery/resources/v1alpha1"
)

var namespaces = []string{
	"cluster", "cluster-raw", "config", "controlplane", "cri", "etcd", "files", "hardware", "k8s", "kubespan",
	"meta", "network", "network-config", "perf", "runtime", "secrets", "security",
}

// catalogue defines every resource type that some simulated version knows.
var catalogue = sync.OnceValue(func() map[resource.Type]meta.ResourceDefinitionSpec {
	definitions := map[resource.Type]meta.ResourceDefinitionSpec{}
	for _, provider := range resourceTypes() {
		spec := provider.ResourceDefinition()
		definitions[spec.Type] = spec
	}

	return definitions
})

// definition is how the node's version of Talos defines a type, if it knows it.
func (n *Node) definition(kind resource.Type) (meta.ResourceDefinitionSpec, bool) {
	spec, known := catalogue()[kind]
	switch kind {
	case runtime.VersionType:
		known = n.release.minor >= minorVersionResource
	case block.DiskType, block.SystemDiskType, block.VolumeStatusType:
		known = n.release.minor >= minorVolumes
	case runtime.KernelCmdlineType:
		known = n.release.minor >= minorCmdlineResource
	case runtime.ServicePIDType:
		known = n.release.minor >= minorLifecycleAPI
	case bootIDType:
		known = n.release.minor >= minorBootIDResource
	case k8s.APIServerConfigType, k8s.KubeletSpecType:
		if !n.release.hidesKubernetesSpecs() {
			spec.Sensitivity = meta.NonSensitive
		}
	}

	return spec, known && !slices.Contains(n.fault.UnsupportedResources, kind)
}

// resourceDefinitions is where talosctl looks up aliases and table columns.
func resourceDefinitions(n *Node) ([]resource.Resource, error) {
	var items []resource.Resource
	for kind := range catalogue() {
		spec, known := n.definition(kind)
		if !known {
			continue
		}
		definition, err := meta.NewResourceDefinition(spec.DeepCopy())
		if err != nil {
			return nil, fmt.Errorf("defining %s: %w", kind, err)
		}
		items = append(items, definition)
	}

	return items, nil
}

func namespaceResources(*Node) (items []resource.Resource) {
	for _, name := range namespaces {
		items = append(items, meta.NewNamespace(name, meta.NamespaceSpec{Description: "Resources in " + name + "."}))
	}

	return items
}

func resourceTypes() []meta.ResourceDefinitionProvider {
	return []meta.ResourceDefinitionProvider{
		new(meta.Namespace), new(meta.ResourceDefinition), new(bootIDExtension),
		new(block.Device), new(block.DiscoveredVolume), new(block.DiscoveryRefreshRequest), new(block.DiscoveryRefreshStatus),
		new(block.Disk), new(block.MountRequest), new(block.MountStatus), new(block.SwapStatus), new(block.Symlink),
		new(block.SystemDisk), new(block.UserDiskConfigStatus), new(block.VolumeConfig), new(block.VolumeLifecycle),
		new(block.VolumeMountRequest), new(block.VolumeMountStatus), new(block.VolumeStatus), new(block.ZswapStatus),
		new(cluster.Affiliate), new(cluster.Config), new(cluster.Identity), new(cluster.Info), new(cluster.Member),
		new(config.MachineConfig), new(config.MachineType),
		new(cri.ImageCacheConfig), new(cri.RegistriesConfig), new(cri.SeccompProfile),
		new(etcd.Config), new(etcd.Member), new(etcd.PKIStatus), new(etcd.Spec),
		new(files.EtcFileSpec), new(files.EtcFileStatus),
		new(hardwareres.MemoryModule), new(hardwareres.PCIDevice), new(hardwareres.PCIDriverRebindConfig),
		new(hardwareres.PCIDriverRebindStatus), new(hardwareres.PCRStatus), new(hardwareres.Processor),
		new(hardwareres.SystemInformation),
		new(k8s.APIServerConfig), new(k8s.AdmissionControlConfig), new(k8s.AuditPolicyConfig), new(k8s.AuthorizationConfig),
		new(k8s.BootstrapManifestsConfig), new(k8s.ConfigStatus), new(k8s.ControllerManagerConfig), new(k8s.Endpoint),
		new(k8s.ExtraManifestsConfig), new(k8s.KubePrismConfig), new(k8s.KubePrismEndpoints), new(k8s.KubePrismStatuses),
		new(k8s.KubeletConfig), new(k8s.KubeletKubeconfig), new(k8s.KubeletLifecycle), new(k8s.KubeletSpec), new(k8s.Manifest),
		new(k8s.ManifestStatus), new(k8s.NodeAnnotationSpec), new(k8s.NodeCordonedSpec), new(k8s.NodeIP), new(k8s.NodeIPConfig),
		new(k8s.NodeLabelSpec), new(k8s.NodeStatus), new(k8s.NodeTaintSpec), new(k8s.Nodename), new(k8s.SchedulerConfig),
		new(k8s.SecretsStatus), new(k8s.StaticPod), new(k8s.StaticPodServerStatus), new(k8s.StaticPodStatus),
		new(kubeaccess.Config),
		new(kubespan.Config), new(kubespan.Endpoint), new(kubespan.Identity), new(kubespan.PeerSpec), new(kubespan.PeerStatus),
		new(network.AddressSpec), new(network.AddressStatus), new(network.DNSResolveCache), new(network.DNSUpstream),
		new(network.DeviceConfigSpec), new(network.EthernetSpec), new(network.EthernetStatus), new(network.HardwareAddr),
		new(network.HostDNSConfig), new(network.HostnameSpec), new(network.HostnameStatus), new(network.LinkAliasSpec),
		new(network.LinkRefresh), new(network.LinkSpec), new(network.LinkStatus), new(network.NfTablesChain),
		new(network.NodeAddress), new(network.NodeAddressFilter), new(network.NodeAddressSortAlgorithm), new(network.OperatorSpec),
		new(network.PlatformConfig), new(network.ProbeSpec), new(network.ProbeStatus), new(network.ResolverSpec),
		new(network.ResolverStatus), new(network.RouteSpec), new(network.RouteStatus), new(network.RoutingRuleSpec),
		new(network.RoutingRuleStatus), new(network.Status), new(network.TimeServerSpec), new(network.TimeServerStatus),
		new(perf.CPU), new(perf.Memory),
		new(runtime.APIServiceConfig), new(runtime.BootedEntry), new(runtime.DevicesStatus), new(runtime.Diagnostic),
		new(runtime.Environment), new(runtime.EventSinkConfig), new(runtime.ExtensionServiceConfig),
		new(runtime.ExtensionServiceConfigStatus), new(runtime.ExtensionStatus), new(runtime.KernelCmdline),
		new(runtime.KernelModuleSpec), new(runtime.KernelParamDefaultSpec), new(runtime.KernelParamSpec),
		new(runtime.KernelParamStatus), new(runtime.KmsgLogConfig), new(runtime.LoadedKernelModule), new(runtime.MachineResetSignal),
		new(runtime.MachineStatus), new(runtime.MaintenanceServiceConfig), new(runtime.MaintenanceServiceRequest),
		new(runtime.MetaKey), new(runtime.MetaLoaded), new(runtime.MountStatus), new(runtime.OOMAction),
		new(runtime.PlatformMetadata), new(runtime.SBOMItem), new(runtime.SecurityState), new(runtime.ServicePID),
		new(runtime.UniqueMachineToken), new(runtime.Version), new(runtime.WatchdogTimerConfig), new(runtime.WatchdogTimerStatus),
		new(secrets.API), new(secrets.CertSAN), new(secrets.EncryptionSalt), new(secrets.Etcd), new(secrets.EtcdRoot),
		new(secrets.Kubelet), new(secrets.Kubernetes), new(secrets.KubernetesDynamicCerts), new(secrets.KubernetesRoot),
		new(secrets.MaintenanceRoot), new(secrets.OSRoot), new(secrets.Trustd),
		new(security.ImageVerificationRule), new(security.TUFTrustedRoot),
		new(siderolink.Config), new(siderolink.Status), new(siderolink.Tunnel),
		new(timeres.AdjtimeStatus), new(timeres.Status),
		new(v1alpha1.AcquireConfigSpec), new(v1alpha1.AcquireConfigStatus), new(v1alpha1.Service),
	}
}
