package talossim

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/resource/typed"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/extensions"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	hardwareres "github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	timeres "github.com/siderolabs/talos/pkg/machinery/resources/time"
	"github.com/siderolabs/talos/pkg/machinery/resources/v1alpha1"
)

// controller derives all resources of one type from a node, under the fleet's read lock.
type controller struct {
	name   string
	derive func(*Node) []resource.Resource
}

// controllers has the types that are filled. The others in the catalogue are empty.
var controllers = map[resource.Type]controller{
	block.DiscoveredVolumeType:        {"block.DiscoveryController", discoveredVolumes},
	block.DiskType:                    {"block.DisksController", disks},
	block.SystemDiskType:              {"block.SystemDiskController", systemDisks},
	block.VolumeStatusType:            {"block.VolumeManagerController", volumeStatuses},
	cluster.AffiliateType:             {"cluster.AffiliateMergeController", affiliates},
	cluster.IdentityType:              {"cluster.NodeIdentityController", onceProvisioned(identities)},
	cluster.InfoType:                  {"cluster.InfoController", onceProvisioned(clusterInfos)},
	cluster.MemberType:                {"cluster.MemberController", members},
	config.MachineTypeType:            {"config.MachineTypeController", machineTypes},
	hardwareres.MemoryModuleType:      {"hardware.SystemInfoController", memoryModules},
	hardwareres.ProcessorType:         {"hardware.SystemInfoController", processors},
	hardwareres.SystemInformationType: {"hardware.SystemInfoController", systemInformation},
	k8s.KubePrismEndpointsType:        {"k8s.KubePrismEndpointsController", onceProvisioned(kubePrismEndpoints)},
	k8s.ManifestType:                  {"k8s.ManifestController", bootstrapManifests},
	k8s.StaticPodType:                 {"k8s.ControlPlaneStaticPodController", staticPodSpecs},
	k8s.StaticPodStatusType:           {"k8s.KubeletStaticPodController", staticPodStatuses},
	k8s.NodenameType:                  {"k8s.NodenameController", onceProvisioned(nodenames)},
	network.AddressSpecType:           {"network.AddressMergeController", addressSpecs},
	network.AddressStatusType:         {"network.AddressStatusController", addressStatuses},
	network.HardwareAddrType:          {"network.HardwareAddrController", hardwareAddresses},
	network.HostnameStatusType:        {"network.HostnameSpecController", hostnames},
	network.LinkStatusType:            {"network.LinkStatusController", links},
	network.NodeAddressType:           {"network.NodeAddressController", nodeAddresses},
	network.OperatorSpecType:          {"network.OperatorMergeController", operatorSpecs},
	network.ResolverStatusType:        {"network.ResolverSpecController", resolvers},
	network.RouteStatusType:           {"network.RouteStatusController", routes},
	network.StatusType:                {"network.StatusController", networkStatuses},
	network.TimeServerStatusType:      {"network.TimeServerSpecController", timeServers},
	runtime.ExtensionStatusType:       {"runtime.ExtensionStatusController", extensionStatuses},
	runtime.KernelCmdlineType:         {"runtime.KernelCmdlineController", kernelCmdlines},
	runtime.ServicePIDType:            {"", servicePIDs},
	runtime.MachineStatusType:         {"runtime.MachineStatusController", machineStatuses},
	runtime.PlatformMetadataType:      {"network.PlatformConfigApplyController", platformMetadata},
	runtime.SecurityStateType:         {"runtime.SecurityStateController", securityStates},
	runtime.VersionType:               {"runtime.VersionController", versions},
	timeres.StatusType:                {"time.SyncController", timeStatuses},
	v1alpha1.ServiceType:              {"v1alpha1.ServiceController", serviceResources},
	bootIDType:                        {"runtime.BootIDController", bootIDs},
	meta.NamespaceType:                {meta.Owner, namespaceResources},
}

func with[S typed.DeepCopyable[S], E typed.Extension](r *typed.Resource[S, E], spec S) resource.Resource {
	*r.TypedSpec() = spec

	return r
}

func one[S typed.DeepCopyable[S], E typed.Extension](r *typed.Resource[S, E], spec S) []resource.Resource {
	return []resource.Resource{with(r, spec)}
}

func onceProvisioned(derive func(*Node) []resource.Resource) func(*Node) []resource.Resource {
	return func(n *Node) []resource.Resource {
		if n.cluster == nil {
			return nil
		}

		return derive(n)
	}
}

func machineTypes(n *Node) []resource.Resource {
	r := config.NewMachineType()
	r.SetMachineType(n.machineType())

	return []resource.Resource{r}
}

func nodenames(n *Node) []resource.Resource {
	return one(k8s.NewNodename(k8s.NamespaceName, k8s.NodenameID), k8s.NodenameSpec{Nodename: n.nodename(), HostnameVersion: "1"})
}

func hostnames(n *Node) []resource.Resource {
	if n.hostname == "" {
		return nil
	}
	short, domain, _ := strings.Cut(n.hostname, ".")

	return one(network.NewHostnameStatus(network.NamespaceName, network.HostnameID), network.HostnameStatusSpec{Hostname: short, Domainname: domain})
}

func resolvers(*Node) []resource.Resource {
	return one(network.NewResolverStatus(network.NamespaceName, network.ResolverID), network.ResolverStatusSpec{
		DNSServers: []netip.Addr{netip.MustParseAddr(constants.DefaultPrimaryResolver), netip.MustParseAddr(constants.DefaultSecondaryResolver)},
	})
}

func timeServers(*Node) []resource.Resource {
	return one(network.NewTimeServerStatus(network.NamespaceName, network.TimeServerID), network.TimeServerStatusSpec{
		NTPServers: []string{constants.DefaultNTPServer},
	})
}

func timeStatuses(*Node) []resource.Resource {
	return one(timeres.NewStatus(), timeres.StatusSpec{Synced: true})
}

func networkStatuses(n *Node) []resource.Resource {
	return one(network.NewStatus(network.NamespaceName, network.StatusID), network.StatusSpec{
		AddressReady: true, ConnectivityReady: true, HostnameReady: n.hostname != "", EtcFilesReady: true,
	})
}

func platformMetadata(n *Node) []resource.Resource {
	return one(runtime.NewPlatformMetadataSpec(runtime.NamespaceName, runtime.PlatformMetadataID), runtime.PlatformMetadataSpec{
		Platform: n.platform, InstanceID: n.hardware.uuid,
	})
}

func securityStates(n *Node) []resource.Resource {
	return one(runtime.NewSecurityStateSpec(runtime.NamespaceName), runtime.SecurityStateSpec{
		SecureBoot: n.secureBoot, BootedWithUKI: n.uki && n.release.minor >= minorTellsOfUKI,
	})
}

func versions(n *Node) []resource.Resource {
	return one(runtime.NewVersion(), runtime.VersionSpec{Name: "Talos", Version: n.release.tag})
}

// extensionStatuses are numbered, not named. The schematic poses as the last extension.
func extensionStatuses(n *Node) (items []resource.Resource) {
	add := func(name, version, author, description string) {
		id := strconv.Itoa(len(items))
		items = append(items, with(runtime.NewExtensionStatus(runtime.NamespaceName, id), extensions.Layer{
			Image: id + ".sqsh",
			Metadata: extensions.Metadata{
				Name: name, Version: version, Author: author, Description: description,
				Compatibility: extensions.Compatibility{Talos: extensions.Constraint{Version: ">= v1.0.0"}},
			},
		}))
	}
	for _, e := range n.extensions {
		add(e.Name, e.Version, "Sidero Labs", "Adds "+e.Name+" to the system.")
	}
	if n.schematic != "" {
		author := "Image Factory"
		if n.release.minor >= minorFactoryURL {
			author += " (https://" + cmp.Or(n.factory, n.firstFactory) + ")"
		}
		add("schematic", n.schematic, author, "Names the schematic from which this image was built.")
	}

	return items
}
