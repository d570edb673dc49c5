// Package logtail turns the chunks of a log into its last lines, as plain text.
package logtail

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
)

const maxLine = 8 << 10

// escapes are a terminal's commands: control sequences such as colours, strings such as window titles and links,
// and the short ones. The first two may have lost their end.
var escapes = regexp.MustCompile("\x1b(?:\\[[0-?]*[ -/]*[@-~]?|[\\]PX^_][^\a\x1b]*|[ -/]*[0-~])")

// Tail keeps the last lines of what is added to it.
type Tail struct {
	limit int
	lines []string
	// open is the line so far. It holds one byte more than is kept, which marks it as cut.
	open []byte
}

// New returns a Tail of at most limit lines.
func New(limit int) *Tail { return &Tail{limit: limit} }

// Add takes the next chunk, which may end anywhere, even within a character or a colour code.
func (t *Tail) Add(chunk []byte) {
	for piece := range bytes.Lines(chunk) {
		text, ended := bytes.CutSuffix(piece, []byte("\n"))
		t.open = append(t.open, text[:min(len(text), maxLine+1-len(t.open))]...)
		if ended {
			t.endLine()
		}
	}
}

func (t *Tail) endLine() {
	t.lines, t.open = append(t.lines, string(t.open)), t.open[:0]
	if len(t.lines) > t.limit {
		t.lines = t.lines[1:]
	}
}

// Lines ends the log, and returns its last lines, an unfinished one included. The result is never nil.
func (t *Tail) Lines() []string {
	if len(t.open) > 0 {
		t.endLine()
	}
	lines := make([]string, len(t.lines))
	for i, line := range t.lines {
		if len(line) > maxLine {
			lines[i] = plain(strings.ToValidUTF8(line[:maxLine], "")) + "…"
		} else {
			lines[i] = plain(line)
		}
	}
	return lines
}

// plain also drops invisible characters, such as those that reverse the direction of text.
func plain(line string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, escapes.ReplaceAllString(line, ""))
}
