package yamlguard

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Resolve replaces the aliases and merge keys in a document from Guard.Documents with what they stand for.
// The library does that only while it decodes into Go values, which loses lines and the order of keys.
//
// An alias keeps its line and shares its children with the anchor, so copy a subtree before editing it.
// Repeated keys, and a merge key whose value is not a mapping, stay for the caller to report.
func Resolve(node *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		line := node.Line
		*node = *node.Alias // An anchor comes before its aliases, so it is resolved already.
		node.Line = line

		return
	}
	for _, child := range node.Content {
		Resolve(child)
	}
	if node.Kind == yaml.MappingNode {
		node.Content = merged(node.Content)
	}
}

// merged returns a mapping's own keys and values, followed by those that its merge keys add.
func merged(content []*yaml.Node) (pairs []*yaml.Node) {
	var sources []*yaml.Node
	taken := map[string]bool{}
	for pair := range slices.Chunk(content, 2) {
		mappings := pair[1:]
		if pair[1].Kind == yaml.SequenceNode {
			mappings = pair[1].Content
		}
		if pair[0].Tag == "!!merge" && !slices.ContainsFunc(mappings, func(node *yaml.Node) bool { return node.Kind != yaml.MappingNode }) {
			sources = append(sources, mappings...)
		} else {
			pairs, taken[pair[0].Value] = append(pairs, pair...), true
		}
	}

	for _, source := range sources {
		added := map[string]bool{}
		for pair := range slices.Chunk(source.Content, 2) {
			if !taken[pair[0].Value] {
				pairs, added[pair[0].Value] = append(pairs, pair...), true
			}
		}
		maps.Copy(taken, added)
	}

	return pairs
}
