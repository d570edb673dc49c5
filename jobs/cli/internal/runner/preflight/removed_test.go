package preflight_test

import (
	"strings"
	"testing"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
)

const cloudConfig = `cluster: {apiServer: {extraArgs: {cloud-config: /var/hush}}}`

func (f *fleet) upgradeKubernetes(from, to string) {
	f.members().each(func(n node) {
		n.Running = []byte(strings.ReplaceAll(string(n.Running), "v1.35.2", from))
		n.Change = &preflight.Change{Kubernetes: to}
	})
}

func TestWhatTheNextKubernetesRemovesBlocks(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a flag of the API server", blocks: intent.RemovedFlag, says: "Kubernetes 1.33 removes the flag cloud-config, so kube-apiserver",
			arrange: func(f *fleet) {
				f.controlPlanes.run(cloudConfig)
				f.upgradeKubernetes("v1.32.4", "v1.33.4")
			},
		},
		{
			name: "a flag of the kubelet", blocks: intent.RemovedFlag,
			arrange: func(f *fleet) {
				f.workers.run(`machine: {kubelet: {extraArgs: {pod-infra-container-image: a}}}`)
				f.upgradeKubernetes("v1.34.3", "v1.35.2")
			},
		},
		{
			name: "a flag that a minor on the way removes", blocks: intent.RemovedFlag, says: "Kubernetes 1.34",
			arrange: func(f *fleet) {
				f.workers.run(`machine: {kubelet: {extraArgs: {cloud-config: a}}}`)
				f.upgradeKubernetes("v1.33.4", "v1.35.2")
			},
		},
		{
			name: "a feature gate", blocks: intent.RemovedFlag, says: "the feature gate AppArmor",
			arrange: func(f *fleet) {
				f.controlPlanes.run(`cluster: {scheduler: {extraArgs: {feature-gates: "A=true, AppArmor=true"}}}`)
				f.upgradeKubernetes("v1.32.4", "v1.33.4")
			},
		},
		{
			name: "a feature gate in the kubelet's config", blocks: intent.RemovedFlag,
			arrange: func(f *fleet) {
				f.workers.run(`machine: {kubelet: {extraConfig: {featureGates: {CPUManager: true}}}}`)
				f.upgradeKubernetes("v1.32.4", "v1.33.4")
			},
		},
		{
			name: "an admission plugin", blocks: intent.RemovedFlag, says: "the admission plugin SecurityContextDeny",
			arrange: func(f *fleet) {
				f.controlPlanes.run(`cluster: {apiServer: {extraArgs: {enable-admission-plugins: [NodeRestriction, SecurityContextDeny]}}}`)
				f.upgradeKubernetes("v1.29.9", "v1.30.3")
			},
		},
		{
			name: "a patch that adds what is gone already", blocks: intent.RemovedFlag,
			arrange: func(f *fleet) { f.controlPlanes.get(cloudConfig) },
		},
		{
			name: "a patch that raises the version", blocks: intent.RemovedFlag,
			arrange: func(f *fleet) {
				f.members().run(`cluster: {apiServer: {extraArgs: {feature-gates: HonorPVReclaimPolicy=true}}}`)
				f.controlPlanes.get(apiServerAt("v1.36.0"))
			},
		},
		{
			name: "an API that still has objects", blocks: intent.RemovedAPI, says: "1.32 removes podschedulingcontexts of resource.k8s.io/v1alpha3",
			arrange: func(f *fleet) {
				f.upgradeKubernetes("v1.31.4", "v1.32.4")
				f.inUse = preflight.RemovedAPIs(f.nodes())
			},
		},
		{name: "a flag that a later minor removes", arrange: func(f *fleet) {
			f.controlPlanes.run(cloudConfig)
			f.upgradeKubernetes("v1.31.4", "v1.32.4")
		}},
		{name: "a flag that only another component loses", arrange: func(f *fleet) {
			f.controlPlanes.run(`cluster: {controllerManager: {extraArgs: {cloud-config: a, cloud-provider: external}}}`)
			f.upgradeKubernetes("v1.32.4", "v1.33.4")
		}},
		{name: "a feature gate that the version brings", arrange: func(f *fleet) {
			f.controlPlanes.get(`cluster: {apiServer: {extraArgs: {feature-gates: UserNamespacesHostNetworkSupport=true}}}`)
		}},
		{name: "no API, where the minor stays", arrange: func(f *fleet) {
			f.upgradeKubernetes("v1.32.1", "v1.32.4")
			f.inUse = preflight.RemovedAPIs(f.nodes())
		}},
	})
}
