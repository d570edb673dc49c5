package preflight

import (
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
)

// newestKnownTalos is the last Talos 1.x all of whose kubelet settings are in kubeletSettings.
const newestKnownTalos = 14

// kubeletSettings are the fields of a KubeletConfiguration, up to Kubernetes 1.37.
var kubeletSettings = strings.Fields(`
	address allowedUnsafeSysctls apiVersion authentication authorization cgroupDriver cgroupRoot cgroupsPerQOS clusterDNS clusterDomain
	configMapAndSecretChangeDetectionStrategy containerLogMaxFiles containerLogMaxSize containerLogMaxWorkers containerLogMonitorInterval
	containerRuntimeEndpoint contentType cpuCFSQuota cpuCFSQuotaPeriod cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod
	crashLoopBackOff defaultPodSysctls enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
	enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery enforceNodeAllocatable
	eventBurst eventRecordQPS evictionHard evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod evictionSoft
	evictionSoftGracePeriod failCgroupV1 failSwapOn featureGates fileCheckFrequency hairpinMode healthzBindAddress healthzPort
	httpCheckFrequency imageGCHighThresholdPercent imageGCLowThresholdPercent imageMaximumGCAge imageMinimumGCAge
	imagePullCredentialsVerificationPolicy imageServiceEndpoint iptablesDropBit iptablesMasqueradeBit kernelMemcgNotification kind
	kubeAPIBurst kubeAPIQPS kubeletCgroups kubeReserved kubeReservedCgroup localStorageCapacityIsolation logging makeIPTablesUtilChains
	maxOpenFiles maxParallelImagePulls maxPods memoryManagerPolicy memoryReservationPolicy memorySwap memoryThrottlingFactor
	mergeDefaultEvictionSettings nodeLeaseDurationSeconds nodeStatusMaxImages nodeStatusReportFrequency nodeStatusUpdateFrequency
	oomScoreAdj podCIDR podLogsDir podPidsLimit podsPerCore port preloadedImagesVerificationAllowlist protectKernelDefaults providerID
	qosReserved readOnlyPort registerNode registerWithTaints registryBurst registryPullQPS reservedMemory reservedSystemCPUs resolvConf
	rotateCertificates runOnce runtimeRequestTimeout seccompDefault serializeImagePulls serverTLSBootstrap showHiddenMetricsForVersion
	shutdownGracePeriod shutdownGracePeriodByPodPriority shutdownGracePeriodCriticalPods singleProcessOOMKill staticPodPath staticPodURL
	staticPodURLHeader streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup tlsCertFile
	tlsCipherSuites tlsCurvePreferences tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions
	topologyManagerScope tracing userNamespaces volumePluginDir volumeStatsAggPeriod
`)

// allowedLabels are the labels under kubernetes.io and k8s.io that a kubelet may give its node, apart from two whole namespaces.
var allowedLabels = []string{
	"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch", "topology.kubernetes.io/zone", "topology.kubernetes.io/region",
	"beta.kubernetes.io/os", "beta.kubernetes.io/arch", "beta.kubernetes.io/instance-type",
	"failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region",
}

func kubeletConfig(c config) value {
	return first(c.all("machine.kubelet.extraConfig", "KubeletConfig:config"))
}

// checkKubeletSettings rejects a field that the kubelet does not have. Talos finds out only when it writes the kubelet's config.
func (s *parsedNode) checkKubeletSettings(c config) []issue {
	var issues []issue

	for _, name := range kubeletConfig(c).names() {
		if slices.Contains(kubeletSettings, name) || versions.Minor(s.nextTalos()) > newestKnownTalos {
			continue
		}

		hint := ""
		if i := slices.IndexFunc(kubeletSettings, func(known string) bool { return strings.EqualFold(known, strings.ReplaceAll(name, "-", "")) }); i >= 0 {
			hint = " Write " + kubeletSettings[i] + "."
		}

		issues = append(issues, block(intent.FailsAtBoot, "the kubelet has no setting %s, so Talos would not start it.%s", name, hint))
	}

	return issues
}

func checkKubeletLabels(c config) []issue {
	var issues []issue

	for _, label := range kubelet.listArg(c, "node-labels") {
		namespace, _, hasNamespace := strings.Cut(label, "/")
		under := func(domain string) bool { return hasNamespace && strings.HasSuffix("."+namespace, "."+domain) }

		if (under("kubernetes.io") || under("k8s.io")) && !under("kubelet.kubernetes.io") && !under("node.kubernetes.io") && !slices.Contains(allowedLabels, label) {
			issues = append(issues, block(intent.FailsAtBoot, "the kubelet's node-labels have %s, which a kubelet may not set, so it would not start.", label))
		}
	}

	return issues
}
