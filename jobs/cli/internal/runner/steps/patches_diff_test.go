package steps_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

func executionWithPatches(t *testing.T, secret string, patches ...intent.Patch) *steps.Execution {
	t.Helper()

	exec := &steps.Execution{SecretsDir: t.TempDir(), Briefing: intent.Briefing{Patches: patches}}

	require.NoError(t, os.Mkdir(filepath.Join(exec.SecretsDir, "secrets"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(exec.SecretsDir, "secrets", "key"), []byte(secret), 0o600))

	return exec
}

func TestADiffShowsThePatchAndNeitherOfItsSecrets(t *testing.T) {
	t.Parallel()

	patch := intent.Patch{Name: "mesh", Body: "machine: {network: {hostname: worker-1}}\n---\n" +
		"{apiVersion: v1alpha1, kind: ExtensionServiceConfig, name: tailscale, environment: ['TS_AUTHKEY=${secret:key}', TS_HOSTNAME=worker-1]}"}
	configs := [][]byte{[]byte("machine: {type: worker}\n")}

	for i, secret := range []string{"hunter2-old", "hunter2-next"} {
		exec := executionWithPatches(t, secret, patch)

		after, err := exec.Patched(intent.Node{}, configs[i])
		require.NoError(t, err)

		text, err := exec.Diff(intent.Node{}, configs[i], after)
		require.NoError(t, err)

		assert.NotContains(t, text, "hunter2")
		assert.Contains(t, text, "TS_AUTHKEY=****** (new value)\n")
		assert.Contains(t, text, "TS_HOSTNAME=worker-1\n")
		assert.Equal(t, "worker-1 has ******", exec.Mask("worker-1 has "+secret))

		configs = append(configs, after)
	}

	assert.NotContains(t, string(configs[2]), "hunter2-old")
}

func TestADiffHidesTheSecretsOfAnotherMachinesPatch(t *testing.T) {
	t.Parallel()

	exec := executionWithPatches(t, "hunter2", intent.Patch{Machine: "pattern", Body: "machine: {nodeLabels: {a: '${secret:absent}', b: '${secret:key}'}}"})

	text, err := exec.Diff(intent.Node{Machine: "new"}, []byte("machine: {nodeLabels: {b: hunter2}}"), []byte("machine: {}"))
	require.NoError(t, err)
	assert.Contains(t, text, "b: ******\n")
}

func TestAnErrorNamesThePatch(t *testing.T) {
	t.Parallel()

	exec := executionWithPatches(t, "hunter2 is no base64",
		intent.Patch{Name: "labels", Body: "machine: {nodeLabels: {rack: a b, example.com/bad name: a}}"},
		intent.Patch{Name: "rows", Body: "machine: {nodeLabels: {rack-row: a}}"},
		intent.Patch{Name: "elsewhere", Machine: "other", Body: "machine: {nodeLabels: {rack: a}}"},
		intent.Patch{Name: "volume", Body: "{apiVersion: v1alpha1, kind: UserVolumeConfig, name: a}"},
		intent.Patch{Name: "ca", Body: "machine: {ca: {crt: '${secret:key}'}}"})

	for complaint, blame := range map[string]string{
		`label value "***" (machine.nodeLabels.rack) is invalid`: ` (see patch "labels")`,
		`name "bad name" is invalid`:                             ` (see patch "labels")`,
		"UserVolumeConfig/a: disk selector is required":          ` (see patch "volume")`,
		"connection refused":                                     "",
	} {
		cause := errors.New(complaint)
		err := exec.NamePatches(intent.Node{}, cause)

		require.EqualError(t, err, complaint+blame)
		require.ErrorIs(t, err, cause)
	}

	require.NoError(t, exec.NamePatches(intent.Node{}, nil))

	_, err := exec.Patched(intent.Node{}, []byte("machine: {}"))
	assert.EqualError(t, err, `patch "ca": machine.ca.crt has a value of the wrong type or form`)
}
