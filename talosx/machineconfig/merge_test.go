package machineconfig_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEmptyValuesEraseNothing(t *testing.T) {
	t.Parallel()

	config := patched(t, generated(t, node("controlplane", "", newTalos)), "machine: {sysctls: {vm.swappiness: 1}, time: {bootTimeout: 1m}}")

	for _, patch := range []string{
		`{machine: {kubelet: {image: ""}}, cluster: {secretboxEncryptionSecret: ""}}`,
		`machine: {token: "", ca: {crt: "", key: ""}, install: {disk: ""}}`,
		`cluster: {controlPlane: {endpoint: ""}, serviceAccount: {key: ""}, aescbcEncryptionSecret: "", apiServer: {auditPolicy: {}}}`,
		`machine: {features: {kubePrism: {port: 0}}, time: {bootTimeout: 0s}, sysctls: {vm.swappiness: ""}}`,
	} {
		assert.Empty(t, diff(t, string(config), string(patched(t, config, patch))), patch)
	}
}

func TestEmptyValuesCountWhereTheyMeanSomething(t *testing.T) {
	t.Parallel()

	const bond = "\n---\n{apiVersion: v1alpha1, kind: BondConfig, name: b, "

	config := patched(t, generated(t, node("worker", "", newTalos)),
		"machine: {nodeLabels: {old: x}, sysctls: {a: 1}, kubelet: {extraArgs: {a: x}}}"+bond+"miimon: 100}",
		`machine: {nodeLabels: {old: "", new: ""}, sysctls: {a: 0}, kubelet: {extraArgs: {a: ""}}, features: {kubePrism: {enabled: false}}}`+bond+"miimon: 0}")

	for path, want := range map[string]any{
		"machine.nodeLabels.old": "", "machine.nodeLabels.new": "", "machine.sysctls.a": "0", "machine.kubelet.extraArgs.a": "",
		"machine.features.kubePrism.enabled": false, "BondConfig.miimon": 0,
	} {
		assert.Equal(t, want, at(config, path), path)
	}
}

func TestADeletionAddsNothing(t *testing.T) {
	t.Parallel()

	const noVIP = "machine: {network: {interfaces: [{interface: eth0, vip: {$patch: delete}}]}}"

	config := generated(t, node("controlplane", "", newTalos))

	for _, patch := range []string{
		noVIP,
		"machine: {network: {interfaces: [{deviceSelector: {physical: true}, vip: {$patch: delete}}]}}",
		"machine: {network: {interfaces: [{interface: eth0, vlans: [{vlanId: 5, vip: {$patch: delete}}]}]}}",
		"machine: {network: {interfaces: [{interface: eth0, routes: [{gateway: 192.0.2.1, $patch: delete}]}]}}",
		"machine: {pods: [{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostNetwork: {$patch: delete}}}]}",
		"{apiVersion: v1alpha1, kind: LinkConfig, name: eth0, addresses: [{address: 192.0.2.1/24, routePriority: {$patch: delete}}]}",
	} {
		assert.Empty(t, diff(t, string(config), string(patched(t, config, patch))), patch)
	}

	config = patched(t, config, "machine: {network: {interfaces: [{interface: eth0, dhcp: true, vip: {ip: 192.0.2.100}}]}}", noVIP)
	assert.Equal(t, []any{map[string]any{"interface": "eth0", "dhcp": true}}, at(config, "machine.network.interfaces"))
}

func TestAnItemWithAnIdentityHasNoRival(t *testing.T) {
	t.Parallel()

	const (
		service = "{apiVersion: v1alpha1, kind: ExtensionServiceConfig, name: tailscale, environment: "
		volume  = "{apiVersion: v1alpha1, kind: VolumeConfig, name: STATE, encryption: {keys: "
	)

	for name, tc := range map[string]struct {
		first, then, path string
		want              []any
	}{
		"a rotated secret": {
			service + "[TS_AUTHKEY=old, TS_ROUTES=a]}", service + "[TS_AUTHKEY=new]}",
			"ExtensionServiceConfig.environment",
			[]any{"TS_AUTHKEY=new", "TS_ROUTES=a"},
		},
		"one that an earlier release left twice": {
			service + "[TS_AUTHKEY=old, TS_AUTHKEY=older]}", service + "[TS_AUTHKEY=new]}",
			"ExtensionServiceConfig.environment",
			[]any{"TS_AUTHKEY=new"},
		},
		"a pod with another label": {
			"machine: {pods: [{metadata: {name: a, labels: {v: one}}}]}", "machine: {pods: [{metadata: {name: a}}]}",
			"machine.pods",
			[]any{map[string]any{"metadata": map[string]any{"name": "a"}}},
		},
		"slot 0, written and left out": {
			volume + "[{slot: 0, nodeID: {}}]}}", volume + "[{nodeID: {}}]}}",
			"VolumeConfig.encryption.keys",
			[]any{map[string]any{"nodeID": map[string]any{}}},
		},
		"kernel arguments have none": {
			"machine: {install: {extraKernelArgs: [console=tty0]}}", "machine: {install: {extraKernelArgs: [console=ttyS0]}}",
			"machine.install.extraKernelArgs",
			[]any{"console=tty0", "console=ttyS0"},
		},
	} {
		config := patched(t, patched(t, generated(t, node("worker", "", newTalos)), tc.first), tc.then)

		assert.Equal(t, tc.want, at(config, tc.path), name)
		assert.Equal(t, string(config), string(patched(t, config, tc.then)), name)
	}
}
