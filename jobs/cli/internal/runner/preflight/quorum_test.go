package preflight_test

import (
	"testing"

	"talos-manager/collections/intent"
)

func TestAControlPlaneStaysInEtcd(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "made a worker", blocks: intent.QuorumLost, says: "machine.type",
			arrange: func(f *fleet) { f.cp().gets(`machine: {type: worker}`) },
		},
		{
			name: "a new one of the type init", blocks: intent.QuorumLost, says: "of its own",
			arrange: func(f *fleet) { f.add("controlplane", `machine: {type: init}`) },
		},
		{
			name: "an argument that Talos sets", blocks: intent.QuorumLost, says: "listen-client-urls",
			arrange: func(f *fleet) {
				f.controlPlanes.get(`cluster: {etcd: {extraArgs: {listen-client-urls: "https://0.0.0.0:2379"}}}`)
			},
		},
		{
			name: "one that was taken earlier, set off by an upgrade", blocks: intent.QuorumLost,
			arrange: func(f *fleet) {
				f.cp().runs(`cluster: {etcd: {extraArgs: {data-dir: /var/x}}}`).upgrades("v1.13.10", plainImage)
			},
		},
		{
			name: "force-new-cluster", blocks: intent.QuorumLost,
			arrange: func(f *fleet) { f.cp().gets(`cluster: {etcd: {extraArgs: {force-new-cluster: "true"}}}`) },
		},
		{
			name: "a subnet that it is not in", blocks: intent.QuorumLost, says: "advertisedSubnets",
			arrange: func(f *fleet) { f.controlPlanes.get(`cluster: {etcd: {advertisedSubnets: [192.168.0.0/24]}}`) },
		},
		{
			name: "its own address excluded", blocks: intent.QuorumLost,
			arrange: func(f *fleet) { f.cp().gets(`cluster: {etcd: {advertisedSubnets: [10.0.0.0/24, "!10.0.0.1/32"]}}`) },
		},
		{
			name: "a new one outside the subnet", blocks: intent.FailsAtBoot,
			arrange: func(f *fleet) { f.add("controlplane", `cluster: {etcd: {advertisedSubnets: [192.168.0.0/24]}}`) },
		},
		{name: "a subnet that it is given an address in", arrange: func(f *fleet) {
			f.cp().gets(`cluster: {etcd: {advertisedSubnets: [192.168.0.0/24]}}`,
				`machine: {network: {interfaces: [{interface: eth1, addresses: [192.168.0.1/24]}]}}`)
		}},
		{name: "a subnet that DHCP may give it on a new VLAN", arrange: func(f *fleet) {
			f.cp().gets(`cluster: {etcd: {advertisedSubnets: [192.168.0.0/24]}}`,
				`machine: {network: {interfaces: [{interface: eth0, dhcp: true, vlans: [{vlanId: 7, dhcp: true}]}]}}`)
		}},
		{name: "an ordinary argument", arrange: func(f *fleet) {
			f.controlPlanes.get(`cluster: {etcd: {extraArgs: {election-timeout: "5000"}}}`)
		}},
		{name: "etcd settings on a worker", arrange: func(f *fleet) {
			f.worker().gets(`cluster: {etcd: {advertisedSubnets: [192.168.0.0/24]}}`)
		}},
	})
}
