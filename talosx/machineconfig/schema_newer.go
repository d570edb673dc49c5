package machineconfig

import (
	"errors"
	"fmt"
	"slices"
)

// What Talos v1.14.0-rc.1 has in pkg/machinery/config/types, and v1.13.9 has not.
var (
	kindsOf114 = []string{
		"BGPInstanceConfig", "CRIBaseRuntimeSpecConfig", "CRICustomizationConfig", "ContainerConfig", "DiscoveryIdentityConfig",
		"DiscoveryServiceConfig", "EtcFileConfig", "FilesystemScrubConfig", "FilesystemTrimConfig", "HTTPProbeConfig", "ImageCacheConfig",
		"KernelModuleConfig", "KubeAPIServerCAConfig", "KubeAPIServerConfig", "KubeAdmissionControlConfig", "KubeAggregatorCAConfig",
		"KubeAuditPolicyConfig", "KubeAuthenticationConfig", "KubeAuthorizerConfig", "KubeClusterConfig", "KubeControllerManagerConfig",
		"KubeCoreDNSConfig", "KubeCredentialProviderConfig", "KubeEtcdEncryptionConfig", "KubeExternalManifestConfig", "KubeFlannelCNIConfig",
		"KubeInlineManifestConfig", "KubeNetworkConfig", "KubeNodeConfig", "KubePrismConfig", "KubeProxyConfig", "KubeSchedulerConfig",
		"KubeServiceAccountConfig", "KubeStaticPodConfig", "KubeTalosAPIAccessConfig", "KubeletConfig", "LVMLogicalVolumeConfig",
		"LVMVolumeGroupConfig", "RAIDArrayConfig", "SecurityProfileConfig", "SysctlConfig", "SysfsConfig", "UdevRulesConfig",
		"UnattendedInstallConfig", "VethConfig",
	}
	fieldsOf114 = []string{
		"DHCPv4Config.ignoreRoutes",
		"ExistingVolumeConfig.scrub", "ExistingVolumeConfig.trim",
		"RawVolumeConfig.encryption.allowDiscards",
		"ResolverConfig.hostDNS", "ResolverConfig.nameservers.protocol", "ResolverConfig.nameservers.tlsServerName",
		"SwapVolumeConfig.encryption.allowDiscards",
		"TimeSyncConfig.ntp.useNTS",
		"UserVolumeConfig.encryption.allowDiscards", "UserVolumeConfig.filesystem.xfs", "UserVolumeConfig.scrub", "UserVolumeConfig.trim",
		"VolumeConfig.encryption.allowDiscards", "VolumeConfig.filesystem", "VolumeConfig.mount.disableAccessTime",
		"VolumeConfig.scrub", "VolumeConfig.trim",
	}
)

// explainUnknown tells what a patch has from a newer Talos from what it misspells.
func explainUnknown(err error) error {
	const remedy = "of Talos 1.14, and this version of Talos Manager patches only what Talos 1.13 has: make this change with talosctl"

	switch fault, found := errors.AsType[*placeError](err); {
	case found && slices.Contains(kindsOf114, fault.place):
		return fmt.Errorf("%s is a document %s", fault.place, remedy)
	case found && slices.Contains(fieldsOf114, fault.place):
		return fmt.Errorf("%s is a field %s", fault.place, remedy)
	case errors.Is(err, errUnknownKind):
		return fmt.Errorf("%w: check its kind and apiVersion; documents of a newer Talos are kept as they are, and cannot be patched", err)
	default:
		return err
	}
}
