package cli

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs"
)

func TestEachCommandHasOneFileAndThereIsNoOther(t *testing.T) {
	t.Parallel()
	want := []string{"cli.go"}
	for _, command := range newRoot(Config{}).Commands() {
		if command.Name() != "completion" { // cobra's own
			want = append(want, command.Name()+".go")
		}
	}

	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	files = slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") })

	assert.ElementsMatch(t, want, files, "code that is not a command belongs under internal/")
}

// parseFlags ends in --help, so that no command runs.
func parseFlags(t *testing.T, args ...string) error {
	t.Helper()
	return Run(t.Context(), Config{
		Args: append(args, "--help"), Stdout: io.Discard, Stderr: io.Discard,
		Register: func(core.App, AppConfig) (*jobs.Service, error) { return nil, assert.AnError },
	})
}

func TestAFlagForAPathRefusesAURL(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{
		"run --snapshot-dir", "run --secrets-dir", "worker --snapshot-dir", "worker --secrets-dir",
		"serve --dir", "serve --key-file", "key rotate --key-file", "demo --dir", "lab --dir",
	} {
		for _, url := range []string{"s3://backups/etcd", "gs://backups", "file:///var/backups"} {
			require.ErrorContains(t, parseFlags(t, append(strings.Fields(flag), url)...), "not a URL", flag)
		}
		for _, path := range []string{"backups", "./s3:/backups", `C:\backups`, "C://backups"} {
			require.NoError(t, parseFlags(t, append(strings.Fields(flag), path)...), flag)
		}
	}
}
