package output

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"talos-manager/jobs/cli/internal/cmdline"
)

const maxInput = 64 << 10

// Prompter reads answers from standard input, and asks for them if that is a terminal.
type Prompter struct {
	// Terminal is true if standard input is a terminal.
	Terminal bool

	cmd   *cobra.Command
	lines *bufio.Reader
	fd    int
}

// NewPrompter returns a Prompter that writes its questions to cmd's standard error.
func NewPrompter(cmd *cobra.Command) *Prompter {
	fd := int(os.Stdin.Fd())
	return &Prompter{cmd: cmd, lines: bufio.NewReader(io.LimitReader(os.Stdin, maxInput)), fd: fd, Terminal: term.IsTerminal(fd)}
}

// ErrNoTerminal is for a command that must ask before it acts, and cannot.
var ErrNoTerminal = errors.New("there is no terminal to ask at: give --yes to go ahead")

// Confirm asks a question, and reports whether the answer was yes. It fails with ErrNoTerminal if nobody can answer.
func (p *Prompter) Confirm(question string) (bool, error) {
	if !p.Terminal {
		return false, ErrNoTerminal
	}
	p.cmd.PrintErrln(question)
	answer, _ := p.Line("answer (yes or no)") // Failing to answer means no.
	return strings.EqualFold(answer, "yes") || strings.EqualFold(answer, "y"), nil
}

// Line reads a line that is shown as it is typed. The prompt is "Your WHAT: ".
func (p *Prompter) Line(what string) (string, error) {
	return p.ask(what, func() (string, error) {
		line, err := p.lines.ReadString('\n')
		return strings.TrimSpace(line), err
	})
}

// Password reads a line without showing it.
func (p *Prompter) Password() (string, error) {
	if !p.Terminal {
		return p.ask("password", func() (string, error) {
			line, err := p.lines.ReadString('\n')
			return strings.TrimRight(line, "\r\n"), err
		})
	}
	// After Ctrl-C the read never returns, and would leave the echo off.
	state, err := term.GetState(p.fd)
	if err != nil {
		return "", err
	}
	defer func() {
		_ = term.Restore(p.fd, state)
		p.cmd.PrintErrln()
	}()
	return p.ask("password", func() (string, error) {
		password, err := term.ReadPassword(p.fd)
		return string(password), err
	})
}

func (p *Prompter) ask(what string, read func() (string, error)) (string, error) {
	if p.Terminal {
		p.cmd.PrintErrf("Your %s: ", what)
	}
	answer, err := Interruptible(p.cmd.Context(), read)
	switch {
	case p.cmd.Context().Err() != nil:
		return "", errInterrupted
	case err != nil && !errors.Is(err, io.EOF):
		return "", fmt.Errorf("read the %s: %w", what, err)
	case answer == "":
		return "", cmdline.UsageError(p.cmd, fmt.Errorf("no %s was given on standard input", what))
	}
	return answer, nil
}

var errInterrupted = errors.New("interrupted")

// Interruptible calls read, but returns as soon as ctx ends: a read of standard input cannot be cancelled.
func Interruptible[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, errInterrupted
	case err := <-done:
		return value, err
	}
}
