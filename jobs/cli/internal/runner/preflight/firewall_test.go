package preflight_test

import (
	"fmt"
	"testing"

	"talos-manager/collections/intent"
)

const blockAll = `{kind: NetworkDefaultActionConfig, ingress: block}`

func rule(ports, subnet string) string {
	return fmt.Sprintf(`{kind: NetworkRuleConfig, name: "%s", portSelector: {protocol: tcp, ports: [%[1]s]}, ingress: [{subnet: %s}]}`, ports, subnet)
}

func TestAFirewallLeavesTheTalosAPIAndEtcdOpen(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "blocking with no rule", blocks: intent.NoAddress, says: "port 50000",
			arrange: func(f *fleet) { f.worker().gets(blockAll) },
		},
		{
			name: "blocking with no rule for etcd", blocks: intent.QuorumLost, says: "cp-1: the firewall would shut etcd's port 2380 to cp-2 and cp-3",
			arrange: func(f *fleet) { f.controlPlanes.get(blockAll, rule("50000", "0.0.0.0/0")) },
		},
		{
			name: "a rule for etcd that leaves a member out", blocks: intent.QuorumLost, says: "to cp-3.",
			arrange: func(f *fleet) { f.cp().gets(rule("2379-2380", "10.0.0.2/32")) },
		},
		{
			name: "a new control plane whose rule leaves the others out", blocks: intent.QuorumLost,
			arrange: func(f *fleet) { f.add("controlplane", rule("2380", "10.0.0.21/32")) },
		},
		{
			name: "a new control plane that the members' rules leave out", blocks: intent.QuorumLost, says: "the firewall of cp-1, cp-2 and cp-3",
			arrange: func(f *fleet) {
				f.controlPlanes.run(rule("2380", "10.0.0.0/30"))
				f.add("controlplane")
			},
		},
		{name: "the usual rules", arrange: func(f *fleet) {
			f.members().get(blockAll, rule("50000", "0.0.0.0/0"), rule("2379-2380", "10.0.0.0/24"))
		}},
		{name: "etcd over KubeSpan", arrange: func(f *fleet) {
			f.controlPlanes.get(blockAll, rule("50000", "0.0.0.0/0"), `machine: {network: {kubespan: {enabled: true}}}`)
		}},
	})
}
