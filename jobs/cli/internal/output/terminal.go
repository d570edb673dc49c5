package output

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"talos-manager/jobs/internal/observation"
)

// terminalWriter escapes the characters with which text from nodes and other users could control a
// terminal. It uses JSON's escapes, so JSON output keeps its meaning. It is safe for concurrent use.
type terminalWriter struct {
	// raw is for the program's own control codes.
	raw io.Writer

	mu sync.Mutex
	// partial holds the first bytes of a character that is split across two writes.
	partial []byte
}

// GuardTerminal escapes control characters if w is a terminal. Files and pipes get the text unchanged.
func GuardTerminal(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return &terminalWriter{raw: w}
	}
	return w
}

func (t *terminalWriter) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()

	text := slices.Concat(t.partial, p)
	end := len(text)
	for i := max(0, end-utf8.UTFMax+1); i < end; i++ {
		if !utf8.FullRune(text[i:]) {
			end = i
		}
	}
	t.partial = text[end:]
	if _, err := io.WriteString(t.raw, escapeControls(string(text[:end]))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// escapeControls also drops carriage returns, which end the lines of CSV and could otherwise overwrite one.
func escapeControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\r':
		case r != '\n' && r != '\t' && (observation.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp)):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// GuardError escapes control characters in err's message if stderr, a result of GuardTerminal, is a terminal.
func GuardError(stderr io.Writer, err error) error {
	if _, terminal := stderr.(*terminalWriter); terminal && err != nil {
		return terminalError{err}
	}
	return err
}

type terminalError struct{ error }

func (e terminalError) Error() string { return escapeControls(e.error.Error()) }
func (e terminalError) Unwrap() error { return e.error }
