package sheet

import (
	"regexp"
	"strings"
	"unicode"
)

// A formula can also begin after a semicolon or tab, where a spreadsheet may split a cell.
// Apostrophes that are there already get one more, so that taking one off restores the text.
const (
	cellStart    = `(^|[;\t])`
	formulaStart = `('* *[-=+@＝＋－＠])`
)

var (
	formula        = regexp.MustCompile(cellStart + formulaStart)
	escapedFormula = regexp.MustCompile(cellStart + `'` + formulaStart)
	// forcedText is how people keep a spreadsheet from reading 007 as a number.
	forcedText = regexp.MustCompile(`^="([^"]*)"$`)

	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")
)

// clean normalises line ends and trims invisible characters, which spreadsheets do not preserve.
func clean(text string) string {
	if strings.ContainsAny(text, "\r\x00") {
		text = lineEnds.Replace(text)
	}
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
}

// escapeCell puts an apostrophe before whatever a spreadsheet would run as a formula.
func escapeCell(text string) string { return formula.ReplaceAllString(clean(text), "$1'$2") }

// unescapeCell undoes escapeCell.
func unescapeCell(cell string) string {
	cell = clean(cell)
	switch {
	case strings.HasPrefix(cell, `="`) && forcedText.MatchString(cell):
		return clean(cell[2 : len(cell)-1])
	case strings.Contains(cell, "'"):
		return escapedFormula.ReplaceAllString(cell, "$1$2")
	default:
		return cell
	}
}
