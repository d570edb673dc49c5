package output

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"talos-manager/talosx"
)

// Printable replaces line breaks, control codes and invisible characters with "?".
// Use it on text from nodes and other users, which could otherwise forge a line or control the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// OneLine is Printable for a text of several lines, which it joins with semicolons.
func OneLine(text string) string { return Printable(strings.ReplaceAll(text, "\n", "; ")) }

// WithDetail returns "text: detail", or text alone if detail is empty.
func WithDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + detail
}

// Join is strings.Join for values with a String method.
func Join[T fmt.Stringer](values []T, separator string) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.String()
	}
	return strings.Join(texts, separator)
}

// Count returns "1 machine" or "2 machines". The noun's plural must end in s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// PrintNotices warns of the settings in these contexts of a talosconfig that are ignored.
func PrintNotices(w io.Writer, file *talosx.Talosconfig, contexts []string) {
	for _, name := range contexts {
		if credential, err := file.Credential(name); err == nil && credential.Notice != "" {
			fmt.Fprintf(w, "The context %q: %s\n", name, credential.Notice)
		}
	}
}
