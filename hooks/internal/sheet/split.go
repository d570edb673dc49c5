package sheet

import (
	"fmt"
	"slices"
	"strings"
)

// row holds the cells of one row, without the empty ones at its end.
type row struct {
	number int
	cells  []string
}

// isFiller reports whether the row is empty or a comment.
func (r row) isFiller() bool {
	return len(r.cells) == 0 || len(r.cells) == 1 && strings.HasPrefix(r.cells[0], "#")
}

// splitter cuts text into rows. encoding/csv cannot read what people type: it refuses `19" rack` and
// a space after a closing quote. With LazyQuotes it silently joins `"a" ,"b"` into one cell, and
// lets an unclosed quote swallow the rest of the file.
type splitter struct {
	text      string
	delimiter byte
	rows      int
}

func (s *splitter) more() bool { return s.text != "" }

func (s *splitter) next() (row, error) {
	s.rows++
	var cells []string
	for {
		cell, closed := s.cell()
		if !closed {
			return row{}, fmt.Errorf(`Row %d: a cell opens a quote (") that is not closed where the cell ends. Close it, and double any quote inside.`, s.rows)
		}
		if len(cells) == maxColumns {
			return row{}, fmt.Errorf("Row %d has more than 16,384 cells.", s.rows)
		}
		cells = append(cells, unescapeCell(cell))
		if s.text == "" {
			break
		}
		end := s.text[0]
		s.text = s.text[1:]
		if end == '\n' {
			break
		}
	}
	used := len(cells)
	for used > 0 && cells[used-1] == "" {
		used--
	}
	return row{number: s.rows, cells: slices.Clone(cells[:used])}, nil
}

// cell reads one cell, and stops at the delimiter or line end that follows it.
func (s *splitter) cell() (text string, closed bool) {
	plain := s.text[:s.endOfCell(s.text)]
	if !strings.HasPrefix(strings.TrimLeft(plain, " "), `"`) {
		s.text = s.text[len(plain):]
		return plain, true
	}
	_, quoted, _ := strings.Cut(s.text, `"`)
	end := closingQuote(quoted)
	if end < 0 {
		return "", false
	}
	if after := strings.TrimLeft(quoted[end+1:], " "); s.endOfCell(after) == 0 {
		s.text = after
		return strings.ReplaceAll(quoted[:end], `""`, `"`), true
	}
	// Text that only begins with a quotation, as in: "big" box.
	s.text = s.text[len(plain):]
	return plain, end < len(plain)-1
}

func (s *splitter) endOfCell(text string) int {
	for i := range len(text) {
		if text[i] == s.delimiter || text[i] == '\n' {
			return i
		}
	}
	return len(text)
}

// closingQuote is the index of the first quote that is not doubled, or -1.
func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		if !strings.HasPrefix(text[i+1:], `"`) {
			return i
		}
		i++
	}
	return -1
}
