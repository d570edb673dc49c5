package machineconfig

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// textMaps hold values that Talos reads as text, however they are written.
var textMaps = []string{"sysctls", "sysfs", "nodeLabels", "nodeAnnotations", "nodeTaints", "extraArgs", "env", "variables"}

func scalar(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}

	// Block style cannot hold every indentation, and older parsers read these words as booleans.
	if strings.ContainsAny(value, "\n\r\t") || value == "off" || value == "on" {
		node.Style = yaml.DoubleQuotedStyle
	}

	return node
}

func yes() *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: "true"} }

// mapping takes keys and their values in turn.
func mapping(pairs ...string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}

	for _, word := range pairs {
		node.Content = append(node.Content, scalar(word))
	}

	return node
}

func isNull(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func fields(node *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}

		for pair := range slices.Chunk(slices.Clone(node.Content), 2) {
			if !yield(pair[0].Value, pair[1]) {
				return
			}
		}
	}
}

func field(node *yaml.Node, name string) *yaml.Node {
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return node.Content[i+1]
		}
	}

	return nil
}

func setField(node *yaml.Node, name string, value *yaml.Node) {
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			node.Content[i+1] = value

			return
		}
	}

	node.Content = append(node.Content, scalar(name), value)
}

func removeField(node *yaml.Node, name string) {
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			node.Content = slices.Delete(node.Content, i, i+2)
		}
	}
}

// get follows a dotted path, and returns nil where it ends early.
func get(node *yaml.Node, path string) *yaml.Node {
	for name := range strings.SplitSeq(path, ".") {
		node = field(node, name)
	}

	return node
}

func text(node *yaml.Node, path string) string {
	if node = get(node, path); isNull(node) {
		return ""
	}

	return node.Value
}

func items(node *yaml.Node, path string) []*yaml.Node {
	if node = get(node, path); node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}

	return node.Content
}

func set(node *yaml.Node, path string, value *yaml.Node) {
	if name, rest, nested := strings.Cut(path, "."); nested {
		if child := field(node, name); child == nil || child.Kind != yaml.MappingNode {
			setField(node, name, mapping())
		}

		set(field(node, name), rest, value)
	} else {
		setField(node, name, value)
	}
}

// remove deletes each path, and the mappings on the way that are then empty.
func remove(node *yaml.Node, paths ...string) {
	for _, path := range paths {
		name, rest, nested := strings.Cut(path, ".")
		child := field(node, name)

		if nested && child != nil {
			remove(child, rest)
		}

		if child != nil && (!nested || len(child.Content) == 0) {
			removeField(node, name)
		}
	}
}

// removeItems deletes items of the list at path, and the list if none is left.
func removeItems(node *yaml.Node, path string, unwanted func(*yaml.Node) bool) {
	if kept := slices.DeleteFunc(items(node, path), unwanted); len(kept) > 0 {
		get(node, path).Content = kept
	} else {
		remove(node, path)
	}
}

// values yields every scalar below node with the keys that lead to it.
func values(node *yaml.Node) iter.Seq2[[]string, *yaml.Node] {
	return func(yield func([]string, *yaml.Node) bool) { walk(node, nil, yield) }
}

func walk(node *yaml.Node, path []string, yield func([]string, *yaml.Node) bool) bool {
	if node == nil {
		return true
	}

	switch node.Kind {
	case yaml.MappingNode:
		for key, value := range fields(node) {
			if !walk(value, append(slices.Clip(path), key), yield) {
				return false
			}
		}
	case yaml.SequenceNode:
		return !slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return !walk(item, path, yield) })
	default:
		return yield(path, node)
	}

	return true
}

// clone copies node, so that editing one place never changes another.
func clone(node *yaml.Node) *yaml.Node {
	out := *node
	out.Anchor, out.Content = "", nil
	out.Style &^= yaml.FlowStyle

	// The encoder does not write folded or indented blocks back faithfully.
	if out.Style&yaml.FoldedStyle != 0 || out.Style&yaml.LiteralStyle != 0 && strings.TrimLeft(out.Value, " \t\n") != out.Value {
		out.Style = yaml.DoubleQuotedStyle
	}

	for _, child := range node.Content {
		out.Content = append(out.Content, clone(child))
	}

	for key, value := range fields(&out) {
		if value.Kind == yaml.MappingNode && slices.Contains(textMaps, key) {
			makeText(value)
		}
	}

	return &out
}

func makeText(entries *yaml.Node) {
	for pair := range slices.Chunk(entries.Content, 2) {
		if value := pair[1]; isNull(value) {
			pair[1] = scalar("")
		} else if value.Kind == yaml.ScalarNode && value.Tag != "!!str" && value.Tag != "!!binary" {
			pair[1] = scalar(value.Value)
		}
	}
}

// canonical copies node without comments or styles, and with its keys in order.
func canonical(node *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: node.Kind, Tag: node.ShortTag(), Value: node.Value}

	if node.Kind == yaml.MappingNode {
		pairs := slices.SortedFunc(slices.Chunk(node.Content, 2), func(a, b []*yaml.Node) int {
			return strings.Compare(sortKey(a[0].Value), sortKey(b[0].Value))
		})

		for _, pair := range pairs {
			out.Content = append(out.Content, scalar(pair[0].Value), canonical(pair[1]))
		}

		return out
	}

	for _, item := range node.Content {
		out.Content = append(out.Content, canonical(item))
	}

	var value any

	if isNull(node) {
		out.Value = "null"
	} else if (out.Tag == "!!int" || out.Tag == "!!bool") && node.Decode(&value) == nil {
		out.Value = fmt.Sprint(value)
	}

	return out
}

// sortKey puts first the fields that say what a mapping is.
func sortKey(key string) string {
	if key == "apiVersion" || key == "kind" || key == "name" {
		return " " + key
	}

	return key
}

// meaning is equal for nodes that differ only in how they are written.
func meaning(node *yaml.Node) string {
	var (
		out   strings.Builder
		write func(*yaml.Node)
	)

	write = func(node *yaml.Node) {
		fmt.Fprintf(&out, "%s %q %d\n", node.Tag, node.Value, len(node.Content))

		for _, child := range node.Content {
			write(child)
		}
	}

	if node != nil {
		write(canonical(node))
	}

	return out.String()
}
