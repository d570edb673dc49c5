package machineconfig

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// blameBudget bounds the search for a faulty field, in bytes decoded. A node costs as much as nodeWeight of them.
	blameBudget, nodeWeight = 3 << 20, 100
	// maxBlamedText is as much of a manifest or file as the search decodes. Base64 stays valid at this length.
	maxBlamedText = 16 << 10
)

// blame returns the path of the field that makes root fail. In a very large document it may end early.
func blame(root *yaml.Node, fails func(*yaml.Node) bool) []string {
	short := clone(root)
	for _, value := range values(short) {
		if len(value.Value) > maxBlamedText {
			value.Value = strings.ToValidUTF8(value.Value[:maxBlamedText], "")
		}
	}

	budget := blameBudget

	return faultyPath(short, func(part *yaml.Node) bool {
		budget -= weight(part)

		return budget >= 0 && fails(part)
	})
}

func weight(node *yaml.Node) int {
	sum := nodeWeight + len(node.Value) + len(node.Tag) + len(node.HeadComment) + len(node.LineComment) + len(node.FootComment)
	for _, child := range node.Content {
		sum += weight(child)
	}

	return sum
}

// faultyPath narrows node down to the first field that fails on its own.
func faultyPath(node *yaml.Node, fails func(*yaml.Node) bool) []string {
	failsWith := func(content []*yaml.Node) bool { return fails(&yaml.Node{Kind: node.Kind, Content: content}) }
	if len(node.Content) == 0 || failsWith(nil) {
		return nil
	}

	step := 1
	if node.Kind == yaml.MappingNode {
		step = 2
	}

	entry := faultyEntry(node.Content, step, failsWith)
	if entry == nil {
		return nil
	}

	key := entry[:step-1]
	below := faultyPath(entry[step-1], func(part *yaml.Node) bool { return failsWith(append(slices.Clone(key), part)) })

	if len(key) == 0 {
		return below
	}

	return append([]string{key[0].Value}, below...)
}

// faultyEntry halves content, which fails, until one entry of step nodes is left.
func faultyEntry(content []*yaml.Node, step int, fails func([]*yaml.Node) bool) []*yaml.Node {
	if len(content) == step {
		return content
	}

	middle := len(content) / step / 2 * step

	for _, half := range [][]*yaml.Node{content[:middle], content[middle:]} {
		if fails(half) {
			if entry := faultyEntry(half, step, fails); entry != nil {
				return entry
			}
		}
	}

	return nil
}
