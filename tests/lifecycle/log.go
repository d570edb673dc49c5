package lifecycle

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// logger dates each line, and names who said it. It is safe for concurrent use.
type logger struct {
	mu  sync.Mutex
	out io.Writer
}

func (l *logger) printf(source, format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		_, _ = fmt.Fprintf(l.out, "%s %-6s | %s\n", time.Now().Format("15:04:05.0"), source, strings.TrimRight(line, "\n"))
	}
}

// from returns a writer for one output of one process.
func (l *logger) from(source string) io.Writer { return &lineWriter{log: l, source: source} }

type lineWriter struct {
	log     *logger
	source  string
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.partial = append(w.partial, data...)
	end := bytes.LastIndexByte(w.partial, '\n') + 1
	w.log.printf(w.source, "%s", w.partial[:end])
	w.partial = w.partial[end:]
	return len(data), nil
}
