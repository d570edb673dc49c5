package steps_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

func TestPatchesGoFromClusterToRoleToMachine(t *testing.T) {
	t.Parallel()

	exec := &steps.Execution{Briefing: intent.Briefing{Patches: []intent.Patch{
		{Name: "a", Machine: "m1", Body: "# machine"},
		{Name: "b", Machine: "m2", Body: "# another machine"},
		{Name: "c", Role: "worker", Body: "# role"},
		{Name: "d", Role: "controlplane", Body: "# another role"},
		{Name: "f", Body: "# second"},
		{Name: "e", Body: "# first"},
	}}}

	patches, err := exec.PatchesFor(intent.Node{Machine: "m1", Role: "worker"})
	require.NoError(t, err)
	assert.Equal(t, []string{"# first", "# second", "# role", "# machine"}, patches)
}

func TestPatchSecretsComeOnlyFromTheClustersFolder(t *testing.T) {
	t.Parallel()

	exec := &steps.Execution{SecretsDir: t.TempDir()}
	folder := filepath.Join(exec.SecretsDir, "secrets")

	require.NoError(t, os.Mkdir(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "proxy"), []byte("hunter2\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "blank"), []byte("\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(exec.SecretsDir, "outside"), []byte("private"), 0o600))
	require.NoError(t, os.Symlink("../outside", filepath.Join(folder, "link")))

	fill := func(name string) ([]string, error) {
		exec.Patches = []intent.Patch{{Name: "env", Body: "machine: {env: {A: '${secret:" + name + "}'}}"}}

		return exec.PatchesFor(intent.Node{})
	}

	patches, err := fill("proxy")
	require.NoError(t, err)
	assert.Contains(t, patches[0], `A: "hunter2"`)
	assert.Equal(t, "a ******", exec.Mask("a hunter2"))

	for name, want := range map[string]string{"../outside": "NAME has only", "link": "escapes", "absent": "has no file", "blank": "is empty"} {
		_, err := fill(name)
		require.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, `patch "env"`)
	}

	exec.SecretsDir = ""
	_, err = fill("proxy")
	assert.ErrorContains(t, err, "--secrets-dir")
}
