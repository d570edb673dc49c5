package machineconfig_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

const firewall = "{apiVersion: v1alpha1, kind: NetworkDefaultActionConfig, ingress: block}"

func TestEffectsOfAChange(t *testing.T) {
	t.Parallel()

	type (
		effects    = machineconfig.Effects
		components = []machineconfig.Component
	)

	for _, tc := range []struct {
		name, role, patch string
		want              effects
	}{
		{"a sysctl", "controlplane", "machine: {sysctls: {vm.swappiness: 1}}", effects{}},
		{"a name server", "controlplane", "machine: {network: {nameservers: [192.0.2.53]}}", effects{}},
		{"an API server flag", "controlplane", "cluster: {apiServer: {extraArgs: {event-ttl: 2h}}}", effects{Components: components{machineconfig.APIServer}}},
		{"that flag on a worker", "worker", "cluster: {apiServer: {extraArgs: {event-ttl: 2h}}}", effects{}},
		{"a scheduler flag", "controlplane", "cluster: {scheduler: {extraArgs: {v: 2}}}", effects{Components: components{machineconfig.Scheduler}}},
		{"a kubelet flag", "worker", "machine: {kubelet: {extraArgs: {v: 2}}}", effects{Components: components{machineconfig.Kubelet}}},
		{
			"a certificate name", "controlplane", "cluster: {apiServer: {certSANs: [api.example.com]}}",
			effects{Components: components{machineconfig.APIServer, machineconfig.ControllerManager, machineconfig.Scheduler}},
		},
		{"an etcd flag", "controlplane", "cluster: {etcd: {extraArgs: {election-timeout: 5000}}}", effects{AtBoot: []string{"cluster.etcd"}}},
		{"that flag on a worker", "worker", "cluster: {etcd: {extraArgs: {election-timeout: 5000}}}", effects{}},
		{"a kernel argument", "worker", "machine: {install: {extraKernelArgs: [quiet]}}", effects{AtInstall: []string{"machine.install"}}},
		{"the proxy's mode", "controlplane", "cluster: {proxy: {mode: ipvs}}", effects{AtManifests: []string{"cluster.proxy"}}},
		{"an interface", "worker", "machine: {network: {interfaces: [{interface: eth0, dhcp: true}]}}", effects{Network: true}},
		{"the firewall", "worker", firewall, effects{Network: true}},
		{
			"an extension's config", "worker", "{apiVersion: v1alpha1, kind: ExtensionServiceConfig, name: nut, environment: [MODE=on]}",
			effects{Services: []string{"nut"}},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()

			before := generated(t, node(tc.role, "one", newTalos))
			after, err := machineconfig.Patch(before, tc.patch)
			require.NoError(t, err)

			for _, sides := range [][2][]byte{{before, after}, {after, before}} {
				got, err := machineconfig.EffectsOf(sides[0], sides[1])
				require.NoError(t, err)
				assert.Equal(t, tc.want, got)
			}
		})
	}
}

func TestWithNetworkOfTakesTheNetworkAlone(t *testing.T) {
	t.Parallel()

	patch := func(config []byte, patches ...string) []byte {
		patched, err := machineconfig.Patch(config, patches...)
		require.NoError(t, err)

		return patched
	}
	plain := generated(t, node("worker", "one", newTalos))
	running := patch(plain, "{apiVersion: v1alpha1, kind: DummyLinkConfig, name: dummy0}")
	wanted := patch(plain, oldNetwork, firewall, "machine: {sysctls: {vm.swappiness: 1}}")

	got, err := machineconfig.WithNetworkOf(running, wanted)

	require.NoError(t, err)
	assert.Equal(t, machineconfig.Digest(patch(plain, oldNetwork, firewall)), machineconfig.Digest(got))
}
