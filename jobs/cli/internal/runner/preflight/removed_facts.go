package preflight

// removal is what one minor version of Kubernetes takes away. A component that is given any of it does not start.
type removal struct {
	minor          int
	flags          map[component][]string
	gates, plugins []string
	// apis leaves out those whose objects live on under another version.
	apis []API
}

// removals begin after 1.26, the oldest Kubernetes of Talos 1.8. They are what talosctl upgrade-k8s refuses (siderolabs/go-kubernetes),
// corrected by what the released programs of 1.30 to 1.34 take, and for later ones by the changelog and k8s.io/apiserver's feature gates.
var removals = []removal{
	{
		minor: 27,
		flags: map[component][]string{
			controllerManager: {"enable-taint-manager", "pod-eviction-timeout"},
			kubelet:           {"container-runtime", "master-service-namespace"},
		},
		gates: []string{
			"CSIInlineVolume", "CSIMigration", "ControllerManagerLeaderMigration", "DaemonSetUpdateSurge", "EphemeralContainers",
			"ExpandCSIVolumes", "ExpandInUsePersistentVolumes", "ExpandPersistentVolumes", "IdentifyPodOS", "LocalStorageCapacityIsolation",
			"NetworkPolicyEndPort", "StatefulSetMinReadySeconds",
		},
	},
	{
		minor: 28,
		gates: []string{
			"AdvancedAuditing", "CSIMigrationGCE", "CSIStorageCapacity", "DelegateFSGroupToCSIDriver", "DevicePlugins",
			"DisableAcceleratorUsageMetrics", "EndpointSliceTerminatingCondition", "KubeletCredentialProviders", "MixedProtocolLBService",
			"ServiceIPStaticSubrange", "ServiceInternalTrafficPolicy", "WindowsHostProcessContainers",
		},
	},
	{
		minor: 29,
		apis: []API{
			{Version: "networking.k8s.io/v1alpha1", Resource: "clustercidrs"},
		},
	},
	{
		minor: 30,
		gates: []string{
			"ExpandedDNSConfig", "ExperimentalHostUserNamespaceDefaultingGate", "IPTablesOwnershipCleanup", "KubeletPodResources",
			"KubeletPodResourcesGetAllocatable", "MinimizeIPTablesRestore", "ProxyTerminatingEndpoints", "RemoveSelfLink",
		},
		plugins: []string{"SecurityContextDeny"},
	},
	{
		minor: 31,
		flags: map[component][]string{
			apiServer: {"cloud-provider-gce-l7lb-src-cidrs", "cloud-provider-gce-lb-src-cidrs"},
			controllerManager: {
				"horizontal-pod-autoscaler-downscale-delay", "horizontal-pod-autoscaler-upscale-delay", "volume-host-allow-local-loopback",
				"volume-host-cidr-denylist",
			},
			kubelet: {"iptables-drop-bit", "iptables-masquerade-bit", "keep-terminated-pod-volumes"},
		},
		gates: []string{
			"APIPriorityAndFairness", "CSIMigrationRBD", "CSINodeExpandSecret", "ConsistentHTTPGetHandlers",
			"CustomResourceValidationExpressions", "DefaultHostNetworkHostPortsInPodTemplates", "InTreePluginAWSUnregister",
			"InTreePluginAzureDiskUnregister", "InTreePluginAzureFileUnregister", "InTreePluginGCEUnregister",
			"InTreePluginOpenStackUnregister", "InTreePluginvSphereUnregister", "JobReadyPods", "ReadWriteOncePod",
			"ServiceNodePortStaticSubrange", "SkipReadOnlyValidationGCE",
		},
		plugins: []string{"PersistentVolumeLabel"},
	},
	{
		minor: 32,
		gates: []string{
			"CloudDualStackNodeIPs", "DRAControlPlaneController", "HPAContainerMetrics", "KMSv2", "KMSv2KDF",
			"LegacyServiceAccountTokenCleanUp", "MinDomainsInPodTopologySpread", "NewVolumeManagerReconstruction",
			"NodeOutOfServiceVolumeDetach", "PodHostIPs", "ServerSideApply", "ServerSideFieldValidation", "StableLoadBalancerNodeSet",
			"ValidatingAdmissionPolicy", "ZeroLimitedNominalConcurrencyShares",
		},
		apis: []API{
			{Version: "resource.k8s.io/v1alpha3", Resource: "podschedulingcontexts"},
		},
	},
	{
		minor: 33,
		flags: map[component][]string{
			apiServer: {"cloud-config", "cloud-provider"},
		},
		gates: []string{
			"APIListChunking", "AdmissionWebhookMatchConditions", "AggregatedDiscoveryEndpoint", "AppArmor", "AppArmorFields", "CPUManager",
			"DisableCloudProviders", "DisableKubeletCloudCredentialProviders", "EfficientWatchResumption", "JobPodFailurePolicy",
			"KubeProxyDrainingTerminatingNodes", "PDBUnhealthyPodEvictionPolicy", "PersistentVolumeLastPhaseTransitionTime",
			"RemainingItemCount", "VolumeCapacityPriority", "WatchBookmark",
		},
	},
	{
		minor: 34,
		flags: map[component][]string{
			kubelet: {"cloud-config", "register-schedulable"},
		},
		gates: []string{
			"DevicePluginCDIDevices", "ElasticIndexedJob", "LegacySidecarContainers", "PodDisruptionConditions", "StatefulSetStartOrdinal",
		},
	},
	{
		minor: 35,
		flags: map[component][]string{
			kubelet: {"pod-infra-container-image"},
		},
		gates: []string{"ComponentSLIs", "SizeMemoryBackedVolumes", "StrictCostEnforcementForVAP", "StrictCostEnforcementForWebhooks"},
		apis: []API{
			{Version: "storagemigration.k8s.io/v1alpha1", Resource: "storageversionmigrations"},
		},
	},
	{
		minor: 36,
		gates: []string{
			"CSIMigrationPortworx", "HonorPVReclaimPolicy", "InTreePluginPortworxUnregister", "StructuredAuthorizationConfiguration",
			"WatchFromStorageWithoutResourceVersion",
		},
	},
	{
		minor: 37,
		flags: map[component][]string{
			kubelet: {
				"application-metrics-count-limit", "boot-id-file", "container-hints", "containerd", "containerd-namespace",
				"enable-load-reader", "event-storage-age-limit", "event-storage-event-limit", "global-housekeeping-interval",
				"log-cadvisor-usage", "machine-id-file", "storage-driver-buffer-duration", "storage-driver-db", "storage-driver-host",
				"storage-driver-password", "storage-driver-secure", "storage-driver-table", "storage-driver-user",
			},
		},
		gates: []string{
			"APIServerTracing", "AnonymousAuthConfigurableEndpoints", "AnyVolumeDataSource", "AuthorizeWithSelectors", "BtreeWatchCache",
			"ConsistentListFromCache", "GangScheduling", "PreventStaticPodAPIReferences", "ResilientWatchCacheInitialization",
			"RetryGenerateName", "StreamingCollectionEncodingToJSON", "StreamingCollectionEncodingToProtobuf",
			"StructuredAuthenticationConfiguration", "WorkloadAwarePreemption",
		},
		apis: []API{
			{Version: "scheduling.k8s.io/v1alpha2", Resource: "workloads"},
			{Version: "scheduling.k8s.io/v1alpha2", Resource: "podgroups"},
		},
	},
}
