package fleetfile

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"talos-manager/kubex/yamlguard"
)

// maxExpanded bounds a file with its aliases written out, and its patches together.
const maxExpanded = 64 << 20

// limits.Bytes is above maxFile, because converting a file to UTF-8 can make it longer.
var limits = yamlguard.Limits{
	Bytes: maxExpanded, Expanded: maxExpanded, Marks: 2_000_000, Values: 2_000_000, Entries: 100_000, Depth: 100, Documents: 100_000,
}

var (
	syntaxError  = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAlias = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	jsonString   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

	conflictMarker = regexp.MustCompile(`(?m)^<{7} `)
	codeFence      = regexp.MustCompile("(?m)^```")
	jsonComment    = regexp.MustCompile(`(?m)^[ \t]*/[/*]`)
	tabIndent      = regexp.MustCompile(`(?m)^[ -]*\t`)
	flowSecret     = regexp.MustCompile(`[\[{][^\n"']*\$\{secret:`)
	controlCode    = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f]`)
)

// parseYAML returns the mapping that is the file's one document, with its aliases and merge keys resolved.
func parseYAML(text string) (*yaml.Node, *Error) {
	docs, err := documents(jsonForYAMLParser(text))
	switch {
	case errors.Is(err, yamlguard.ErrLimit):
		return nil, &Error{Message: "the file is too large or too deeply nested: " + err.Error()}
	case err != nil:
		return nil, explainSyntax(text, err)
	case len(docs) == 0:
		return nil, &Error{Message: "the file is empty: a fleet file has teams, networks or clusters"}
	}

	root := docs[0]
	if kind := otherKind(root); kind != "" {
		return nil, &Error{Line: root.Line, Message: "this is " + kind + ", not a fleet file with teams, networks or clusters"}
	}
	if len(docs) > 1 {
		return nil, &Error{Line: docs[1].Line, Message: "a fleet file is one YAML document: remove the --- above, or indent it if it is part of a patch"}
	}
	yamlguard.Resolve(root)

	return root, nil
}

// documents returns the root of each document that is not empty.
func documents(text string) (roots []*yaml.Node, err error) {
	guard, err := limits.Open(text)
	if err != nil {
		return nil, err
	}
	for root, err := range guard.Documents(text) {
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}

	return roots, nil
}

// jsonForYAMLParser replaces the escapes and tabs in JSON that the YAML parser refuses, and keeps its lines. Other text is unchanged.
func jsonForYAMLParser(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}

	return jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(quoted string) string {
		var value string
		_ = json.Unmarshal([]byte(quoted), &value) // the whole text is valid JSON

		return strconv.Quote(value)
	})
}

// explainSyntax names the usual causes of a syntax error. The parser's errors have no types, so it has to read their text.
func explainSyntax(text string, err error) *Error {
	line, message := 1, err.Error()
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		number, _ := strconv.Atoi(match[1]) // the parser gives no number for the first line
		line, message = max(number, 1), match[2]
	}
	lineOf := func(offset int) int { return strings.Count(text[:max(offset, 0)], "\n") + 1 }

	if alias := unknownAlias.FindStringSubmatch(message); alias != nil {
		return &Error{Line: lineOf(strings.Index(text, "*"+alias[1])), Message: "no anchor above has this alias's name: quote a value that begins with *"}
	}
	for _, known := range []struct {
		pattern *regexp.Regexp
		applies bool
		message string
	}{
		{conflictMarker, true, "a Git merge conflict is not resolved"},
		{codeFence, true, "remove the Markdown fence around the file"},
		{jsonComment, strings.HasPrefix(strings.TrimSpace(text), "{") || strings.HasPrefix(text, "/"), "a comment begins with #"},
		{controlCode, strings.Contains(message, "control characters"), "the line has a control character, such as a terminal's colour code"},
		{tabIndent, strings.Contains(message, "tab") || strings.Contains(message, "any token"), "the line is indented with a tab: YAML takes only spaces"},
		{flowSecret, strings.Contains(message, "expected ','"), "quote ${secret:NAME} where it stands inside { } or [ ]"},
	} {
		if at := known.pattern.FindStringIndex(text); at != nil && known.applies {
			return &Error{Line: lineOf(at[0]), Message: known.message}
		}
	}

	return &Error{Line: line, Message: "not valid YAML at or below this line: " + message}
}

// otherKind names the files that get mistaken for a fleet file, so that no error quotes the secrets in them.
func otherKind(root *yaml.Node) string {
	has := map[string]bool{}
	for pair := range slices.Chunk(root.Content, 2) {
		has[pair[0].Value] = true
	}

	switch {
	case root.Kind == yaml.SequenceNode:
		return "a list"
	case root.Kind != yaml.MappingNode:
		return "plain text or a spreadsheet (which `import` reads)"
	case has["sops"]:
		return "a file encrypted with SOPS"
	case has["current-context"]:
		return "a kubeconfig"
	case has["contexts"]:
		return "a talosconfig"
	case has["trustdinfo"]:
		return "a Talos secrets bundle"
	case has["clusterName"] && (has["nodes"] || has["endpoint"]):
		return "talhelper's talconfig.yaml"
	case has["machine"]:
		return "a Talos machine config or patch"
	default:
		return ""
	}
}
