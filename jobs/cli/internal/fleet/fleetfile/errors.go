package fleetfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxErrors = 100

// Place is the position of an entry in its File. It has a line only if the File was read from text.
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

// Errorf returns an error about a field of the entry, such as "role" or "operators[1]", or with "" about the entry itself.
func (p Place) Errorf(field, format string, args ...any) *Error {
	return p.at(field).newError(p.at(field).Line(), format, args...)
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

// Where names the place in a message about another one: "on line 7", or without a file "at clusters[0]".
func (p Place) Where() string {
	if p.source == nil {
		return "at " + p.path
	}

	return fmt.Sprintf("on line %d", p.Line())
}

func (p Place) newError(line int, format string, args ...any) *Error {
	err := &Error{Line: line, Field: p.path, Message: fmt.Sprintf(format, args...)}
	if p.source != nil {
		err.File = p.source.name
	}

	return err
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

// errorList collects the errors of decoding and validation, so that one mistake gets one error.
type errorList struct {
	all []*Error
	// failed has the paths of the fields with an error, and misspelt those of the entries with a misspelt key.
	failed, misspelt map[string]bool
}

func newErrorList() *errorList {
	return &errorList{failed: map[string]bool{}, misspelt: map[string]bool{}}
}

func (l *errorList) full() bool { return len(l.all) > maxErrors }

// fail reports an error about a field, unless it has one already.
func (l *errorList) fail(at Place, format string, args ...any) {
	if !l.failed[at.path] && !l.full() {
		l.failed[at.path] = true
		l.failOnLine(at.Line(), at, format, args...)
	}
}

// failOnLine reports a key that fills no field, and so has no line of its own on record.
func (l *errorList) failOnLine(line int, at Place, format string, args ...any) {
	if !l.full() {
		l.all = append(l.all, at.newError(line, format, args...))
	}
}

// failMissing reports that an entry has none of these fields, unless another error explains why.
func (l *errorList) failMissing(entry Place, what string, fields ...string) {
	explained := func(field string) bool { return l.failed[entry.at(field).path] }
	if !l.misspelt[entry.path] && !slices.ContainsFunc(fields, explained) {
		l.fail(entry, "needs %s", what)
	}
}

func (l *errorList) join(file Place) error {
	if !l.full() {
		return Join(l.all)
	}
	last := file.newError(0, "stopped after %d errors", maxErrors)

	return Join(l.all[:maxErrors], last)
}

// Join combines errs in the order of their lines, followed by last. It returns nil if there are none.
func Join(errs []*Error, last ...*Error) error {
	slices.SortStableFunc(errs, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	var joined []error
	for _, err := range slices.Concat(errs, last) {
		joined = append(joined, err)
	}

	return errors.Join(joined...)
}
