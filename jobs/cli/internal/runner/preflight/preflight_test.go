package preflight_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
)

func TestOrdinaryPatchesMeetNoObjection(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{name: "sysctls and labels", arrange: func(f *fleet) {
			f.members().get(`machine: {sysctls: {vm.max_map_count: "262144"}, nodeLabels: {rack: a, spare: ""}}`)
		}},
		{name: "mirrors", arrange: func(f *fleet) {
			f.members().get(`{kind: RegistryMirrorConfig, name: docker.io, endpoints: [{url: "https://10.0.0.2:5000"}]}`)
		}},
		{name: "a VIP on all control planes", arrange: func(f *fleet) {
			f.controlPlanes.get(`machine: {network: {interfaces: [{interface: eth0, dhcp: true, vip: {ip: 10.0.0.100}}]}}`)
		}},
		{name: "a VIP by a selector, with one card plugged in", arrange: func(f *fleet) {
			f.controlPlanes.get(`machine: {network: {interfaces: [{deviceSelector: {physical: true}, dhcp: true, vip: {ip: 10.0.0.100}}]}}`)
		}},
		{name: "a VIP as a document", arrange: func(f *fleet) {
			f.controlPlanes.get(`{kind: Layer2VIPConfig, name: 10.0.0.100, link: eth0}`)
		}},
		{name: "Cilium", arrange: func(f *fleet) {
			f.members().get(`cluster: {network: {cni: {name: none}}, proxy: {disabled: true}}`,
				`cluster: {inlineManifests: [{name: cilium, contents: "command: cp /cni ${BIN_PATH}/ {{ .Values }}"}]}`)
		}},
		{name: "Longhorn", arrange: func(f *fleet) {
			f.workers.get(`machine: {kubelet: {extraMounts: [{source: /var/lib/longhorn, destination: /var/lib/longhorn, type: bind}]}}`,
				`machine: {disks: [{device: /dev/sdb, partitions: [{mountpoint: /var/lib/longhorn}]}]}`)
		}},
		{name: "a static address and a hostname for one machine", arrange: func(f *fleet) {
			f.worker().gets(`machine: {network: {hostname: db, interfaces: [{interface: eth0, addresses: [10.0.0.50/24]}]}}`)
		}},
		{name: "an anycast address on lo, beside DHCP", arrange: func(f *fleet) {
			f.members().get(`{kind: LinkConfig, name: lo, addresses: [{address: 10.9.9.9/32}]}`, `{kind: DHCPv4Config, name: eth0}`)
		}},
		{name: "an anycast address on a dummy link", arrange: func(f *fleet) {
			f.members().get(`machine: {network: {interfaces: [{interface: dummy0, dummy: true, addresses: [10.9.9.9/32]}]}}`)
		}},
		{name: "metrics on every address", arrange: func(f *fleet) {
			f.controlPlanes.get(`cluster: {scheduler: {extraArgs: {bind-address: 0.0.0.0}}, controllerManager: {extraArgs: {bind-address: "::"}}}`,
				`cluster: {etcd: {advertisedSubnets: [10.0.0.0/24], extraArgs: {listen-metrics-urls: "http://127.0.0.1:2381"}}}`)
		}},
		{name: "kubelet settings", arrange: func(f *fleet) {
			f.members().get(`machine: {kubelet: {nodeIP: {validSubnets: [10.0.0.0/24]}, extraConfig: {maxPods: 250, serverTLSBootstrap: true}}}`)
		}},
		{name: "documents and fields of a newer Talos", arrange: func(f *fleet) {
			f.members().get(`{kind: KubeTeleportConfig, name: a, machine: {token: [1, {b: ~}]}}`, `{kind: ResolverConfig, hostDNS: {enabled: true}}`)
		}},
		{name: "a new worker and a new control plane", arrange: func(f *fleet) {
			f.add("worker")
			f.add("controlplane")
		}},
	})
}

func TestWhatCannotBeReadIsSaid(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a silent bystander", warns: intent.NotChecked, says: "cp-1: its config was not compared",
			arrange: func(f *fleet) {
				f.worker().gets(`machine: {sysctls: {a: b}}`)
				f.cp().Running, f.cp().Unread = nil, "it does not answer"
			},
		},
		{
			name: "the links of a node that changes", warns: intent.NotChecked, says: "denied",
			arrange: func(f *fleet) {
				n := f.worker().gets(`{kind: LinkConfig, name: lo}`)
				n.Makeup.Links, n.Unread = nil, "denied"
			},
		},
		{
			name: "a config that is no YAML", blocks: intent.InvalidConfig,
			arrange: func(f *fleet) { f.worker().gets().Change.Config = []byte("machine: [hush") },
		},
		{
			name: "an alias that loops", blocks: intent.InvalidConfig,
			arrange: func(f *fleet) { f.worker().gets().Change.Config = []byte("machine: &a {b: *a}") },
		},
	})
}

func TestEqualObjectionsAreOneThatNamesTheNodes(t *testing.T) {
	t.Parallel()

	f := newFleet()
	f.members().get(`machine: {token: ~}`)
	f.worker().gets(`{kind: LinkConfig, name: lo}`)

	results := preflight.Check(f.nodes(), nil)

	require.Len(t, results, 2)
	assert.Contains(t, results[0].Message, "cp-1, cp-2, cp-3 and w-2: machine.token")
	assert.Empty(t, results[0].Machine)
	assert.Equal(t, "id-w-1", results[1].Machine)
}

func TestOnlyTalosBeforeOneEightIsTooOld(t *testing.T) {
	t.Parallel()

	for version, refused := range map[string]bool{"v1.2.9": true, "v1.7.7": true, "v1.8.0-beta.0": false, "v1.10.0": false, "": false} {
		blockers := preflight.TooOld(intent.Node{Hostname: "old", TalosVersion: version})
		assert.Equal(t, refused, len(blockers) == 1 && blockers[0].Code == intent.TalosTooOld, version)
	}
}
