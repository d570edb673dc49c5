// Package sheet is the server's import and export of machines. It reads CSV, TSV and JSON
// as people and spreadsheets save them, and writes CSV and JSON that import again unchanged.
package sheet

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"talos-manager/talosx/textfile"
)

// Limits of one import.
const (
	MaxSize    = 20 << 20
	maxRows    = 100_000
	maxColumns = 16_384 // as many as Excel has
)

// ErrTooLarge refuses a file of more than MaxSize bytes.
var ErrTooLarge = errors.New("The file is larger than 20 MiB. Split it, and import each part.")

var (
	errTooManyRows = errors.New("The file has more than 100,000 rows. Split it, and import each part.")
	errWorkbook    = errors.New("This is a workbook or an archive, not text. Save the sheet as CSV (File, Save As, CSV UTF-8) and import that.")
	errNotText     = errors.New("The file is not text. Save the sheet as CSV and import that.")
	errEmpty       = errors.New("The file is empty.")
)

// workbookMarks are the first bytes of xlsx, ods and Numbers files, xls files, and Excel's XML and web pages.
var workbookMarks = []string{"PK\x03\x04", "\xd0\xcf\x11\xe0", "<?xml", "<html", "<!DOCTYPE", "<table"}

// Sheet is a file that has been read, but not yet compared with the fleet.
type Sheet struct {
	encoding, delimiter string
	columns             []Column
	// exported is whether the file has the columns of an export, and so repeats what scans found.
	exported bool
	entries  []entry
	problems []Problem
}

// Problem is what is wrong with one row. Rows are numbered as a spreadsheet shows them.
type Problem struct {
	Row     int    `json:"row"`
	Message string `json:"message"`
}

// Read reads CSV, TSV or exported JSON. Its error is about the whole file; bad rows are left for Import to report.
func Read(raw []byte) (*Sheet, error) {
	if len(raw) > MaxSize {
		return nil, ErrTooLarge
	}
	text, err := textfile.Decode(raw)
	trimmed := clean(text)
	isMarked := func(mark string) bool {
		return bytes.HasPrefix(raw, []byte(mark)) || strings.HasPrefix(trimmed, mark)
	}
	switch {
	case slices.ContainsFunc(workbookMarks, isMarked):
		return nil, errWorkbook
	case err != nil:
		return nil, errNotText
	case trimmed == "":
		return nil, errEmpty
	}

	read := readDelimited
	if looksLikeJSON(text) {
		read = readJSON
	}
	sheet, err := read(text)
	if err != nil {
		return nil, err
	}
	sheet.encoding = textfile.EncodingName(raw)
	return sheet, nil
}

func readDelimited(text string) (*Sheet, error) {
	header, rest, err := findHeader(text)
	if err != nil {
		return nil, err
	}
	var rows []row
	for rest.more() {
		next, err := rest.next()
		if err != nil {
			return nil, err
		}
		if next.isFiller() || slices.Equal(next.cells, header.cells) {
			continue
		}
		if len(rows) == maxRows {
			return nil, errTooManyRows
		}
		rows = append(rows, next)
	}

	sheet := &Sheet{delimiter: string(rest.delimiter), exported: isExport(header.cells)}
	if sheet.columns, err = columnsOf(header, rows, sheet.exported); err != nil {
		return nil, err
	}
	for _, r := range rows {
		e := entry{row: r.number}
		err := e.fill(sheet.columns, r.cells)
		sheet.add(e, err)
	}
	return sheet, nil
}

func (s *Sheet) add(e entry, err error) {
	if err == nil {
		err = e.checkIdentifiable()
	}
	if err != nil {
		s.problems = append(s.problems, Problem{Row: e.row, Message: err.Error()})
		return
	}
	s.entries = append(s.entries, e)
}
