// Package yamlguard bounds the time and memory that reading untrusted YAML takes.
// The YAML library's own guard counts nodes and not bytes, and acts only after parsing.
// Errors about a limit name a line, and never quote the text. The server, commands and runners all use it.
package yamlguard

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// ErrLimit is in the chain of every error about a limit.
var ErrLimit = errors.New("past a limit")

// Limits are the most that one text may have, over all its documents.
type Limits struct {
	// Bytes is the size of the text, and Expanded its size with the aliases written out.
	Bytes, Expanded int
	// Marks counts the punctuation that can begin a value, wherever it stands. It bounds the parser's work.
	Marks int
	// Values counts keys, scalars, lists and mappings, with the aliases written out.
	Values int
	// Entries is the length of one list or mapping.
	Entries          int
	Depth, Documents int
}

// Guard holds the documents of one text to its limits.
type Guard struct {
	limits                      Limits
	expanded, values, documents int
}

// Open checks what can be known of text without parsing it. Read the text with the Guard's Documents.
func (l Limits) Open(text string) (*Guard, error) {
	switch {
	case len(text) > l.Bytes:
		return nil, exceeded("it is over the limit of %s", size(l.Bytes))
	case !utf8.ValidString(text): // the parser would take UTF-16, whose marks are not counted
		return nil, exceeded("it is not UTF-8 text")
	case hasTagDirective(text):
		return nil, exceeded("it has a %%TAG directive, which is not supported")
	case countMarks(text) > l.Marks:
		return nil, exceeded("it has more than %s of the marks , : ? [ { and -, counting those within text", number(l.Marks))
	default:
		return &Guard{limits: l}, nil
	}
}

// hasTagDirective finds the one thing that the parser itself expands: it copies the prefix into each tag.
func hasTagDirective(text string) bool {
	for _, lineBreak := range []string{"\n", "\r", "\u0085", "\u2028", "\u2029", "\ufeff"} {
		if strings.Contains(text, lineBreak+"%TAG") {
			return true
		}
	}

	return strings.HasPrefix(text, "%TAG")
}

// countMarks gives at least half the number of nodes that parsing text makes.
func countMarks(text string) (marks int) {
	for i := range len(text) {
		switch text[i] {
		case ',', ':', '?', '[', '{':
			marks++
		case '-':
			// Only before a space or a line break, some of which are not ASCII.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf {
				marks++
			}
		}
	}

	return marks
}

// Documents parses text and yields the root of each document that is not empty. It stops after
// the first error, which is either about a limit or the parser's own. The parser's may quote the text.
func (g *Guard) Documents(text string) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
			// Decoding into a Node expands no alias.
			var document yaml.Node
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				return
			} else if err == nil {
				err = g.admit(&document)
			}
			if err != nil {
				yield(nil, err)

				return
			}
			if root := document.Content[0]; (root.Kind != yaml.ScalarNode || root.ShortTag() != "!!null") && !yield(root, nil) {
				return
			}
		}
	}
}

// admit walks a document as if its aliases were written out. An alias that contains itself is too deep.
func (g *Guard) admit(document *yaml.Node) error {
	if g.documents++; g.documents > g.limits.Documents {
		return exceeded("it has more than %s documents", number(g.limits.Documents))
	}
	_, err := g.walk(document.Content[0], 0)

	return err
}

// walk returns how many fields node would give a mapping that merges it.
func (g *Guard) walk(node *yaml.Node, depth int) (fields int, err error) {
	node = unaliased(node)
	g.values++
	for _, text := range []string{node.Value, node.Tag, node.HeadComment, node.LineComment, node.FootComment} {
		g.expanded += len(text) + strings.Count(text, "\n")*2*depth // each line is written indented
	}
	switch {
	case depth > g.limits.Depth:
		return 0, exceeded("line %d is nested more than %d deep", node.Line, g.limits.Depth)
	case g.expanded > g.limits.Expanded:
		return 0, exceeded("it is over %s once its aliases are written out", size(g.limits.Expanded))
	case g.values > g.limits.Values:
		return 0, exceeded("it has more than %s keys and values once its aliases are written out", number(g.limits.Values))
	}

	for i, child := range node.Content {
		merged, err := g.walk(child, depth+1)
		switch {
		case err != nil:
			return 0, err
		case node.Kind != yaml.MappingNode, i%2 == 1 && unaliased(node.Content[i-1]).Tag == "!!merge":
			fields += merged
		case i%2 == 1:
			fields++
		}
	}
	if node.Kind == yaml.MappingNode && fields > g.limits.Entries || node.Kind == yaml.SequenceNode && len(node.Content) > g.limits.Entries {
		return 0, exceeded("the list or mapping at line %d has more than %s entries", node.Line, number(g.limits.Entries))
	}

	return fields, nil
}

// RepeatedKey returns the first key that its mapping already has, or nil. Ask before decoding
// a document from Documents: the library makes a message for every pair of equal keys.
func RepeatedKey(node *yaml.Node) *yaml.Node {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if seen[unaliased(child).Value] {
				return child
			}
			seen[unaliased(child).Value] = true
		}
		if key := RepeatedKey(child); key != nil {
			return key
		}
	}

	return nil
}

func unaliased(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

type limitError string

func (e limitError) Error() string { return string(e) }
func (limitError) Unwrap() error   { return ErrLimit }

func exceeded(format string, args ...any) error { return limitError(fmt.Sprintf(format, args...)) }

func size(bytes int) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}

	return number(bytes) + " bytes"
}

func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}

	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}
