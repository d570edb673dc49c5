package apid

import (
	"strings"
	"unicode"
)

const (
	maxClaim   = 253 // the longest DNS name
	maxMessage = 600
)

// Clean makes a string that a node claims fit to store and print:
// valid UTF-8 on one line, with no control or invisible characters, and at most 253 bytes.
func Clean(claim string) string { return clean(claim, maxClaim) }

// CleanMessage is Clean for a sentence, of which it keeps 600 bytes.
func CleanMessage(message string) string { return clean(message, maxMessage) }

func clean(text string, limit int) string {
	text = strings.ToValidUTF8(text[:min(len(text), limit)], "")
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return -1
		default:
			return r
		}
	}, text))
}
