package intent_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
)

func TestInvalidParamsNameTheirCause(t *testing.T) {
	t.Parallel()

	const first = `{"machine": "m1", "role": "controlplane"`

	for _, tc := range []struct {
		kind    intent.Kind
		params  string
		message string
		// param and machine are where a form shows the problem.
		param, machine string
	}{
		{"explode", `{}`, `kind must be one of ["add_node"`, "", ""},

		{intent.Uncordon, `[]`, "expected a JSON object, not a JSON array", "", ""},
		{intent.Uncordon, `{"accept": "cluster_unwell"}`, "accept must be a list of codes", "", ""},
		{intent.Uncordon, `{"accept": ["quorum_lost"]}`, `accept names "quorum_lost"`, "", ""},

		{intent.AddNode, ``, "role must be", "role", ""},
		{intent.AddNode, `{"role": "worker", "disk": "/dev/sda"}`, `there is no parameter "disk"`, "", ""},
		{intent.AddNode, `{"role": "worker", "hostname": "a b"}`, "hostname must be a DNS name", "hostname", ""},
		{intent.AddNode, `{"role": "worker", "schematic": "../x"}`, "schematic must be an Image Factory id", "schematic", ""},
		{intent.AddNode, `{"role": "worker", "like": "` + strings.Repeat("a", 254) + `"}`, "like must be", "like", ""},
		{intent.RemoveNode, `{"dead": "yes"}`, "dead cannot be a JSON string", "", ""},
		{intent.RemoveNode, `{"drain_timeout": "-1m"}`, "drain_timeout must be a positive duration", "drain_timeout", ""},
		{intent.ApplyConfig, `{"try_timeout": "0s"}`, "try_timeout must be a positive duration", "try_timeout", ""},
		{intent.ApplyConfig, `{"gate_timeout": "1"}`, "gate_timeout must be a positive duration", "gate_timeout", ""},

		{intent.CreateCluster, `{}`, "machines must list at least one control plane", "", ""},
		{intent.CreateCluster, `{"machines": [{"machine": "m1", "role": "worker"}]}`, "machines must list at least one control plane", "", ""},
		{intent.CreateCluster, `{"machines": [` + first + `}, {"machine": "m1", "role": "worker"}]}`, "machine 2: it is listed twice", "", ""},
		{intent.CreateCluster, `{"machines": [` + first + `, "like": "w1"}]}`, "machine 1: like cannot be used", "", ""},
		{intent.CreateCluster, `{"machines": [` + first + `, "hostname": 1}]}`, "machines.hostname cannot be a JSON number", "", ""},
		{intent.CreateCluster, `{"machines": [` + first + `, "hostname": "A b"}]}`, "machine 1: hostname must be a DNS name", "hostname", "m1"},
		{intent.CreateCluster, `{"machines": [` + first + `, "install_disk": "sda"}]}`, "machine 1: install_disk must be a device", "install_disk", "m1"},
		{
			intent.CreateCluster, `{"machines": [` + first + `, "hostname": "a"}, {"machine": "m2", "role": "worker", "hostname": "a"}]}`,
			`machine 2: another machine has the hostname "a" too`, "hostname", "m2",
		},
		{intent.CreateCluster, `{"kubernetes_endpoint": "http://a.test"}`, "the Kubernetes endpoint must be an https URL", "kubernetes_endpoint", ""},
		{intent.CreateCluster, `{"kubernetes_version": "1.34"}`, "kubernetes_version must be a version", "kubernetes_version", ""},
		{intent.CreateCluster, `{"talos_version": "latest"}`, "talos_version must be a version", "talos_version", ""},

		{intent.UpgradeTalos, `null`, "version must be a release", "version", ""},
		{intent.UpgradeTalos, `{"version": "1.13"}`, "version must be a release", "version", ""},
		{intent.UpgradeTalos, `{"version": "1.13.9+mine"}`, "version must be a release", "version", ""},
		{intent.UpgradeTalos, `{"version": 1.13}`, "version cannot be a JSON number", "", ""},
		{intent.UpgradeTalos, `{"version": "1.13.9", "force": true}`, `there is no parameter "force"`, "", ""},
		{intent.UpgradeTalos, `{"version": "1.13.9", "kubernetes_version": "1.35.2"}`, `there is no parameter "kubernetes_version"`, "", ""},
		{intent.UpgradeTalos, `{"version": "1.13.9", "schematics": {"w1": "gpu"}}`, `the schematic for "w1" must be an Image Factory id`, "schematics", "w1"},
		{intent.UpgradeTalos, `{"version": "1.13.9", "schematics": {"w1": ""}}`, `the schematic for "w1" must be an Image Factory id`, "schematics", "w1"},
		{intent.UpgradeTalos, `{"version": "1.13.9", "schematics": {" ": "gpu"}}`, "each key of schematics must be", "", ""},
		{intent.UpgradeTalos, `{"version": "1.13.9", "registry": "https://mirror.test"}`, "registry must be a host with an optional port and path, and no scheme", "registry", ""},
		{intent.UpgradeTalos, `{"version": "1.13.9", "gate_timeout": 10}`, "gate_timeout cannot be a JSON number", "", ""},
		{intent.UpgradeTalos, `{"version": "1.13.9", "gate_timeout": "10"}`, "gate_timeout must be a positive duration", "gate_timeout", ""},

		{intent.UpgradeKubernetes, `{"version": "1.34.1", "via": ["x"]}`, "each entry of via must be a release", "via", ""},
		{intent.UpgradeKubernetes, `{"version": "1.35.2", "via": ["1.36.0"]}`, "via must name releases of minor versions before v1.35", "via", ""},
		{intent.UpgradeKubernetes, `{"version": "1.35.2", "via": ["1.35.0"]}`, "via must name releases of minor versions before v1.35", "via", ""},
		{intent.UpgradeKubernetes, `{"version": "1.35.2", "via": ["1.34.0", "v1.34.1"]}`, "via names two releases of v1.34", "via", ""},
		{intent.UpgradeKubernetes, `{"version": "1.35.2", "gate_timeout": "x"}`, "gate_timeout must be a positive duration", "gate_timeout", ""},

		{intent.Reboot, `{"no_drain": [" "]}`, "each entry of no_drain must be", "", ""},
		{intent.Reboot, `{"reboot_timeout": "soon"}`, "reboot_timeout must be a positive duration", "reboot_timeout", ""},
		{intent.Reboot, `{"drain_timeout": "soon"}`, "drain_timeout must be a positive duration", "drain_timeout", ""},
		{intent.RunHook, `{"gate_timeout": "soon"}`, "gate_timeout must be a positive duration", "gate_timeout", ""},
		{intent.EtcdSnapshot, `{"keep": -1}`, "keep must be a positive number", "keep", ""},
		{intent.RenewTalosconfig, `{"days": 4000}`, "days must be from 1 to 3650", "days", ""},
	} {
		_, _, err := tc.kind.ParseParams([]byte(tc.params))
		require.Error(t, err, "%s %s", tc.kind, tc.params)
		assert.True(t, strings.HasPrefix(err.Error(), tc.message), "%s %s: %v", tc.kind, tc.params, err)

		at := &intent.ParamError{}
		_ = errors.As(err, &at)
		assert.Equal(t, []string{tc.param, tc.machine}, []string{at.Param, at.Machine}, err)
	}
}

func TestValidParamsAreDecodedApartFromWhatTheyAccept(t *testing.T) {
	t.Parallel()

	params, accept, err := intent.UpgradeKubernetes.ParseParams([]byte(
		`{"version": "v1.35.0-rc.1", "via": ["1.34.3", "1.33.6"], "accept": ["version_skew", "removed_api", "version_skew"]}`))
	require.NoError(t, err)
	assert.Equal(t, &intent.UpgradeKubernetesParams{Version: "v1.35.0-rc.1", Via: []string{"1.34.3", "1.33.6"}}, params)
	assert.Equal(t, []intent.Code{intent.RemovedAPI, intent.VersionSkew}, accept)
}
