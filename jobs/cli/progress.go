package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// progress reports how far a job has come: on one line at a terminal, and as an
// occasional line in a log. It is safe for concurrent use.
type progress struct {
	w        io.Writer
	label    string
	terminal bool

	mu   sync.Mutex
	next time.Time
}

func newProgress(w io.Writer, label string) *progress {
	destination := w
	if locked, ok := w.(*lockedWriter); ok {
		destination = locked.w
	}
	if terminal, ok := destination.(*terminalWriter); ok {
		return &progress{w: terminal.raw, label: printable(label), terminal: true}
	}
	return &progress{w: w, label: label}
}

func (p *progress) update(done, total int) {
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

// clear makes room for the result.
func (p *progress) clear() {
	if p.terminal {
		_, _ = io.WriteString(p.w, "\r\x1b[K")
	}
}

// lockedWriter lets goroutines share a writer.
type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
