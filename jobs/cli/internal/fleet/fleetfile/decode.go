package fleetfile

import (
	"fmt"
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
	// manifests may be written as text or as YAML.
	manifests = []string{"body", "after_node_hook"}
	// verbatim fields keep the spaces around them.
	verbatim = []string{"body", "after_node_hook", "description", "expression"}

	curlyQuoted = regexp.MustCompile(`^[“”„‘’].*[“”‘’]$`)
)

// fieldsOf lists the fields of an entry that stand in the file.
func fieldsOf(entry reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(entry), func(field reflect.StructField) bool { return keyOf(field) == "" })
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")

	return key
}

// decode fills target from node. The YAML library's own decoder would lose the lines and
// the place of each error, and knows nothing of keys that are nearly right.
func (r *reader) decode(node *yaml.Node, target reflect.Value, at Place) {
	node = resolved(node)
	if !strings.HasPrefix(node.ShortTag(), "!!") || node.ShortTag() == "!!binary" {
		r.fail(at, "YAML tags are not read: quote a value that begins with !")
	}

	switch target.Kind() {
	case reflect.Pointer:
		value := reflect.New(target.Type().Elem())
		if r.decode(node, value.Elem(), at); !r.faulty[at.path] {
			target.Set(value)
		}
	case reflect.Struct:
		r.decodeEntry(node, target, at)
	case reflect.Slice:
		r.decodeList(node, target, at)
	default:
		r.decodeScalar(node, target, at)
	}
}

func (r *reader) decodeEntry(node *yaml.Node, entry reflect.Value, at Place) {
	if place := entry.FieldByName("Place"); place.IsValid() {
		place.Set(reflect.ValueOf(at))
	}
	if ref, isRef := entry.Addr().Interface().(*Ref); isRef && node.Kind == yaml.ScalarNode {
		*ref = refOf(strings.TrimSpace(node.Value))

		return
	}

	fields := fieldsOf(entry.Type())
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = keyOf(field)
	}
	if node.Kind != yaml.MappingNode {
		r.fail(at, "must be a mapping with keys such as %s, not %s", keys[0], shapeOf(node))

		return
	}

	for pair := range slices.Chunk(r.pairs(node, at), 2) {
		key, value := pair[0].Value, resolved(pair[1])
		index := slices.Index(keys, key)
		if index < 0 {
			r.unknownKey(pair[0], keys, at)

			continue
		}

		here, target := at.at(key), entry.FieldByIndex(fields[index].Index)
		at.source.lines[here.path] = pair[0].Line
		if slices.Contains(manifests, key) && value.Kind != yaml.ScalarNode {
			value = r.asText(value, here)
		}
		if !isNull(value) {
			r.decode(value, target, here)
		}
	}
}

// refOf tells by its shape what a lone word is. A serial has no shape.
func refOf(word string) Ref {
	if _, err := netip.ParseAddr(word); err == nil {
		return Ref{Address: word}
	}
	if uuid.Validate(word) == nil {
		return Ref{UUID: word}
	}

	return Ref{Hostname: word}
}

func (r *reader) decodeList(node *yaml.Node, list reflect.Value, at Place) {
	if node.Kind != yaml.SequenceNode {
		r.fail(at, `must be a list, with "- " before each entry, not %s`, shapeOf(node))

		return
	}

	list.Set(reflect.MakeSlice(list.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		here := at.item(i)
		at.source.lines[here.path] = item.Line
		if isNull(resolved(item)) {
			r.fail(here, "the entry is empty")
		}
		r.decode(item, list.Index(i), here)
	}
}

// decodeScalar goes by what is written, never by the type that YAML would guess: 1.10 and 007 are not numbers.
func (r *reader) decodeScalar(node *yaml.Node, target reflect.Value, at Place) {
	whole := node.Value
	if node.Style == 0 {
		// A pasted name must not pass for another name that looks the same.
		whole = strings.ReplaceAll(whole, "\u00a0", " ")
	}
	text := strings.TrimSpace(whole)

	switch {
	case node.Kind != yaml.ScalarNode:
		r.fail(at, "must be a single value, not %s", shapeOf(node))
	case target.Kind() == reflect.Bool:
		word := strings.ToLower(text)
		yes := slices.Contains([]string{"true", "yes", "on"}, word)
		if !yes && !slices.Contains([]string{"false", "no", "off"}, word) {
			r.fail(at, "must be true or false, not %.60q", text)
		}
		target.SetBool(yes)
	case target.Kind() == reflect.Int:
		number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32)
		if err != nil {
			r.fail(at, "must be a whole number, not %.60q", text)
		}
		target.SetInt(number)
	case node.Style == 0 && curlyQuoted.MatchString(text):
		r.fail(at, `has curly quotes, which YAML takes as part of the value: use straight ones (")`)
	case slices.Contains(verbatim, at.path[strings.LastIndexByte(at.path, '.')+1:]):
		target.SetString(whole)
	default:
		target.SetString(text)
	}
}

// pairs returns a mapping's keys and values in turn, with those of its merge keys last.
func (r *reader) pairs(mapping *yaml.Node, at Place) []*yaml.Node {
	var pairs, merged []*yaml.Node
	lines := map[string]int{}

	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := resolved(pair[0]), resolved(pair[1])
		switch first := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.failAt(key, at, "a key must be a word, not "+shapeOf(key)+": is a template's {{ }} not filled in?")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case first > 0:
			r.failAt(key, at.at(shown(key.Value)), fmt.Sprintf("is given twice, first on line %d", first))
		default:
			lines[key.Value] = key.Line
			pairs = append(pairs, key, value)
		}
	}

	for _, other := range merged {
		if other = resolved(other); other.Kind != yaml.MappingNode {
			r.failAt(mapping, at.at("<<"), "merges only mappings, not "+shapeOf(other))

			continue
		}
		for pair := range slices.Chunk(r.pairs(other, at), 2) {
			if lines[pair[0].Value] == 0 {
				lines[pair[0].Value] = pair[0].Line
				pairs = append(pairs, pair...)
			}
		}
	}

	return pairs
}

// failAt reports a node that fills no field.
func (r *reader) failAt(node *yaml.Node, at Place, message string) {
	if len(r.problems) <= maxErrors {
		r.problems = append(r.problems, &Error{File: at.source.name, Line: node.Line, Field: at.path, Message: message})
	}
}

// asText turns a manifest that is written as YAML into the text that the server stores.
func (r *reader) asText(manifest *yaml.Node, at Place) *yaml.Node {
	text, err := encode(r.standalone(manifest, at))
	if err != nil {
		r.fail(at, "cannot be turned into text: write it after a |")
	}

	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(text), Style: yaml.LiteralStyle}
}

// standalone copies node without aliases, comments and layout, so that tidying the file changes no patch.
func (r *reader) standalone(node *yaml.Node, at Place) *yaml.Node {
	node = resolved(node)
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!str" {
		return textNode(node.Value)
	}

	out, children := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value}, node.Content
	if node.Kind == yaml.MappingNode {
		children = r.pairs(node, at)
	}
	for _, child := range children {
		out.Content = append(out.Content, r.standalone(child, at))
	}

	return out
}

func shapeOf(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}
