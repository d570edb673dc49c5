package machineconfig_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

const emptyWorker = "machine: {type: worker}\n"

// planned is the diff of a patch, all of whose secrets are secret, over before.
func planned(t *testing.T, before []byte, patch, secret string) (string, []byte) {
	t.Helper()

	filled, err := machineconfig.FillSecrets(patch, func(string) (string, error) { return secret, nil })
	require.NoError(t, err)

	after := patched(t, before, filled)

	text, err := machineconfig.DiffPatched(before, after, []string{patch}, secret)
	require.NoError(t, err)

	return text, after
}

func filePatch(content string) string {
	return "machine: {files: [{path: /etc/cri/conf.d/20-customization.part, op: create, content: " + strconv.Quote(content) + "}]}"
}

func TestAnArgumentAfterACredentialsFlagIsMasked(t *testing.T) {
	t.Parallel()

	for _, container := range []string{
		"args: [run, --token, hunter2-made-up]", "command: [run, -password, hunter2]", "args: [run, --api-key, hunter2]",
		"args: [run, --pass=hunter2]", "args: [run, --psk, hunter2]", "args: [sh, -c, 'run --token hunter2']",
		"args: [run, -H, 'Authorization: Bearer hunter2']", "args: [run], env: [{name: API_TOKEN, value: hunter2}]",
	} {
		patch := "machine: {pods: [{spec: {containers: [{" + container + "}]}}]}"
		text, after := planned(t, []byte(emptyWorker), patch, "")

		assert.NotContains(t, text, "hunter2", container)
		assert.NotContains(t, diff(t, string(after), emptyWorker), "hunter2", container)
		assert.Regexp(t, "- (run|sh)\n", text)
	}

	text, after := planned(t, []byte(emptyWorker), "machine: {pods: [{args: [--token-file, /run/t, --no-token, --verbose, --token, made-up-0123]}]}", "")
	assert.Regexp(t, `(?s)/run/t\n.*--verbose\n.*--token\n.*\*{6}`, text)
	assert.Equal(t, []string{"made-up-0123"}, machineconfig.Secrets(after))
}

func TestAnEditedFileShowsItsNewLineAndHidesTheOld(t *testing.T) {
	t.Parallel()

	const content = "[plugins.\"io.containerd.cri.v1.images\"]\n  discard_unpacked_layers = %s\n  password = \"${secret:pull}\"\n"

	_, before := planned(t, []byte(emptyWorker), filePatch(fmt.Sprintf(content, "hunter2")), "hunter2-old")
	text, _ := planned(t, before, filePatch(fmt.Sprintf(content, "false")), "hunter2-next")

	assert.NotContains(t, text, "hunter2")
	assert.Regexp(t, `(?m)^ +\[plugins\."io\.containerd\.cri\.v1\.images"\]\n- +\*{6}\n- +password = "\*{6}"\n`+
		`\+ +discard_unpacked_layers = false\n\+ +password = "\*{6} \(new value\)"$`, text)
}

func TestAManifestWithNoSecretIsShownWhole(t *testing.T) {
	t.Parallel()

	manifest := `apiVersion: v1
kind: Namespace
metadata:
  name: external-secrets
  labels: {team: platform}
---
kind: Deployment
spec:
  automountServiceAccountToken: false
  tolerations:
    - key: node-role.kubernetes.io/control-plane
  containers:
    - image: ghcr.io/external-secrets/external-secrets:v0.9.1@sha256:` + strings.Repeat("0a", 32) + `
      env:
        - name: LOG_LEVEL
          value: debug
`
	text, _ := planned(t, []byte(emptyWorker), "cluster: {inlineManifests: [{name: a, contents: "+strconv.Quote(manifest)+"}]}", "")

	for line := range strings.Lines(manifest) {
		assert.Contains(t, text, line)
	}

	assert.NotContains(t, text, "***")
}

func TestASecretThatAPatchWritesOutIsStillMasked(t *testing.T) {
	t.Parallel()

	for _, content := range []string{
		"password = 'hunter2'", "DB_PASS=hunter2", `{"apiKey":"hunter2"}`, "token: hunter2", "key: hunter2", "url = https://u:hunter2@h",
		"password: |\n  first\n  hunter2", "tokens:\n- first\n- hunter2", "secret = \"\"\"\nfirst\nhunter2\n\"\"\"", "password:\n  hunter2",
		"-----BEGIN PRIVATE KEY-----\nfirst\nhunter2\n-----END PRIVATE KEY-----", "data:\n  a: hunter2\nkind: Secret",
		"- name: API_TOKEN\n  value: hunter2", "- {name: API_TOKEN, value: hunter2}", "- --token\n- hunter2", "run --token \\\n  hunter2",
		"machine h login u password hunter2", "MONITOR ups@h 1 u hunter2 secondary", "curl -u me:hunter2 h", "id = hunter2Zx81kQp07TtB",
		"a = ${secret:a}", "${secret:a}", "password = hunter2 ${secret:a}",
	} {
		text, _ := planned(t, []byte(emptyWorker), filePatch("harmless = 1\n---\n"+content+"\n"), "hunter2\nhunter2-second-line")

		assert.NotContains(t, text, "hunter2", content)
		assert.Contains(t, text, "harmless = 1", content)
	}

	for _, patch := range []string{
		"machine: {files: [{path: /var/etc/join-token, content: hunter2}]}", "machine: {env: {API_TOKEN: hunter2}}",
		"cluster: {extraManifestHeaders: {X-Id: hunter2}}",
		"{apiVersion: v1alpha1, kind: ExtensionServiceConfig, name: a, environment: [TS_AUTHKEY=hunter2]}",
	} {
		text, _ := planned(t, []byte(emptyWorker), patch, "")

		assert.NotContains(t, text, "hunter2", patch)
		assert.Contains(t, text, "******", patch)
	}
}

func TestWhatOnlyTheNodeHoldsStaysHidden(t *testing.T) {
	t.Parallel()

	before := []byte("machine: {env: {A: hunter2}, files: [{path: /var/a, content: \"hunter2\\nshared\\n\"}], install: {extraKernelArgs: [id=hunter2]}}")
	text, _ := planned(t, before, "machine: {env: {B: open}, files: [{path: /var/a, content: shared}], install: {extraKernelArgs: ['id=${secret:a}']}}", "next")

	assert.NotRegexp(t, "hunter2|next", text)
	assert.Contains(t, text, "B: open")
}

func TestAnEnvironmentValueMasksNoEqualText(t *testing.T) {
	t.Parallel()

	for _, patch := range []string{
		"{apiVersion: v1alpha1, kind: ExtensionServiceConfig, name: tailscale, environment: [TS_HOSTNAME=worker-1]}",
		"machine: {env: {NODE: worker-1}}",
	} {
		after := patched(t, []byte(emptyWorker), patch, "machine: {network: {hostname: worker-1}}")

		assert.Contains(t, diff(t, emptyWorker, string(after), machineconfig.Secrets(after)...), "hostname: worker-1")
		assert.NotContains(t, machineconfig.Secrets(after), "worker-1")
	}

	after := "machine: {env: {API_TOKEN: hunter2-made-up}, nodeLabels: {a: hunter2-made-up}}"
	assert.NotContains(t, diff(t, emptyWorker, after), "hunter2", "a credential is one wherever it stands")
}

func TestAValidationErrorNamesTheField(t *testing.T) {
	t.Parallel()

	config := generated(t, node("worker", "", newTalos))

	for patch, want := range map[string]string{
		"machine: {nodeLabels: {rack: hunter2 b, row: a}}":  `label value "…" (machine.nodeLabels.rack) is invalid`,
		"machine: {nodeTaints: {gpu: 'yes:hunter2'}}":       `invalid taint effect: "…" (machine.nodeTaints.gpu)`,
		"machine: {nodeLabels: {example.com/bad name: ok}}": `name "bad name" is invalid`,
	} {
		_, err := machineconfig.Validate(patched(t, config, patch), newTalos)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
