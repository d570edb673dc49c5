//go:build integration

package lifecycle

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

var buildOnce func() (binary.Program, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "talos-manager-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	buildOnce = sync.OnceValues(func() (binary.Program, error) { return binary.Build(dir) })
	m.Run()
}

func program(t *testing.T) binary.Program {
	t.Helper()
	built, err := buildOnce()
	require.NoError(t, err, "away from the source, name a built program in %sBINARY", variablePrefix)
	return built
}

// siteVariables is nil if no variable is set that would be about a network of somebody's own.
func siteVariables() map[string]string {
	variables := variablesIn(os.Environ())
	if len(variables) == 0 || (len(variables) == 1 && variables["BINARY"] != "") {
		return nil
	}
	return variables
}

func TestIntegrationLifecycle(t *testing.T) {
	variables := siteVariables()
	if variables == nil {
		runOnLab(t)
		return
	}

	s, err := readSettings(variables)
	require.NoError(t, err)
	if deadline, limited := t.Deadline(); limited && time.Until(deadline) < s.stageTimeout {
		t.Fatal("give -timeout 0: the test's time limit would cut the run off, and leave its runner at work")
	}
	if s.binary == "" {
		s.binary = string(program(t))
	}
	if s.dir == "" {
		s.dir, err = os.MkdirTemp("", "talos-lifecycle-")
		require.NoError(t, err)
	}

	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A test's own log would show nothing until its end, without -v.
	if err := run(ctx, s, os.Stdout); err != nil {
		t.Fatal(err)
	}
	if variables["DIR"] == "" {
		require.NoError(t, os.RemoveAll(s.dir))
	}
}

// programUnderTest may be another than the lab's, such as an earlier release.
func programUnderTest(t *testing.T) string {
	t.Helper()
	return cmp.Or(variablesIn(os.Environ())["BINARY"], string(program(t)))
}
