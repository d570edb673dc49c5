package fleet_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"sigs.k8s.io/yaml"

	"talos-manager/jobs"
	"talos-manager/jobs/cli"
	"talos-manager/tests/internal/harness"
)

// atTerminal runs a command on a pseudo-terminal, and returns what that was sent, with the command's error.
func atTerminal(t *testing.T, args ...string) string {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer screen.Close()
	require.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)

	go func() {
		defer terminal.Close()
		register := func(core.App, cli.AppConfig) (*jobs.Service, error) { return nil, errors.New("no database") }
		if err := cli.Run(t.Context(), cli.Config{Args: args, Stdout: terminal, Stderr: terminal, Register: register}); err != nil {
			fmt.Fprintln(terminal, err)
		}
	}()
	var shown bytes.Buffer
	_, _ = io.Copy(&shown, screen) // it ends with an error once the terminal is closed

	return shown.String()
}

func TestControlCharactersReachFilesExactlyAndTerminalsNever(t *testing.T) {
	r := newRack(t)
	const controls = "\x1b\a\u009b\u202e"
	note := "a" + controls + "\x7f\u0085\u0092\u2028\uffff z\n  second line " + strings.Repeat("é", 5000)
	r.Member.AddMachine(r.network, spot1, fields{"notes": note, "hostname": "h" + controls, "labels": fields{"k" + controls: "v" + controls}})
	type listing struct{ Machines []harness.Machine }

	var fromYAML listing
	command := r.Member.Command("get", "machines", "-o", "yaml")
	require.NoError(t, command.Err())
	require.NoError(t, yaml.Unmarshal([]byte(command.Stdout()), &fromYAML))
	assert.Equal(t, note, fromYAML.Machines[0].Notes)
	assert.Contains(t, r.Member.Command("export", "--machines").Stdout(), "a"+controls)

	show := func(args ...string) string {
		return atTerminal(t, append(args, "--server", r.URL, "--token", r.Member.Token)...)
	}
	for _, args := range []string{"get machines", "get machines -o json", "get machines -o yaml", "export --machines", "export --machines -o json"} {
		shown := show(strings.Fields(args)...)
		assert.Contains(t, shown, spot1, args)
		assert.False(t, strings.ContainsAny(shown, controls), args)
	}
	failure := show("plan", "-f", "absent"+controls)
	assert.Contains(t, failure, `absent\u001b\u0007\u009b\u202e`)

	var fromJSON listing
	require.NoError(t, json.Unmarshal([]byte(show("get", "machines", "-o", "json")), &fromJSON))
	assert.Equal(t, note, fromJSON.Machines[0].Notes)
}
