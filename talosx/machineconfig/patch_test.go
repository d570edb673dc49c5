package machineconfig_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

func TestPatchingTwiceChangesNothing(t *testing.T) {
	t.Parallel()

	const args = "machine.install.extraKernelArgs"

	for name, tc := range map[string]struct {
		patches []string
		path    string
		want    any
	}{
		"a list grows once": {[]string{"machine: {certSANs: [a, b]}", "machine: {certSANs: [b, c]}"}, "machine.certSANs", []any{"a", "b", "c"}},
		"a repeated word":   {[]string{"machine: {install: {extraKernelArgs: [v, a, v]}}"}, args, []any{"v", "a", "v"}},
		"subnets replace":   {[]string{"cluster: {network: {podSubnets: [10.1.0.0/16]}}"}, "cluster.network.podSubnets", []any{"10.1.0.0/16"}},
		"an edited file": {
			[]string{"machine: {files: [{path: /var/a, content: x}]}", "machine: {files: [{path: /var/a, content: z}]}"},
			"machine.files",
			[]any{map[string]any{"path": "/var/a", "content": "z"}},
		},
		"interfaces merge": {
			[]string{"machine: {network: {interfaces: [{interface: e, mtu: 9000}]}}", "machine: {network: {interfaces: [{interface: e, dhcp: true}]}}"},
			"machine.network.interfaces",
			[]any{map[string]any{"interface": "e", "mtu": 9000, "dhcp": true}},
		},
		"a deleted field":    {[]string{"cluster: {apiServer: {auditPolicy: {$patch: delete}}}"}, "cluster.apiServer.auditPolicy", nil},
		"a deleted document": {[]string{"{apiVersion: v1alpha1, kind: HostnameConfig, $patch: delete}"}, "HostnameConfig", nil},
		"a deleted item": {
			[]string{"cluster: {apiServer: {admissionControl: [{name: PodSecurity, $patch: delete}]}}"}, "cluster.apiServer.admissionControl", []any{},
		},
		"deleted and added again": {
			[]string{"machine: {kernel: {modules: [{name: a, $patch: delete}, {name: a}, {name: b}]}}"}, "machine.kernel.modules.1.name", "a",
		},
		"aliases": {[]string{"machine: {nodeLabels: &l {a: 1}, nodeAnnotations: {<<: *l, b: }}"}, "machine.nodeAnnotations", map[string]any{"a": "1", "b": ""}},
		"blocks":  {[]string{"machine:\n  files:\n  - content: >\n      a\n      b\n\n       c\n"}, "machine.files.0.content", "a b\n\n c\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			once := patched(t, generated(t, node("controlplane", "", newTalos)), tc.patches...)
			assert.Equal(t, tc.want, at(once, tc.path))
			assert.Equal(t, string(once), string(patched(t, once, tc.patches...)))
		})
	}
}

func TestPatchesThatChangeNothingReturnTheInput(t *testing.T) {
	t.Parallel()

	config := append([]byte("# mine\n"), generated(t, node("worker", "", newTalos))...)

	assert.Equal(t, config, patched(t, config, "", "# nothing\n---\n", "{}", "machine: {type: worker}",
		"machine: {time: {servers: {$patch: delete}}, files: [{path: /a, $patch: delete}]}",
		"{apiVersion: v1alpha1, kind: KmsgLogConfig, name: x, $patch: delete}",
		"{apiVersion: v1alpha1, kind: KmsgLogConfig, name: x, url: {$patch: delete}}"))
}

func TestAHostnameIsSetInOnePlace(t *testing.T) {
	t.Parallel()

	const field, document = "machine: {network: {hostname: two}}", "{apiVersion: v1alpha1, kind: HostnameConfig, hostname: two}"

	for _, tc := range [][3]string{
		{oldTalos, field, "machine.network.hostname"},
		{oldTalos, document, "HostnameConfig.hostname"},
		{newTalos, field, "HostnameConfig.hostname"},
		{newTalos, document, "HostnameConfig.hostname"},
		{newTalos, field + "\n---\n{apiVersion: v1alpha1, kind: HostnameConfig, $patch: delete}", "machine.network.hostname"},
	} {
		for _, before := range []string{"", "one"} {
			config := patched(t, generated(t, node("worker", before, tc[0])), tc[1])
			assert.Equal(t, "two", at(config, tc[2]))
			assert.Equal(t, 1, strings.Count(string(config), "hostname: "))
			assert.Equal(t, config, patched(t, config, tc[1]))

			_, err := machineconfig.Validate(config, newTalos)
			assert.NoError(t, err)
		}
	}
}

func TestWhatANewerTalosWroteIsKept(t *testing.T) {
	t.Parallel()

	config := []byte("version: v1alpha1\nmachine:\n  type: worker\n  novelty: [1, two]\n" + futureDocument + futureInstall)

	after := patched(t, config, "machine: {nodeLabels: {a: b}}")
	assert.True(t, strings.HasSuffix(string(after), futureDocument+futureInstall))
	assert.Equal(t, []any{1, "two"}, at(after, "machine.novelty"))

	_, err := machineconfig.Patch(config, "machine: {install: {disk: /dev/sda}}")
	require.ErrorContains(t, err, "keeps machine.install in a UnattendedInstallConfig")

	warnings, err := machineconfig.Validate(after, "v1.14.0")
	require.NoError(t, err)
	assert.Len(t, warnings, 3)

	_, err = machineconfig.Validate(after, newTalos)
	assert.ErrorContains(t, err, "machine.novelty is not a known field")
}

func TestABadPatchIsExplainedWithoutItsValues(t *testing.T) {
	t.Parallel()

	for body, want := range map[string]string{
		"- {op: add, path: /a, value: hunter2}":          "JSON6902",
		"@hunter2":                                       "not valid YAML",
		"hunter2":                                        "expected fields",
		"machine: *hunter2":                              "not valid YAML",
		"machine: {token: a,\n token: hunter2}":          "line 2: a key is repeated",
		"machine: {type: worker, tokn: hunter2}":         "machine.tokn is not a known field",
		"mashine: {token: hunter2}":                      "mashine is not a known field",
		"machine: {files: [{permissions: hunter2}]}":     "machine.files.permissions has a value of the wrong type",
		"machine: {tme: {$patch: delete}}":               "machine.tme is not a known field",
		"machine: {time: {$patch: hunter2}}":             "can only be `delete`",
		"machine: {files: [{$patch: delete}]}":           "which item",
		"$patch: delete":                                 "whole v1alpha1 document",
		"{kind: HostnameConfig, hostname: hunter2}":      "needs both",
		"{apiVersion: v1alpha1, kind: Next, a: hunter2}": "Next is not a document",
		"machine: {token: '${secret:../hunter2}'}":       "NAME has only",
		"machine: {token: '${secret:..}'}":               "NAME has only",
		"machine: {token: sealed0secret02e2e2f61x}":      "NAME has only",
		"machine: {env: {'${secret:a}': b}}":             "can only be a value",
		"machine: {time: {$patch: '${secret:a}'}}":       "can only be a value",
	} {
		err := machineconfig.CheckPatch(body)
		if assert.ErrorContains(t, err, want, body) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestASecretMayStandForAnyValue(t *testing.T) {
	t.Parallel()

	assert.NoError(t, machineconfig.CheckPatch("machine: {ca: {crt: ${secret:ca.pem}}, certSANs: [${secret:a}], env: {A: x${secret:b}}}\n"+
		"cluster: {token: ${secret:t}}\n---\n{apiVersion: v1alpha1, kind: KmsgLogConfig, name: a, url: ${secret:url}}"))
}

func TestASecretCannotChangeTheStructure(t *testing.T) {
	t.Parallel()

	const body = "# ${secret:unused}\nmachine:\n  env: {A: ${secret:a}}\n  files:\n    - content: |\n        x=${secret:a}\n"

	config := generated(t, node("worker", "", newTalos))

	for _, secret := range []string{"a\n---\ncluster: {}\n", `"}, b: '#`, "null", "012", " \tindented\n  more\r\n", "${secret:b}", "*a"} {
		filled, err := machineconfig.FillSecrets(body, func(name string) (string, error) {
			assert.Equal(t, "a", name)

			return secret, nil
		})
		require.NoError(t, err)

		after := patched(t, config, filled)
		assert.Equal(t, map[string]any{"A": secret}, at(after, "machine.env"))
		assert.Equal(t, "x="+secret+"\n", at(after, "machine.files.0.content"))
	}

	_, err := machineconfig.FillSecrets(body, func(string) (string, error) { return "", errors.New("missing") })
	assert.EqualError(t, err, "secret a: missing")
}
