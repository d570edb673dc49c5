package fleetfile

import (
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"go.yaml.in/yaml/v3"
)

var (
	// manifestKeys have values that may be written as text or as YAML.
	manifestKeys = []string{"body", "after_node_hook"}
	// untrimmedKeys have values that keep the spaces around them.
	untrimmedKeys = []string{"body", "after_node_hook", "description", "expression"}

	booleans    = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}
	curlyQuoted = regexp.MustCompile(`^[“”„‘’].*[“”‘’]$`)
)

// decoder fills a File from a YAML tree that has no aliases left, and records the line of each field.
//
// Node.Decode cannot do this. Its errors name a Go type instead of the field, it refuses "50000" and "true"
// in quotes, and without any error it reads port 050000 as octal, drops empty entries and ignores tags such as !env.
type decoder struct {
	*errorList
	readPatch func(path string) (string, error)
	// patchBytes is the size of all patches so far.
	patchBytes int
}

// fieldsOf lists the fields of an entry that have a key in the file.
func fieldsOf(entry reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(entry), func(field reflect.StructField) bool { return keyOf(field) == "" })
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")

	return key
}

func (d *decoder) decode(node *yaml.Node, target reflect.Value, at Place) {
	if !strings.HasPrefix(node.ShortTag(), "!!") || node.ShortTag() == "!!binary" {
		d.fail(at, "YAML tags are not read: quote a value that begins with !")
	}

	switch kind := target.Kind(); {
	case kind == reflect.Pointer:
		value := reflect.New(target.Type().Elem())
		if d.decode(node, value.Elem(), at); !d.failed[at.path] {
			target.Set(value)
		}
	case target.Type() == reflect.TypeFor[Ref]() && node.Kind == yaml.ScalarNode:
		target.Set(reflect.ValueOf(parseRef(strings.TrimSpace(node.Value))))
	case kind == reflect.Struct:
		d.decodeEntry(node, target, at)
	case kind == reflect.Slice:
		d.decodeList(node, target, at)
	default:
		d.decodeScalar(node, target, at)
	}
}

// parseRef reads a reference that is a single value. A serial has no form of its own, so it cannot be given this way.
func parseRef(value string) Ref {
	if _, err := netip.ParseAddr(value); err == nil {
		return Ref{Address: value}
	}
	if uuid.Validate(value) == nil {
		return Ref{UUID: value}
	}

	return Ref{Hostname: value}
}

func (d *decoder) decodeEntry(node *yaml.Node, entry reflect.Value, at Place) {
	fields := fieldsOf(entry.Type())
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = keyOf(field)
	}
	if node.Kind != yaml.MappingNode {
		d.fail(at, "must be a mapping with keys such as %s, not %s", keys[0], kindNames[node.Kind])

		return
	}

	for pair := range slices.Chunk(d.validPairs(node, at), 2) {
		key, value := pair[0], pair[1]
		index := slices.Index(keys, key.Value)
		if index < 0 {
			d.unknownKey(key, keys, at)

			continue
		}

		here := at.at(key.Value)
		at.source.lines[here.path] = key.Line
		if slices.Contains(manifestKeys, key.Value) && value.Kind != yaml.ScalarNode {
			value = d.manifestAsText(value, here)
		}
		if !isNull(value) {
			d.decode(value, entry.FieldByIndex(fields[index].Index), here)
		}
	}
	if patch, isPatch := reflect.TypeAssert[*Patch](entry.Addr()); isPatch {
		d.loadBody(patch, at)
	}
}

func (d *decoder) decodeList(node *yaml.Node, list reflect.Value, at Place) {
	if node.Kind != yaml.SequenceNode {
		d.fail(at, `must be a list, with "- " before each entry, not %s`, kindNames[node.Kind])

		return
	}

	list.Set(reflect.MakeSlice(list.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		here := at.item(i)
		at.source.lines[here.path] = item.Line
		if isNull(item) {
			d.fail(here, "the entry is empty")
		}
		d.decode(item, list.Index(i), here)
	}
}

// decodeScalar goes by the text as written, never by the type that YAML would guess: 1.10 and 007 are not numbers.
func (d *decoder) decodeScalar(node *yaml.Node, target reflect.Value, at Place) {
	untrimmed, unquoted := node.Value, node.Style == 0
	if unquoted {
		// A pasted name with a no-break space must match the name that it looks like.
		untrimmed = strings.ReplaceAll(untrimmed, "\u00a0", " ")
	}
	text := strings.TrimSpace(untrimmed)

	switch {
	case node.Kind != yaml.ScalarNode:
		d.fail(at, "must be a single value, not %s", kindNames[node.Kind])
	case target.Kind() == reflect.Bool:
		value, known := booleans[strings.ToLower(text)]
		if !known {
			d.fail(at, "must be true or false, not %.60q", text)
		}
		target.SetBool(value)
	case target.Kind() == reflect.Int:
		number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32)
		if err != nil {
			d.fail(at, "must be a whole number, not %.60q", text)
		}
		target.SetInt(number)
	case unquoted && curlyQuoted.MatchString(text):
		d.fail(at, `has curly quotes, which YAML takes as part of the value: use straight ones (")`)
	case slices.Contains(untrimmedKeys, at.path[strings.LastIndexByte(at.path, '.')+1:]):
		target.SetString(untrimmed)
	default:
		target.SetString(text)
	}
}

// validPairs returns a mapping's keys and values in turn. It reports and leaves out those that cannot be used.
func (d *decoder) validPairs(mapping *yaml.Node, at Place) (pairs []*yaml.Node) {
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key := pair[0]; {
		case key.Kind != yaml.ScalarNode:
			d.failOnLine(key.Line, at, "a key must be a word, not %s: is a template's {{ }} not filled in?", kindNames[key.Kind])
		case key.ShortTag() == "!!merge":
			d.failOnLine(key.Line, at.at("<<"), "must be a mapping or a list of mappings")
		case lines[key.Value] > 0:
			d.failOnLine(key.Line, at.at(printable(key.Value)), "is given twice, first on line %d", lines[key.Value])
		default:
			pairs, lines[key.Value] = append(pairs, pair...), key.Line
		}
	}

	return pairs
}

// manifestAsText turns a manifest that is written as YAML into the text that the server stores.
func (d *decoder) manifestAsText(manifest *yaml.Node, at Place) *yaml.Node {
	text, err := encode(d.withoutLayout(manifest, at))
	if err != nil {
		d.fail(at, "cannot be turned into text: write it after a |")
	}

	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(text), Style: yaml.LiteralStyle}
}

// withoutLayout copies node without anchors, comments and styles, so that reformatting the file changes no patch.
func (d *decoder) withoutLayout(node *yaml.Node, at Place) *yaml.Node {
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!str" {
		return textNode(node.Value)
	}

	out, children := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value}, node.Content
	if node.Kind == yaml.MappingNode {
		children = d.validPairs(node, at)
	}
	for _, child := range children {
		out.Content = append(out.Content, d.withoutLayout(child, at))
	}

	return out
}

// loadBody reads the file that a patch names, and bounds the size of all patches together.
func (d *decoder) loadBody(patch *Patch, at Place) {
	if patch.Path != "" && patch.Body != "" {
		d.fail(at.at("path"), "a patch has a body or a path, not both")
	} else if patch.Path != "" && d.patchBytes <= maxExpanded {
		var err error
		if patch.Body, err = d.readPatch(patch.Path); err != nil {
			d.fail(at.at("path"), "%s", err)
		}
	}
	if d.patchBytes += len(patch.Body); d.patchBytes > maxExpanded {
		d.fail(at.at(patch.bodyKey()), "the patches so far are over %d MiB in all", maxExpanded>>20)
	}
}

var kindNames = map[yaml.Kind]string{yaml.MappingNode: "a mapping", yaml.SequenceNode: "a list", yaml.ScalarNode: "a single value"}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
