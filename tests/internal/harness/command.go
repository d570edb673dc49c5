package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs"
	"talos-manager/jobs/cli"
	"talos-manager/talosx"
)

// Command is the program running in this process. It stops when its test ends.
type Command struct {
	h              *Harness
	stdout, stderr output
	interrupt      context.CancelFunc
	ended          chan struct{}
	err            error
}

// StartCommand runs a command that calls a server, as the user. It dials the fleet through the
// harness's Dialer, and calls the harness's server unless the arguments have --server.
func (u *User) StartCommand(args ...string) *Command {
	return u.StartCommandDialling(u.h.Dialer.dial, args...)
}

// StartCommandDialling is StartCommand for a command with a way of its own to the fleet.
func (u *User) StartCommandDialling(dial talosx.DialFunc, args ...string) *Command {
	h := u.h
	args = append(slices.Clone(args), "--token", u.Token)
	if !slices.Contains(args, "--server") {
		args = append(args, "--server", h.URL)
	}

	ctx, interrupt := context.WithCancel(context.Background())
	c := &Command{h: h, interrupt: interrupt, ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		c.err = cli.Run(ctx, cli.Config{
			Args: args, Stdout: &c.stdout, Stderr: &c.stderr, Dial: dial,
			Register: func(core.App, cli.AppConfig) (*jobs.Service, error) {
				return nil, errors.New("the harness runs no command that opens a database")
			},
		})
	}()
	h.t.Cleanup(func() { _ = c.Interrupt() })

	return c
}

// Command is StartCommand, and returns once the command has ended, well or not.
func (u *User) Command(args ...string) *Command {
	u.h.t.Helper()

	c := u.StartCommand(args...)
	_ = c.Err()

	return c
}

// Err waits for the command to end. Where it is not nil, the program would exit 1.
func (c *Command) Err() error {
	c.h.t.Helper()

	select {
	case <-c.ended:
	case <-time.After(Patience):
		require.FailNow(c.h.t, "the command did not end", c.Stderr())
	}

	return c.err
}

// Ended is closed once the command has ended.
func (c *Command) Ended() <-chan struct{} { return c.ended }

// Interrupt stops the command as a signal does, and returns Err.
func (c *Command) Interrupt() error {
	c.h.t.Helper()
	c.interrupt()

	return c.Err()
}

// Into requires success, and decodes the JSON on stdout into target unless that is nil.
func (c *Command) Into(target any) {
	c.h.t.Helper()

	require.NoError(c.h.t, c.Err(), c.Stderr())
	if target != nil {
		require.NoError(c.h.t, json.Unmarshal([]byte(c.Stdout()), target), c.Stdout())
	}
}

// Stdout is what the command has printed so far.
func (c *Command) Stdout() string { return c.stdout.String() }

// Stderr is what the command has said so far. Its error is not part of that.
func (c *Command) Stderr() string { return c.stderr.String() }

// File writes a file for a command to read, and returns its path.
func (h *Harness) File(content []byte) string {
	h.t.Helper()

	path := filepath.Join(h.t.TempDir(), "file")
	require.NoError(h.t, os.WriteFile(path, content, 0o600))

	return path
}

// output may be read while it is written.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()

	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()

	return o.buffer.String()
}
