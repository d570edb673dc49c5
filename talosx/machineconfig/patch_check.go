package machineconfig

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"talos-manager/kubex/yamlguard"
)

// invisibles come with text that is copied from a web page or a chat. YAML takes them for letters.
const invisibles = "\u00a0\u2007\u202f\u200b\ufeff"

var tabIndent = regexp.MustCompile(`^[ -]*\t`)

// CheckPatch reports what is wrong with a strategic merge patch, which may hold `${secret:NAME}`.
func CheckPatch(body string) error {
	docs, err := parseSealed(body)
	if err != nil {
		return err
	}

	// What a secret holds is not known yet, and null suits every field.
	for _, doc := range docs {
		for path, value := range values(doc.root) {
			if sealedSecret.MatchString(value.Value) && !slices.Equal(path, []string{"name"}) {
				*value = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
			}
		}
	}

	return checkPatch(docs)
}

// parsePatch is parse for what a person wrote, and names the slip behind a syntax error.
func parsePatch(guard *yamlguard.Guard, body string) (documents, error) {
	docs, err := parseWithin(guard, body)
	if err == nil || errors.Is(err, yamlguard.ErrLimit) {
		return docs, err
	}

	body = strings.TrimPrefix(body, "\ufeff")

	if line := lineBeginning(body, "```", " ```", "~~~", " ~~~"); line > 0 {
		return nil, fmt.Errorf("line %d: remove the Markdown fence around the patch", line)
	}

	if line := lineBeginning(body, "<<<<<<< "); line > 0 {
		return nil, fmt.Errorf("line %d: a Git merge conflict is not resolved", line)
	}

	if at := invisibleSpace(body); at >= 0 {
		return nil, invisibleError(strings.Count(body[:at], "\n")+1, body[at:])
	}

	// A tab within a file's text is fine, so only the lines at the error count. The parser may name the one before.
	line, _ := strconv.Atoi(strings.TrimPrefix(lineNumber.FindString(err.Error()), "line "))

	for i, text := range strings.Split(body, "\n") {
		if (i+1 == line || i == line) && tabIndent.MatchString(text) {
			return nil, fmt.Errorf("line %d is indented with a tab: YAML takes only spaces", i+1)
		}
	}

	return nil, err
}

// lineBeginning gives the number of the first line with one of the prefixes, or 0.
func lineBeginning(text string, prefixes ...string) int {
	number := 0

	for line := range strings.Lines(text) {
		number++

		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) {
			return number
		}
	}

	return 0
}

// invisibleSpace gives the offset of the first of invisibles that indents a line or follows a colon, or -1.
// A regular expression would take most of a second over a large manifest.
func invisibleSpace(text string) int {
	for at, character := range text {
		if character < utf8.RuneSelf || !strings.ContainsRune(invisibles, character) {
			continue
		}

		indented := strings.TrimRight(text[:at], " -")
		if indented == "" || strings.HasSuffix(indented, "\n") || strings.HasSuffix(strings.TrimRight(text[:at], " "), ":") {
			return at
		}
	}

	return -1
}

// invisibleError is about the character that text begins with.
func invisibleError(line int, text string) error {
	character, _ := utf8.DecodeRuneInString(text)

	name := "a no-break space"
	if character == '\u200b' || character == '\ufeff' {
		name = "a zero-width space"
	}

	return fmt.Errorf("line %d has %s (%U), as text from a web page does: write ordinary spaces", line, name, character)
}

func checkPatch(docs documents) error {
	for _, doc := range docs {
		if field(doc.root, "sops") != nil {
			return errors.New("the patch is encrypted with SOPS: decrypt it, and write ${secret:NAME} for its secrets")
		}

		if err := checkInvisibles(doc.root); err != nil {
			return err
		}

		if err := checkDirectives(doc.root, false); err != nil {
			return err
		}

		if err := checkExpressions(doc); err != nil {
			return err
		}

		if doc.kind() == mainKind && isDeletion(doc.root) {
			return errors.New("`$patch: delete` cannot remove the whole v1alpha1 document")
		}

		if _, err := load(withoutDeletions(clone(doc.root))); err != nil {
			return explainUnknown(err)
		}
	}

	return nil
}

// checkInvisibles finds those that leave the YAML valid, and silently become part of a name or a value.
func checkInvisibles(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		if at := invisibleSpace(node.Value); at >= 0 {
			return invisibleError(node.Line, node.Value[at:])
		}

		if trimmed := strings.TrimRight(node.Value, invisibles); trimmed != node.Value {
			return invisibleError(node.Line, node.Value[len(trimmed):])
		}
	}

	for _, child := range node.Content {
		if err := checkInvisibles(child); err != nil {
			return err
		}
	}

	return nil
}

func checkDirectives(node *yaml.Node, listed bool) error {
	switch escaped := field(node, "$"+directive); {
	case escaped != nil:
		return fmt.Errorf("line %d: `$$patch` is how talhelper escapes a dollar sign: write `$patch: delete`", escaped.Line)
	case field(node, directive) != nil && !isDeletion(node):
		return fmt.Errorf("line %d: `$patch` can only be `delete`", node.Line)
	case listed && isDeletion(node) && len(node.Content) == 2:
		return fmt.Errorf("line %d: `$patch: delete` in a list needs a field that says which item", node.Line)
	}

	for _, child := range node.Content {
		if err := checkDirectives(child, node.Kind == yaml.SequenceNode); err != nil {
			return err
		}
	}

	return nil
}

// withoutDeletions keeps the names of deleted fields, so that a misspelt one is noticed.
func withoutDeletions(node *yaml.Node) *yaml.Node {
	removeField(node, directive)

	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && isDeletion(child) {
			node.Content[i] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
		} else {
			withoutDeletions(child)
		}
	}

	return node
}
