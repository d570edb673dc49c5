package preflight_test

import (
	"testing"

	"talos-manager/collections/intent"
)

func TestAComponentIsGivenNothingThatKeepsItFromStarting(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a kubelet argument that Talos sets", blocks: intent.FailsAtBoot, says: "kubelet have cert-dir",
			arrange: func(f *fleet) { f.workers.get(`machine: {kubelet: {extraArgs: {cert-dir: /var/hush}}}`) },
		},
		{
			name: "an API server argument that Talos sets", blocks: intent.FailsAtBoot,
			arrange: func(f *fleet) { f.cp().gets(`cluster: {apiServer: {extraArgs: {encryption-provider-config: /var/a}}}`) },
		},
		{
			name: "an argument with its dashes", blocks: intent.FailsAtBoot, says: "dashes",
			arrange: func(f *fleet) { f.cp().gets(`cluster: {scheduler: {extraArgs: {--v: "2"}}}`) },
		},
		{
			name: "a misspelt kubelet setting", blocks: intent.FailsAtBoot, says: "Write maxPods.",
			arrange: func(f *fleet) { f.worker().gets(`machine: {kubelet: {extraConfig: {max-pods: 250}}}`) },
		},
		{
			name: "a role as a kubelet's label", blocks: intent.FailsAtBoot, says: "node-role.kubernetes.io/worker",
			arrange: func(f *fleet) {
				f.worker().gets(`machine: {kubelet: {extraArgs: {node-labels: "rack=a,node-role.kubernetes.io/worker="}}}`)
			},
		},
		{
			name: "a node IP from a subnet that it is not in", blocks: intent.FailsAtBoot, says: "the kubelet would not start",
			arrange: func(f *fleet) { f.worker().gets(`machine: {kubelet: {nodeIP: {validSubnets: [192.168.0.0/16]}}}`) },
		},
		{name: "a node IP from a tunnel that the change brings", arrange: func(f *fleet) {
			f.worker().gets(`machine: {kubelet: {nodeIP: {validSubnets: [100.64.0.0/10]}}}`, `{kind: ExtensionServiceConfig, name: tailscale}`)
		}},
		{name: "labels that a kubelet may set", arrange: func(f *fleet) {
			f.worker().gets(`machine: {kubelet: {extraArgs: {node-labels: "topology.kubernetes.io/zone=a,node.kubernetes.io/pool=b,notk8s.io/c=d"}}}`)
		}},
		{name: "a setting of a Talos that is newer than this program", arrange: func(f *fleet) {
			f.worker().gets(`machine: {kubelet: {extraConfig: {novelty: true}}}`).TalosVersion = "v1.15.0"
		}},
		{name: "an API server argument on a worker", arrange: func(f *fleet) {
			f.worker().gets(`cluster: {apiServer: {extraArgs: {etcd-servers: a}}}`)
		}},
	})
}
