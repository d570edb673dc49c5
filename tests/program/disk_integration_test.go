//go:build linux && integration

package program_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

// programVariable hands the built program to the copy of the test that runs in a namespace.
const programVariable = "TEST_PROGRAM_IN_NAMESPACE"

// rerunInMountNamespace runs the test again where it may mount, and where no one else sees that.
func rerunInMountNamespace(t *testing.T) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), programVariable+"="+string(program(t)))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	process, err := binary.Start(cmd)
	if err != nil {
		t.Skip("this system allows no user namespace, and so no mount:", err)
	}
	require.Equal(t, 0, process.Wait(), "%s%s", process.Stdout(), process.Stderr())
}

func TestIntegrationAFullFileSystemLosesNothingAndIsReported(t *testing.T) {
	built := os.Getenv(programVariable)
	if built == "" {
		t.Parallel()
		rerunInMountNamespace(t)
		return
	}
	build = func() (binary.Program, error) { return binary.Program(built), nil }

	const size = 16 << 20
	dir := t.TempDir()
	require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=16m"))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, 0)) })
	ballast := filepath.Join(dir, "ballast")
	fill := func() { require.ErrorIs(t, os.WriteFile(ballast, make([]byte, size), 0o600), syscall.ENOSPC) }
	free := func() { require.NoError(t, os.Remove(ballast)) }
	p := newPlant(t, dir)

	p.outlastFullDisk(fill, free)

	fill()
	fail(t, dir, diskMessage, "serve", "--http", "127.0.0.1:0", "--scan-cron", "off", "--sync-cron", "off")
	free()
	p.serve(t)
	p.requireCaughtUp()
}
