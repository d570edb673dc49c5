//go:build unix

// Package program_test runs the real binary, as an operator would.
package program_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

var build func() (binary.Program, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "talos-manager-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	build = sync.OnceValues(func() (binary.Program, error) { return binary.Build(dir) })
	m.Run()
}

func program(t *testing.T) binary.Program {
	t.Helper()
	built, err := build()
	require.NoError(t, err)
	return built
}

// command prepares a run in dir. Leading NAME=value arguments are variables, as in a shell.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	var variables []string
	for len(args) > 0 && strings.Contains(args[0], "=") {
		variables, args = append(variables, args[0]), args[1:]
	}
	cmd := program(t).Command(dir, args...)
	cmd.Env = append(cmd.Env, variables...)
	return cmd
}

func start(t *testing.T, dir string, args ...string) *binary.Process {
	t.Helper()
	process, err := binary.Start(command(t, dir, args...))
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return process
}

// succeed runs a command to its end, and returns it for its output.
func succeed(t *testing.T, dir string, args ...string) *binary.Process {
	t.Helper()
	process := start(t, dir, args...)
	require.Equal(t, 0, process.Wait(), process.Stderr())
	return process
}

// fail checks that a command exits 1 with one line, on stderr, that holds want.
func fail(t *testing.T, dir, want string, args ...string) {
	t.Helper()
	process := start(t, dir, args...)
	assert.Equal(t, 1, process.Wait())
	assert.Empty(t, process.Stdout())
	assert.Regexp(t, `\Atalos-manager: .+\n\z`, process.Stderr())
	assert.Contains(t, process.Stderr(), want)
}

func files(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
