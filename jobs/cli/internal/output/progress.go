package output

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// Progress reports how far a job has come: on one line at a terminal, and as an
// occasional line in a log. It is safe for concurrent use.
type Progress struct {
	w        io.Writer
	label    string
	terminal bool

	mu   sync.Mutex
	next time.Time
}

// NewProgress returns a Progress whose lines start with label.
func NewProgress(w io.Writer, label string) *Progress {
	destination := w
	if locked, ok := w.(*lockedWriter); ok {
		destination = locked.w
	}
	if terminal, ok := destination.(*terminalWriter); ok {
		return &Progress{w: terminal.raw, label: Printable(label), terminal: true}
	}
	return &Progress{w: w, label: Printable(label)}
}

// Update shows the count, unless it showed one a moment ago.
func (p *Progress) Update(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.next) {
		return
	}
	line, pause := fmt.Sprintf("%s: %d of %d\n", p.label, done, total), 5*time.Second
	if p.terminal {
		line, pause = fmt.Sprintf("\r%s: %s %d of %d", p.label, bar(done, total), done, total), 100*time.Millisecond
	}
	p.next = time.Now().Add(pause)
	_, _ = io.WriteString(p.w, line)
}

func bar(done, total int) string {
	const width = 20
	filled := min(width, width*done/max(total, 1))
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", width-filled) + "]"
}

// Clear erases the progress line of a terminal.
func (p *Progress) Clear() {
	if p.terminal {
		_, _ = io.WriteString(p.w, "\r\x1b[K")
	}
}

// Locked returns a writer to w that goroutines may share.
func Locked(w io.Writer) io.Writer { return &lockedWriter{w: w} }

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
