// Package configplace finds where a value stands in a machine config, so that an error can name the field and leave out the value.
package configplace

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// mostPlaces keeps a common value from filling a message.
const mostPlaces = 3

// Index is the field names and values of a config. The zero value is empty.
type Index struct {
	names  []string
	values []entry
}

type entry struct{ place, value string }

// Name spells a place: machine.nodeLabels.rack, or LinkConfig.mtu in a document that has a kind.
func Name(kind string, path []string) string {
	return strings.TrimPrefix(kind+"."+strings.Join(path, "."), ".")
}

// Add takes in the mapping that is one document.
func (x *Index) Add(root *yaml.Node) {
	var kind string

	for i := 0; i+1 < len(root.Content); i += 2 {
		if root.Content[i].Value == "kind" {
			kind = root.Content[i+1].Value
		}
	}

	x.add(root, kind, nil)
}

func (x *Index) add(node *yaml.Node, kind string, path []string) {
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			x.names = append(x.names, pair[0].Value)
			x.add(pair[1], kind, append(slices.Clip(path), pair[0].Value))
		}
	case yaml.ScalarNode:
		x.values = append(x.values, entry{Name(kind, path), node.Value})
	default:
		for _, item := range node.Content {
			x.add(item, kind, path)
		}
	}
}

// IsName reports whether text is a field's name, or one half of a label's prefix/name. Names are never secret.
func (x *Index) IsName(text string) bool {
	return slices.ContainsFunc(x.names, func(name string) bool { return name == text || slices.Contains(strings.Split(name, "/"), text) })
}

// Holds reports whether text is all or part of a value.
func (x *Index) Holds(text string) bool {
	return text != "" && slices.ContainsFunc(x.values, func(e entry) bool { return strings.Contains(e.value, text) })
}

// Note is what to write after a masked value: its places in brackets, or "" if it has none.
func (x *Index) Note(text string) string {
	places := x.placesWhere(func(value string) bool { return value == text })
	if len(places) == 0 {
		// Talos quotes a taint's value and its effect separately.
		places = x.placesWhere(func(value string) bool { return slices.Contains(strings.Split(value, ":"), text) })
	}

	if text == "" || len(places) == 0 {
		return ""
	}

	return " (" + strings.Join(places[:min(len(places), mostPlaces)], ", ") + ")"
}

func (x *Index) placesWhere(matches func(value string) bool) (places []string) {
	for _, e := range x.values {
		if matches(e.value) && !slices.Contains(places, e.place) {
			places = append(places, e.place)
		}
	}

	return places
}
