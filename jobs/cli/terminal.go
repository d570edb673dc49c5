package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-isatty"
)

// terminalWriter keeps what people and nodes wrote from steering a terminal. It spells such
// characters as JSON does, so that JSON still says the same. It is safe for concurrent use.
type terminalWriter struct {
	// raw is for the program's own control codes.
	raw io.Writer

	mu sync.Mutex
	// partial is the start of a character whose end the next write brings.
	partial []byte
}

// guardTerminal returns a file or a pipe as it is: those get every text exactly.
func guardTerminal(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && isatty.IsTerminal(file.Fd()) {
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
	if _, err := io.WriteString(t.raw, harmless(string(text[:end]))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// harmless drops carriage returns, which end the lines of CSV and could otherwise overwrite one.
func harmless(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\r':
		case r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// terminalError is an error that the caller of Run is about to print at a terminal.
type terminalError struct{ error }

func (e terminalError) Error() string { return harmless(e.error.Error()) }
func (e terminalError) Unwrap() error { return e.error }
