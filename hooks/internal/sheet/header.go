package sheet

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"talos-manager/collections"
)

// headerDepth is how many rows of titles may stand above the header. Empty rows do not count.
const headerDepth = 50

var errNoHeader = errors.New("No header was found. Put a row above the machines that names a column IP address, Hostname, Serial or UUID, " +
	"and separate the columns with commas, semicolons or tabs.")

// findHeader tries each delimiter on the first rows, and takes the row that names the most known
// columns. It returns that row and what follows it.
func findHeader(text string) (header row, rest splitter, err error) {
	delimiters := ",;\t|"
	// Excel obeys this line, and does not show it as a row.
	if first, others, _ := strings.Cut(text, "\n"); len(first) > 4 && strings.EqualFold(first[:4], "sep=") {
		text, delimiters = others, first[4:5]
	}

	best := 0
	var failure error
	for _, delimiter := range []byte(delimiters) {
		rows := splitter{text: text, delimiter: delimiter}
		for seen, found := 0, false; seen < headerDepth && rows.more(); {
			next, err := rows.next()
			if err != nil {
				failure = cmp.Or(failure, err)
				break
			}
			if len(next.cells) == 0 {
				continue
			}
			seen++
			if found && slices.ContainsFunc(next.cells, isAddress) {
				break // the machines have begun
			}
			score := scoreAsHeader(next.cells)
			found = found || score >= addressWeight
			if score > best || score == best && score > 0 && len(next.cells) > len(header.cells) {
				best, header, rest = score, next, rows
			}
		}
	}
	if best == 0 {
		return row{}, splitter{}, cmp.Or(failure, errNoHeader)
	}
	return header, rest, nil
}

// addressWeight lets "IP, Rack" win over a title such as "Name, Berlin".
const addressWeight = 10

// scoreAsHeader is zero unless some cell names a column by which machines are found.
func scoreAsHeader(cells []string) int {
	if slices.ContainsFunc(cells, isAddress) {
		return 0
	}
	named := map[string]bool{}
	for _, cell := range cells {
		if field, _ := fieldOf(cell); field != "" {
			named[field] = true
		}
	}
	switch {
	case named[collections.FieldAddress]:
		return addressWeight + len(named)
	case named[collections.FieldHostname], named[collections.FieldSerial], named[collections.FieldUUID]:
		return len(named)
	default:
		return 0
	}
}
