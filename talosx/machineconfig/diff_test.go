package machineconfig_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

func diff(t *testing.T, before, after string, secrets ...string) string {
	t.Helper()

	text, err := machineconfig.Diff([]byte(before), []byte(after), secrets...)
	require.NoError(t, err)

	return text
}

func TestOnlyMeaningCounts(t *testing.T) {
	t.Parallel()

	const (
		one   = "machine: {type: worker, sysctls: {a: 1}, files: [{permissions: 0o644}]}\n---\nkind: A\n"
		same  = "kind: 'A'\n---\n# note\nmachine:\n  files: [{permissions: 420}]\n  sysctls: {a: \"1\"}\n  type: worker\n"
		other = "machine: {type: worker, sysctls: {a: 2}, files: [{permissions: 0o644}]}\n---\nkind: A\n"
	)

	assert.Empty(t, diff(t, one, same))
	assert.Equal(t, machineconfig.Digest([]byte(one)), machineconfig.Digest([]byte(same)))
	assert.Regexp(t, `(?s)^--- before\n\+\+\+ after\n@@.*\n- +a: "1"\n\+ +a: "2"\n`, diff(t, one, other))
	assert.NotEqual(t, machineconfig.Digest([]byte(one)), machineconfig.Digest([]byte(other)))
}

func TestAChangedSecretShowsWithoutItsValue(t *testing.T) {
	t.Parallel()

	for _, shape := range []string{
		"machine: {token: %s}", "cluster: {secretboxEncryptionSecret: %s}", "machine: {env: {PROXY: %s}}",
		"machine: {files: [{content: \"a\\n%s\"}]}", "cluster: {inlineManifests: [{contents: %s}]}",
		"machine: {pods: [{env: [{value: %s}]}]}", "{kind: VolumeConfig, keys: [{slot: 0, static: {passphrase: %s}}]}",
		"{kind: RegistryAuthConfig, auth: %s}", "{kind: ExtensionServiceConfig, environment: [A=%s]}",
		"{kind: EnvironmentConfig, variables: {A: %s}}", "{kind: Next, deep: {privateKey: %s}}", "{kind: Next, keys: [%s]}",
		"{kind: Next, secrets: [{value: %s}]}", "{kind: Next, a: \"-----BEGIN X-----\\n%s\"}", "{kind: Next, a: 'https://u:%s@h'}",
		"{kind: SideroLinkConfig, apiUrl: 'https://h?jointoken=%s'}", "cluster: {extraManifestHeaders: {X: %s}}",
	} {
		text := diff(t, fmt.Sprintf(shape, "hunter2-old"), fmt.Sprintf(shape, "hunter2-next"))
		assert.NotContains(t, text, "hunter2", shape)
		assert.Regexp(t, `(?m)^-.*\*{6}\n\+.*\*{6} \(new value\)$`, text, shape)
		assert.Contains(t, fmt.Sprint(machineconfig.Secrets(fmt.Appendf(nil, shape, "hunter2-old"))), "hunter2-old", shape)
	}
}

func TestGivenSecretsAreMaskedAnywhere(t *testing.T) {
	t.Parallel()

	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	after := fmt.Sprintf("a: x hunter2 y\nb: |\n  first-line\n    second-line\nc: %s\nd: %s\ne: plain\n", encode("u:hunter2"), encode("-----BEGIN X-----"))

	text := diff(t, "a: x earlier y\n", after, "hunter2", "first-line\nsecond-line\n", "")
	assert.NotRegexp(t, "hunter2|earlier|-line|dTpo|LS0t", text)
	assert.Contains(t, text, "+e: plain")
}

func TestAWholeConfigShowsNoSecret(t *testing.T) {
	t.Parallel()

	config := append(generated(t, node("controlplane", "one", newTalos)), futureDocument...)
	text, secrets := diff(t, "", string(config)), machineconfig.Secrets(config)

	assert.Contains(t, text, "hostname: one")

	for _, path := range []string{
		"machine.token", "machine.ca.key", "cluster.token", "cluster.secret", "cluster.secretboxEncryptionSecret", "cluster.ca.key",
		"cluster.aggregatorCA.key", "cluster.serviceAccount.key", "cluster.etcd.ca.key", "FutureConfig.apiToken",
	} {
		assert.NotContains(t, text, at(config, path), path)
		assert.Contains(t, secrets, at(config, path), path)
	}
}

func TestValidateNamesTheCauseAndQuotesNothing(t *testing.T) {
	t.Parallel()

	config := generated(t, node("worker", "", newTalos))

	_, err := machineconfig.Validate(patched(t, config, "machine: {network: {interfaces: [{interface: e, addresses: [hunter2]}]}}"), newTalos)
	require.ErrorContains(t, err, "failed to parse IP address")
	assert.NotContains(t, err.Error(), "hunter2")

	_, err = machineconfig.Validate(config, oldTalos)
	require.ErrorContains(t, err, "HostnameConfig needs Talos 1.12")

	_, err = machineconfig.Validate(nil, newTalos)
	assert.ErrorContains(t, err, "no v1alpha1 document")
}
