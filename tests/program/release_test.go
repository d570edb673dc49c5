//go:build linux && integration

package program_test

import (
	"debug/elf"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"talos-manager/tests/internal/binary"
)

const repository = "../.."

// tool runs another program in dir, with further variables, and returns its output.
func tool(t *testing.T, dir string, variables []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), variables...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %s:\n%s", name, strings.Join(args, " "), output)
	return string(output)
}

// launch starts cmd, and ends it with the test.
func launch(t *testing.T, cmd *exec.Cmd) *binary.Process {
	t.Helper()
	process, err := binary.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return process
}

func onlyMatch(t *testing.T, pattern ...string) string {
	t.Helper()
	matches, err := filepath.Glob(filepath.Join(pattern...))
	require.NoError(t, err)
	require.Len(t, matches, 1, pattern)
	return matches[0]
}

// assertRunsFromEmptyFolders holds an installed program to what the README promises.
func assertRunsFromEmptyFolders(t *testing.T, path, version string) {
	t.Helper()
	installed := binary.Program(path)
	assert.Regexp(t, `\Atalos-manager version `+version+`\n\z`, tool(t, t.TempDir(), nil, path, "--version"))

	dir := t.TempDir()
	d := demo{process: launch(t, installed.Command(dir, "demo", "--http", "127.0.0.1:0", "--dir", "."))}
	require.NoError(t, d.process.AwaitJSON(filepath.Join(dir, "demo.json"), &d))
	assert.ElementsMatch(t, []string{"production", "staging"}, column(d.as(t, "admin").list("clusters"), "name"))
	assert.Equal(t, 0, d.process.Stop(), d.process.Stderr())

	dir = t.TempDir()
	s := awaitServer(t, launch(t, installed.Command(dir, "serve", "--http", "127.0.0.1:0")))
	assert.Len(t, s.setUp().list("users"), 1)
	status, script := s.request(http.MethodGet, "/assets/app.js", nil)
	assert.Equal(t, http.StatusOK, status)
	assert.NotEmpty(t, script)
	assert.Equal(t, 0, s.Stop(), s.Stderr())
	assert.Equal(t, []string{"pb_data", "pb_data.key"}, files(t, dir))
}

func TestIntegrationGoInstallGivesAWorkingProgram(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	tool(t, repository, []string{"GOBIN=" + bin}, "go", "install", ".")

	assertRunsFromEmptyFolders(t, filepath.Join(bin, "talos-manager"), `\S+`)
}

// buildRelease runs the checked-in configuration, and returns the folder of its files. It builds
// for this machine only and without -trimpath, since anything else would compile every package anew.
func buildRelease(t *testing.T) string {
	t.Helper()
	var config map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(read(t, filepath.Join(repository, ".goreleaser.yaml"))), &config))
	dir := t.TempDir()
	dist := filepath.Join(dir, "dist")
	config["dist"] = dist
	compile := config["builds"].([]any)[0].(map[string]any)
	require.Contains(t, compile["targets"], "linux_"+runtime.GOARCH)
	compile["targets"] = []string{"linux_" + runtime.GOARCH}
	compile["flags"] = slices.DeleteFunc(compile["flags"].([]any), func(flag any) bool { return flag == "-trimpath" })

	edited, err := yaml.Marshal(config)
	require.NoError(t, err)
	path := filepath.Join(dir, "goreleaser.yaml")
	require.NoError(t, os.WriteFile(path, edited, 0o600))
	tool(t, repository, nil, "goreleaser", "release", "--snapshot", "--config", path)
	return dist
}

func TestIntegrationAReleaseGivesAWorkingProgram(t *testing.T) {
	t.Parallel()
	const version = `v\d+\.\d+\.\d+-dev\.\w+`
	dist := buildRelease(t)

	t.Run("archive", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		tool(t, dir, nil, "tar", "-xzf", onlyMatch(t, dist, "*.tar.gz"))

		assert.FileExists(t, onlyMatch(t, dir, "*", "docs", "install.md"))
		path := onlyMatch(t, dir, "*", "talos-manager")
		assertRunsFromEmptyFolders(t, path, version)

		executable, err := elf.Open(path)
		require.NoError(t, err)
		defer executable.Close()
		assert.Nil(t, executable.Section(".interp"), "a static binary names no loader")
	})

	t.Run("Debian package", func(t *testing.T) {
		t.Parallel()
		root := t.TempDir()
		tool(t, root, nil, "dpkg-deb", "--raw-extract", onlyMatch(t, dist, "*.deb"), ".")

		assert.Equal(t, "/etc/default/talos-manager\n", read(t, filepath.Join(root, "DEBIAN/conffiles")))
		assert.Equal(t, fs.FileMode(0o600), mode(t, filepath.Join(root, "etc/default/talos-manager")), "it may hold the key")
		for _, script := range []string{"postinst", "prerm", "postrm"} {
			tool(t, root, nil, "sh", "-n", filepath.Join("DEBIAN", script))
		}
		unit := read(t, filepath.Join(root, "usr/lib/systemd/system/talos-manager.service"))
		account := strings.Fields(read(t, filepath.Join(root, "usr/lib/sysusers.d/talos-manager.conf")))[1]
		assert.Contains(t, unit, "\nUser="+account+"\n")
		assert.Contains(t, unit, "\nExecStart=/usr/bin/talos-manager serve\n")
		assertRunsFromEmptyFolders(t, filepath.Join(root, "usr/bin/talos-manager"), version)
	})
}
