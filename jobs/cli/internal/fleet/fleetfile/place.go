package fleetfile

import (
	"fmt"
	"strings"
)

// Place is where an entry stands in its file. It is zero in an entry that was not read from one.
type Place struct {
	source *source
	path   string
}

// source has the line of every field of a file, by a path such as "clusters[0].name".
type source struct {
	name  string
	lines map[string]int
}

// Error is one thing that is wrong with a file.
type Error struct {
	File    string
	Line    int
	Field   string
	Message string
}

func (e *Error) Error() string {
	var text strings.Builder
	switch {
	case e.Line > 0:
		fmt.Fprintf(&text, "%s:%d: ", e.File, e.Line)
	case e.File != "":
		text.WriteString(e.File + ": ")
	}
	if e.Field != "" {
		text.WriteString(e.Field + ": ")
	}

	return text.String() + e.Message
}

// Errorf returns an *Error about a field of the entry, such as "role" or "operators[1]", or with "" about the entry itself.
func (p Place) Errorf(field, format string, args ...any) error {
	return p.at(field).problem(fmt.Sprintf(format, args...))
}

// Line is the entry's line. For a field that the file omits, it is that of the entry around it.
func (p Place) Line() int {
	if p.source == nil {
		return 0
	}
	path := p.path
	for path != "" && p.source.lines[path] == 0 {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}

	return p.source.lines[path]
}

func (p Place) problem(message string) *Error {
	problem := &Error{Line: p.Line(), Field: p.path, Message: message}
	if p.source != nil {
		problem.File = p.source.name
	}

	return problem
}

func (p Place) at(field string) Place {
	if p.path != "" && field != "" {
		p.path += "."
	}
	p.path += field

	return p
}

func (p Place) item(index int) Place {
	p.path += fmt.Sprintf("[%d]", index)

	return p
}
