package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const maxInput = 64 << 10

// prompter reads answers from standard input, and asks for them if that is a terminal.
type prompter struct {
	cmd      *cobra.Command
	lines    *bufio.Reader
	fd       int
	terminal bool
}

func newPrompter(cmd *cobra.Command) *prompter {
	fd := int(os.Stdin.Fd())
	return &prompter{cmd: cmd, lines: bufio.NewReader(io.LimitReader(os.Stdin, maxInput)), fd: fd, terminal: term.IsTerminal(fd)}
}

// word reads a line that is shown as it is typed.
func (p *prompter) word(what string) (string, error) {
	return p.ask(what, func() (string, error) {
		line, err := p.lines.ReadString('\n')
		return strings.TrimSpace(line), err
	})
}

func (p *prompter) password() (string, error) {
	if !p.terminal {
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

func (p *prompter) ask(what string, read func() (string, error)) (string, error) {
	if p.terminal {
		p.cmd.PrintErrf("Your %s: ", what)
	}
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case <-p.cmd.Context().Done():
		return "", errors.New("interrupted")
	case err := <-done:
		if err != nil && !errors.Is(err, io.EOF) {
			return "", fmt.Errorf("read the %s: %w", what, err)
		}
	}
	if answer == "" {
		return "", usageError(p.cmd, fmt.Errorf("no %s was given on standard input", what))
	}
	return answer, nil
}
