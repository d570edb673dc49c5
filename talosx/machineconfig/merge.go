package machineconfig

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const directive = "$patch"

// replaced are the places that a patch sets as a whole, as Talos does.
var replaced = []string{
	"v1alpha1.cluster.network.podSubnets",
	"v1alpha1.cluster.network.serviceSubnets",
	"v1alpha1.cluster.apiServer.auditPolicy",
	"NetworkRuleConfig.ingress",
	"NetworkRuleConfig.portSelector.ports",
}

func isDeletion(node *yaml.Node) bool { return text(node, directive) == "delete" }

func holdsDeletion(node *yaml.Node) bool {
	return isDeletion(node) || slices.ContainsFunc(node.Content, holdsDeletion)
}

// merge returns current, which may be nil, with patch laid over it. A nil result means that nothing is there.
func merge(current, patch *yaml.Node, path string) *yaml.Node {
	switch {
	case isNull(patch):
		return current
	case isDeletion(patch):
		return nil
	case patch.Kind == yaml.ScalarNode:
		return clone(patch)
	}

	fresh := current == nil || current.Kind != patch.Kind || replaces(patch, path)
	result := current

	if fresh {
		result = &yaml.Node{Kind: patch.Kind, Tag: patch.Tag}
	}

	if patch.Kind == yaml.MappingNode {
		mergeFields(result, patch, path, fresh)
	} else {
		mergeItems(result, patch, path)
	}

	// Deleting what is gone must not leave its parents behind.
	if fresh && len(result.Content) == 0 && len(patch.Content) > 0 {
		return current
	}

	return result
}

func replaces(patch *yaml.Node, path string) bool {
	whole := slices.Contains(replaced, path) || patch.Kind == yaml.SequenceNode && strings.Contains(path, ".extraArgs.")

	// An empty list is a value, and an empty mapping is none.
	return whole && !holdsDeletion(patch) && (patch.Kind == yaml.SequenceNode || len(patch.Content) > 0)
}

// mergeFields copies a fresh mapping as it is written, since its empty values have nothing to erase.
func mergeFields(into, patch *yaml.Node, path string, fresh bool) {
	for key, value := range fields(patch) {
		current := field(into, key)
		if !fresh && isIgnored(current, value, path+"."+key) {
			continue
		}

		if merged := merge(current, value, path+"."+key); merged != nil {
			setField(into, key, merged)
		} else {
			removeField(into, key)
		}
	}
}
