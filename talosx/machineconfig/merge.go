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

// listKey says which fields tell a list's items apart. The first that an item has counts.
type listKey struct {
	suffix string
	fields []string
	// merged items take a patch's fields one by one. The others are replaced.
	merged bool
}

// listKeys has more lists than Talos keys, so that an edited patch updates its item and adds no rival.
var listKeys = []listKey{
	{".machine.network.interfaces", []string{"interface", "deviceSelector"}, true},
	{".interfaces.vlans", []string{"vlanId"}, true},
	{".apiServer.admissionControl", []string{"name"}, true},
	{"ExtensionServiceConfig.configFiles", []string{"mountPath"}, true},
	{"ImageVerificationConfig.rules", []string{"image"}, false},
	{".machine.files", []string{"path"}, false},
	{".machine.disks", []string{"device"}, false},
	{".machine.pods", []string{"metadata"}, false},
	{".machine.kernel.modules", []string{"name"}, false},
	{".kubelet.extraMounts", []string{"destination"}, false},
	{".cluster.inlineManifests", []string{"name"}, false},
	{".apiServer.authorizationConfig", []string{"name"}, false},
	{".extraVolumes", []string{"mountPath"}, false},
	{".keys", []string{"slot"}, false},
	{".peers", []string{"publicKey"}, false},
}

func isDeletion(node *yaml.Node) bool { return text(node, directive) == "delete" }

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
		mergeFields(result, patch, path)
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
	for keys := range values(patch) {
		if slices.Contains(keys, directive) {
			return false
		}
	}

	return slices.Contains(replaced, path) || patch.Kind == yaml.SequenceNode && strings.Contains(path, ".extraArgs.")
}

func mergeFields(into, patch *yaml.Node, path string) {
	for key, value := range fields(patch) {
		if merged := merge(field(into, key), value, path+"."+key); merged != nil {
			setField(into, key, merged)
		} else {
			removeField(into, key)
		}
	}
}

func mergeItems(into, patch *yaml.Node, path string) {
	var key listKey

	if i := slices.IndexFunc(listKeys, func(key listKey) bool { return strings.HasSuffix(path, key.suffix) }); i >= 0 {
		key = listKeys[i]
	}

	// Each item answers for one of the patch's, so that a patch may repeat a word on purpose.
	taken := map[*yaml.Node]bool{}

	for _, item := range patch.Content {
		if isDeletion(item) {
			into.Content = slices.DeleteFunc(into.Content, func(have *yaml.Node) bool { return selects(item, have) })

			continue
		}

		wanted := merge(nil, item, path)
		if wanted == nil {
			continue
		}

		identity := key.identity(wanted)
		i := slices.IndexFunc(into.Content, func(have *yaml.Node) bool { return !taken[have] && key.identity(have) == identity })

		switch {
		case i < 0:
			into.Content = append(into.Content, wanted)
		case key.merged:
			into.Content[i] = merge(into.Content[i], item, path)
		default:
			into.Content[i] = wanted
		}

		taken[wanted] = !key.merged
	}
}

func (k listKey) identity(item *yaml.Node) string {
	for _, name := range k.fields {
		// A file may be appended to many times.
		if value := field(item, name); value != nil && text(item, "op") != "append" {
			return name + meaning(value)
		}
	}

	return meaning(item)
}

// selects reports whether item has every field of a deletion.
func selects(deletion, item *yaml.Node) bool {
	for key, value := range fields(deletion) {
		if key != directive && meaning(field(item, key)) != meaning(value) {
			return false
		}
	}

	return true
}
