package talosconfig

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// tab is as wide as in a terminal, which matters where tabs and spaces are mixed.
const tab = "        "

var (
	// Web pages and chat programs put these into what is copied from them. textfile has removed
	// a byte-order mark at the start, but not one that follows a shell prompt or an indent.
	invisibles = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufeff", "", "\x1a", "")
	urlSafe    = strings.NewReplacer("-", "+", "_", "/")

	opening  = regexp.MustCompile(`^\s*(contexts?:|apiVersion:|version:|cluster:|\{)`)
	topLevel = regexp.MustCompile(`^(\s|$|#|- |[{}"]|[\w-]+:(\s|$))`)
)

// unwrap takes off one layer of base64 or JSON quoting that covers the whole text.
func unwrap(text string) ([]byte, bool) {
	var quoted string
	if strings.HasPrefix(strings.TrimSpace(text), `"`) && json.Unmarshal([]byte(text), &quoted) == nil {
		return []byte(quoted), true
	}
	// PEM's dashes and words are all in the URL-safe alphabet.
	if isPEM(text) {
		return nil, false
	}
	return decodeBase64(text)
}

func isPEM(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "-----BEGIN ") }

// decodeBase64 reads either alphabet, wrapped or not, padded or not.
func decodeBase64(text string) ([]byte, bool) {
	compact := strings.TrimRight(strings.Join(strings.Fields(text), ""), "=")
	decoded, err := base64.RawStdEncoding.DecodeString(urlSafe.Replace(compact))
	return decoded, err == nil && len(decoded) > 0
}

// readings returns the ways to read a paste, the most literal first.
func readings(text string) []string {
	lines := strings.Split(invisibles.Replace(text), "\n")
	// A paste that was trimmed has lost the indentation of its first line only.
	trimmed := slices.Concat(lines[:1], dedent(lines[1:]))

	var all []string
	for _, reading := range [][]string{dedent(lines), trimmed, excerpt(lines), {plainJSON(text)}} {
		if joined := strings.Join(reading, "\n"); !slices.Contains(all, joined) {
			all = append(all, joined)
		}
	}
	return all
}

// plainJSON rewrites JSON without the escaped surrogate pairs that YAML cannot read. Other text gives "".
func plainJSON(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return ""
	}
	plain, _ := json.Marshal(value) // what was decoded can be encoded
	return string(plain)
}

// dedent removes the indentation that all lines share, and turns what is left of it into spaces.
func dedent(lines []string) []string {
	margin := -1
	for _, line := range lines {
		if content := strings.TrimSpace(line); content != "" && content[0] != '#' && (margin < 0 || indentOf(line) < margin) {
			margin = indentOf(line)
		}
	}
	dedented := make([]string, len(lines))
	for i, line := range lines {
		indent := indentOf(line)
		dedented[i] = strings.ReplaceAll(line[min(max(margin, 0), indent):indent], "\t", tab) + line[indent:]
	}
	return dedented
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// excerpt drops what frames a file that was copied from a terminal or a page: prompts, fences and prose.
func excerpt(lines []string) []string {
	start := slices.IndexFunc(lines, opening.MatchString)
	if start < 0 {
		return nil
	}
	margin := lines[start][:indentOf(lines[start])]
	end := start + 1
	for end < len(lines) && topLevel.MatchString(strings.TrimPrefix(lines[end], margin)) {
		end++
	}
	// If the file goes on after the stray line, it is damaged, and half of it must not pass for the whole.
	for _, line := range lines[end:] {
		if strings.TrimSpace(line) != "" && indentOf(line) > len(margin) {
			return nil
		}
	}
	return dedent(lines[start:end])
}
