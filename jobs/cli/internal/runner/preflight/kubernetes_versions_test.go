package preflight_test

import (
	"testing"

	"talos-manager/collections/intent"
)

func kubeletAt(version string) string {
	return `machine: {kubelet: {image: "ghcr.io/siderolabs/kubelet:` + version + `"}}`
}

func apiServerAt(version string) string {
	return `cluster: {apiServer: {image: "registry.k8s.io/kube-apiserver:` + version + `"}}`
}

func TestAConfigMovesKubernetesOnlyWithinItsRules(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "stale images", blocks: intent.VersionDowngrade, says: "kube-apiserver would go down from v1.35.2 to v1.33.0",
			arrange: func(f *fleet) { f.controlPlanes.get(kubeletAt("v1.33.0"), apiServerAt("v1.33.0")) },
		},
		{
			name: "an earlier release of the same minor", blocks: intent.VersionDowngrade,
			arrange: func(f *fleet) { f.worker().gets(kubeletAt("v1.35.1-slim")) },
		},
		{
			name: "in a document of Talos 1.14", blocks: intent.VersionDowngrade,
			arrange: func(f *fleet) {
				f.cp().gets(`cluster: {scheduler: ~}`, `{kind: KubeSchedulerConfig, image: "registry.k8s.io/kube-scheduler:v1.34.0"}`)
			},
		},
		{
			name: "an image left to an older Talos's default", blocks: intent.VersionDowngrade, says: "to v1.34",
			arrange: func(f *fleet) { f.worker().gets(`machine: {kubelet: {image: ~}}`).TalosVersion = "v1.11.6" },
		},
		{
			name: "a stale image for a new node", blocks: intent.VersionDowngrade,
			arrange: func(f *fleet) { f.add("worker", kubeletAt("v1.33.0")) },
		},
		{
			name: "a kubelet ahead of the API servers", blocks: intent.VersionSkew, says: "newer than the API server of cp-1",
			arrange: func(f *fleet) { f.workers.get(kubeletAt("v1.36.0")) },
		},
		{
			name: "the same for a new node", blocks: intent.VersionSkew,
			arrange: func(f *fleet) { f.add("worker", kubeletAt("v1.36.0")) },
		},
		{
			name: "the same by the default of a new Talos", blocks: intent.VersionSkew,
			arrange: func(f *fleet) {
				n := f.worker().runs(`machine: {kubelet: {image: ~}}`).upgrades("v1.13.9", plainImage)
				n.TalosVersion = "v1.12.11"
			},
		},
		{
			name: "an API server that skips a minor", blocks: intent.VersionSkew, says: "more than one minor version",
			arrange: func(f *fleet) { f.controlPlanes.get(apiServerAt("v1.37.0")) },
		},
		{
			name: "an API server too far ahead of a kubelet", blocks: intent.VersionSkew, says: "kubelet v1.32.0 on w-1",
			arrange: func(f *fleet) {
				f.worker().runs(kubeletAt("v1.32.0"))
				f.controlPlanes.get(apiServerAt("v1.36.0"))
			},
		},
		{
			name: "a version that its Talos does not support", blocks: intent.VersionSkew, says: "does not support",
			arrange: func(f *fleet) { f.cp().gets(apiServerAt("v1.36.0")).TalosVersion = "v1.12.11" },
		},
		{name: "a later release of the same minor", arrange: func(f *fleet) {
			f.members().get(kubeletAt("v1.35.4"))
		}},
		{name: "the next minor for the API servers", arrange: func(f *fleet) {
			f.controlPlanes.get(apiServerAt("v1.36.0"))
		}},
		{name: "a mirror, a flavour and a digest", arrange: func(f *fleet) {
			f.worker().gets(`machine: {kubelet: {image: "mirror.example:5000/kubelet:v1.35.2-fat@sha256:00"}}`)
		}},
		{name: "an image with no version", arrange: func(f *fleet) {
			f.worker().gets(`machine: {kubelet: {image: "mirror.example/kubelet@sha256:00"}}`)
		}},
		{name: "a kubelet that has lagged all along", arrange: func(f *fleet) {
			f.worker().runs(kubeletAt("v1.30.0")).gets(`machine: {sysctls: {a: b}}`)
		}},
		{name: "an upgrade of Kubernetes", arrange: func(f *fleet) {
			f.upgradeKubernetes("v1.35.2", "v1.36.3")
		}},
	})
}
