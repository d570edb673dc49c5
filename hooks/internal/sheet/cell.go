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
	guardedFormula = regexp.MustCompile(cellStart + `'` + formulaStart)
	// forcedText is how people keep a spreadsheet from reading 007 as a number.
	forcedText = regexp.MustCompile(`^="([^"]*)"$`)

	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")
)

// clean drops the differences that do not survive a spreadsheet.
func clean(text string) string {
	if strings.ContainsAny(text, "\r\x00") {
		text = lineEnds.Replace(text)
	}
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
}

// cellOf writes text so that no spreadsheet runs it.
func cellOf(text string) string { return formula.ReplaceAllString(clean(text), "$1'$2") }

// valueOf undoes cellOf.
func valueOf(cell string) string {
	cell = clean(cell)
	switch {
	case strings.HasPrefix(cell, `="`) && forcedText.MatchString(cell):
		return clean(cell[2 : len(cell)-1])
	case strings.Contains(cell, "'"):
		return guardedFormula.ReplaceAllString(cell, "$1$2")
	default:
		return cell
	}
}
