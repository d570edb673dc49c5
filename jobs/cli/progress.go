package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mattn/go-isatty"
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
	file, ok := w.(*os.File)
	return &progress{w: w, label: label, terminal: ok && isatty.IsTerminal(file.Fd())}
}

func (p *progress) update(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.next) {
		return
	}
	layout, pause := "%s: %d of %d\n", 5*time.Second
	if p.terminal {
		layout, pause = "\r%s: %d of %d", 100*time.Millisecond
	}
	p.next = time.Now().Add(pause)
	_, _ = fmt.Fprintf(p.w, layout, p.label, done, total)
}

// clear makes room for the result.
func (p *progress) clear() {
	if p.terminal {
		_, _ = io.WriteString(p.w, "\r\x1b[K")
	}
}
