package preflight_test

import (
	"testing"

	"talos-manager/collections/intent"
)

const kernelIP = `machine: {install: {extraKernelArgs: ["ip=10.0.0.1::10.0.0.254:255.255.255.0:cp-1:eth0:off"]}}`

func TestWhatIsOneNodesOwnGoesToNoOther(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a hostname for a role", blocks: intent.SharedIdentity, says: "w-1 and w-2: the name pool-a in machine.network.hostname",
			arrange: func(f *fleet) { f.workers.get(`machine: {network: {hostname: pool-a}}`) },
		},
		{
			name: "a hostname as a document", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) { f.workers.get(`{kind: HostnameConfig, hostname: pool-a}`) },
		},
		{
			name: "the name that another member has from DHCP", blocks: intent.SharedIdentity, says: "cp-2 and w-1 would share it",
			arrange: func(f *fleet) { f.worker().gets(`{kind: HostnameConfig, hostname: CP-2}`) },
		},
		{
			name: "the name of a silent member", blocks: intent.SharedIdentity, warns: intent.NotChecked,
			arrange: func(f *fleet) {
				f.add("worker", `{kind: HostnameConfig, hostname: w-1}`)
				f.worker().Running, f.worker().Unread = nil, "it does not answer"
			},
		},
		{
			name: "the name that another has staged", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) {
				f.workers[1].Staged = lay(f.workers[1].Running, `{kind: HostnameConfig, hostname: db}`)
				f.worker().gets(`{kind: HostnameConfig, hostname: db}`)
			},
		},
		{
			name: "names that differ only in their domain", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) { f.worker().gets(`{kind: HostnameConfig, hostname: w-2.east.example}`) },
		},
		{
			name: "a node name", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) { f.workers.get(`machine: {kubelet: {extraArgs: {hostname-override: pool}}}`) },
		},
		{
			name: "a static address", blocks: intent.SharedIdentity, says: "10.0.0.50",
			arrange: func(f *fleet) { f.workers.get(`{kind: LinkConfig, name: eth0, addresses: [{address: 10.0.0.50/24}]}`) },
		},
		{
			name: "a static address on a VLAN", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) {
				f.workers.get(`machine: {network: {interfaces: [{interface: eth0, dhcp: true, vlans: [{vlanId: 7, addresses: [10.7.0.1/24]}]}]}}`)
			},
		},
		{
			name: "the address that another member has from DHCP", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) { f.worker().gets(`{kind: LinkConfig, name: eth0, addresses: [{address: 10.0.0.2/24}]}`) },
		},
		{
			name: "a VIP that is a node's address", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) { f.controlPlanes.get(`{kind: Layer2VIPConfig, name: 10.0.0.11, link: eth0}`) },
		},
		{
			name: "ip= copied to a new node", blocks: intent.SharedIdentity, says: "address 10.0.0.1 in machine.install.extraKernelArgs",
			arrange: func(f *fleet) {
				f.cp().runs(kernelIP)
				f.add("controlplane", kernelIP)
			},
		},
		{
			name: "the hostname in ip=", blocks: intent.SharedIdentity, says: "name w-2",
			arrange: func(f *fleet) {
				f.add("worker", `machine: {install: {extraKernelArgs: ["ip=[fd00::5]::[fd00::1]:64:w-2:eth1:off"]}}`)
			},
		},
		{
			name: "an advertised address", blocks: intent.SharedIdentity, says: "advertise-address",
			arrange: func(f *fleet) {
				f.add("controlplane", `cluster: {apiServer: {extraArgs: {advertise-address: 10.0.0.1}}}`)
			},
		},
		{
			name: "a bind address in a document of Talos 1.14", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) {
				f.controlPlanes.get(`{kind: KubeSchedulerConfig, extraArgs: {bind-address: 10.0.0.1}}`)
			},
		},
		{
			name: "an address in etcd's URLs", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) {
				f.controlPlanes.get(`cluster: {etcd: {extraArgs: {listen-metrics-urls: "http://127.0.0.1:2381,http://10.0.0.1:2381"}}}`)
			},
		},
		{
			name: "a WireGuard key", blocks: intent.SharedIdentity, says: "the WireGuard key in",
			arrange: func(f *fleet) {
				f.workers.get(`machine: {network: {interfaces: [{interface: wg0, wireguard: {privateKey: hush-wg}}]}}`)
			},
		},
		{
			name: "a provider ID", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) { f.workers.get(`machine: {kubelet: {extraConfig: {providerID: "metal://1"}}}`) },
		},
		{
			name: "two machines of a new cluster", blocks: intent.SharedIdentity,
			arrange: func(f *fleet) {
				f.controlPlanes, f.workers = nil, nil
				f.add("controlplane", `{kind: HostnameConfig, hostname: a}`)
				f.add("worker", `{kind: HostnameConfig, hostname: a}`)
			},
		},
		{name: "a node pinned to what it has", arrange: func(f *fleet) {
			f.worker().gets(`machine: {network: {hostname: w-1, interfaces: [{interface: eth0, addresses: [10.0.0.11/24]}]}}`)
		}},
		{name: "the name that another gives up", arrange: func(f *fleet) {
			f.workers[1].gets(`{kind: HostnameConfig, hostname: db}`)
			f.worker().gets(`{kind: HostnameConfig, hostname: w-2}`)
		}},
		{name: "names with their domain, where Kubernetes keeps it", arrange: func(f *fleet) {
			f.worker().gets(`{kind: HostnameConfig, hostname: w-2.east.example}`, `machine: {kubelet: {registerWithFQDN: true}}`)
		}},
		{name: "the endpoint as the advertised address", arrange: func(f *fleet) {
			f.controlPlanes.get(`cluster: {apiServer: {extraArgs: {advertise-address: 10.0.0.100}}}`)
		}},
		{name: "a new control plane with the VIP", arrange: func(f *fleet) {
			f.controlPlanes.run(`{kind: Layer2VIPConfig, name: 10.0.0.100, link: eth0}`)
			f.add("controlplane", `{kind: Layer2VIPConfig, name: 10.0.0.100, link: eth0}`)
		}},
		{name: "what nodes have shared all along", arrange: func(f *fleet) {
			f.workers.run(`machine: {network: {interfaces: [{interface: eth1, addresses: [192.168.100.1/24]}]}}`)
			f.workers.get(`machine: {sysctls: {a: b}}`)
		}},
	})
}
