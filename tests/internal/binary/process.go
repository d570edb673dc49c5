package binary

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Patience bounds every wait. It is long, because only a failure reaches it.
const Patience = 2 * time.Minute

// Process is a running or finished command.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr buffer
	exited         chan struct{}
}

// Start runs cmd in the background and records its output, which also goes to any writers that cmd has.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = tee(&p.stdout, cmd.Stdout), tee(&p.stderr, cmd.Stderr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // Wait reports the exit code.
		close(p.exited)
	}()
	return p, nil
}

func tee(record, other io.Writer) io.Writer {
	if other == nil {
		return record
	}
	return io.MultiWriter(record, other)
}

// Exited is closed when the process ends, for those who wait longer than Patience.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Pid is the id of the process.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal to the process.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Stdout is what the process has printed there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has printed there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Wait returns the exit code, which is -1 if a signal ended the process. One
// that outlasts Patience is killed.
func (p *Process) Wait() int {
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.Kill()
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop() int {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have exited already.
	return p.Wait()
}

// Kill ends the process as a crash would.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have exited already.
	<-p.exited
}

// AwaitOutput waits for stdout to match pattern, and returns the last group.
func (p *Process) AwaitOutput(pattern string) (string, error) {
	expression := regexp.MustCompile(pattern)
	var found string
	err := p.await(pattern, func() bool {
		match := expression.FindStringSubmatch(p.Stdout())
		if match != nil {
			found = match[len(match)-1]
		}
		return match != nil
	})
	return found, err
}

// AwaitJSON waits for the process to write the file at path, and decodes it.
func (p *Process) AwaitJSON(path string, into any) error {
	var raw []byte
	err := p.await(path, func() bool {
		var err error
		raw, err = os.ReadFile(path)
		return err == nil
	})
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, into)
}

func (p *Process) await(what string, done func() bool) error {
	deadline := time.After(Patience)
	for !done() {
		select {
		case <-p.exited:
			if done() {
				return nil
			}
			return fmt.Errorf("exited before %s:\n%s%s", what, p.Stdout(), p.Stderr())
		case <-deadline:
			return fmt.Errorf("timed out waiting for %s:\n%s%s", what, p.Stdout(), p.Stderr())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// buffer may be read while the process writes to it.
type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
