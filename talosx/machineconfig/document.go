// Package machineconfig generates, patches, compares and validates Talos machine
// configs. It works on YAML, so that what a newer Talos wrote is never lost. It
// dials nothing and reads no file, and none of its errors quotes a config.
package machineconfig

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"talos-manager/kubex/yamlguard"
)

// mainKind stands for the document that has no kind, with machine and cluster in it.
const mainKind = "v1alpha1"

// document is one YAML document of a config or a patch.
type document struct {
	root *yaml.Node
	// source is written back for as long as root still has the meaning it was read with.
	source, meaning string
}

type documents []*document

var (
	quotedText = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|'[^'\n]*'|`[^`]*`")
	lineNumber = regexp.MustCompile(`line \d+`)
)

func newDocument(kind string) *document {
	return &document{root: mapping("apiVersion", "v1alpha1", "kind", kind)}
}

func (d *document) kind() string {
	if kind := text(d.root, "kind"); kind != "" {
		return kind
	}

	return mainKind
}

func (d *document) name() string { return text(d.root, "name") }

func (d *document) id() string { return d.kind() + "/" + d.name() }

func (docs documents) find(kind, name string) *document {
	for _, doc := range docs {
		if doc.kind() == kind && doc.name() == name {
			return doc
		}
	}

	return nil
}

// main is nil if there is no v1alpha1 document.
func (docs documents) main() *yaml.Node {
	if doc := docs.find(mainKind, ""); doc != nil {
		return doc.root
	}

	return nil
}

func (docs *documents) drop(unwanted func(*document) bool) {
	*docs = slices.DeleteFunc(*docs, unwanted)
}

func (docs documents) bytes() ([]byte, error) {
	var out bytes.Buffer

	for i, doc := range docs {
		source := doc.source

		if source == "" || meaning(doc.root) != doc.meaning {
			encoded, err := encode(doc.root)
			if err != nil {
				return nil, err
			}

			source = string(encoded)
		}

		if i > 0 && !bytes.HasSuffix(out.Bytes(), []byte("\n")) {
			out.WriteByte('\n')
		}

		if i > 0 && len(documentStarts(source)) == 0 {
			out.WriteString("---\n")
		}

		out.WriteString(source)
	}

	return out.Bytes(), nil
}

func encode(node *yaml.Node) ([]byte, error) {
	var out bytes.Buffer

	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)

	if errors.Join(encoder.Encode(node), encoder.Close()) != nil {
		return nil, errors.New("a value cannot be written as YAML")
	}

	return out.Bytes(), nil
}

// parseConfig reads a whole machine config.
func parseConfig(config []byte) (documents, error) {
	docs, err := parse(string(config))
	if err != nil {
		return nil, fmt.Errorf("the machine config: %w", err)
	}

	if docs.main() == nil {
		return nil, errors.New("the machine config has no v1alpha1 document, the one with machine and cluster")
	}

	return docs, nil
}

// parse reads every document that is not empty.
func parse(source string) (documents, error) {
	guard, err := configLimits.Open(source)
	if err != nil {
		return nil, err
	}

	return parseWithin(guard, source)
}

func parseWithin(guard *yamlguard.Guard, source string) (documents, error) {
	var (
		docs  documents
		start int
	)

	// A patch sent to the API has not passed through textfile, and its mark must not be written back.
	source = strings.TrimPrefix(source, "\ufeff")
	marks := documentStarts(source)
	line := 1

	// The sources lie between the marks, and a document's first line tells which is its own.
	sourceAt := func(wanted int) string {
		for ; len(marks) > 0; marks = marks[1:] {
			next := line + strings.Count(source[start:marks[0]], "\n")
			if next > wanted {
				return source[start:marks[0]]
			}

			start, line = marks[0], next
		}

		return source[start:]
	}

	for parsed, err := range guard.Documents(source) {
		if errors.Is(err, yamlguard.ErrLimit) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("not valid YAML: %s", quotedText.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "…"))
		}

		root, err := editableRoot(parsed)
		if err != nil {
			return nil, err
		}

		if len(root.Content) > 0 {
			docs = append(docs, &document{root: root, source: sourceAt(root.Line), meaning: meaning(root)})
		}
	}

	return docs, nil
}

// documentStarts gives the offsets of the lines that begin with ---.
func documentStarts(source string) (offsets []int) {
	offset := 0

	for line := range strings.Lines(source) {
		if rest, marked := strings.CutPrefix(line, "---"); marked && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n")) {
			offsets = append(offsets, offset)
		}

		offset += len(line)
	}

	return offsets
}

// editableRoot checks that a document is a mapping, and returns a copy without aliases or merge keys.
func editableRoot(root *yaml.Node) (*yaml.Node, error) {
	if key := yamlguard.RepeatedKey(root); key != nil {
		return nil, fmt.Errorf("not valid YAML: line %d: a key is repeated", key.Line)
	}

	if err := root.Decode(new(any)); err != nil {
		return nil, fmt.Errorf("not valid YAML: %s: a key, tag or alias is unusable", firstLine(err, root))
	}

	yamlguard.Resolve(root)

	switch {
	case isNull(root) || root.Kind == yaml.MappingNode:
		return clone(root), nil
	case root.Kind == yaml.SequenceNode && (len(root.Content) == 0 || get(root.Content[0], "op") != nil):
		return nil, errors.New("this is a JSON6902 patch, which Talos cannot apply to a config of several documents: " +
			"write the fields to set as YAML, and `$patch: delete` for those to remove")
	default:
		return nil, fmt.Errorf("line %d: expected fields, such as machine, cluster or kind", root.Line)
	}
}

func firstLine(err error, node *yaml.Node) string {
	if line := lineNumber.FindString(quotedText.ReplaceAllString(err.Error(), "")); line != "" {
		return line
	}

	return fmt.Sprintf("the document at line %d", node.Line)
}
