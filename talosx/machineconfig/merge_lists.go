package machineconfig

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// listKey says what tells the items of a list apart. In a list that has none, only equal items are the same.
type listKey struct {
	suffix string
	// fields make up an item's identity together.
	fields []string
	// alternatives means that only the first of fields that an item has counts.
	alternatives bool
	// defaulted fields identify an item even when it leaves them out.
	defaulted bool
	// assignments are NAME=value, and told apart by NAME.
	assignments bool
	// merged items take a patch's fields one by one. The others are replaced.
	merged bool
}

// listKeys has more lists than Talos keys, so that an edited patch updates its item and adds no rival.
// Kernel arguments are not among them: a name such as console may rightly be there twice.
var listKeys = []listKey{
	{suffix: ".machine.network.interfaces", fields: []string{"interface", "deviceSelector"}, alternatives: true, merged: true},
	{suffix: ".interfaces.vlans", fields: []string{"vlanId"}, merged: true},
	{suffix: ".apiServer.admissionControl", fields: []string{"name"}, merged: true},
	{suffix: "ExtensionServiceConfig.configFiles", fields: []string{"mountPath"}, merged: true},
	{suffix: "ExtensionServiceConfig.environment", assignments: true},
	{suffix: "ImageVerificationConfig.rules", fields: []string{"image"}},
	{suffix: "RegistryMirrorConfig.endpoints", fields: []string{"url"}},
	{suffix: "Config.addresses", fields: []string{"address"}},
	{suffix: "Config.routes", fields: []string{"destination", "gateway", "metric", "table"}},
	{suffix: ".routes", fields: []string{"network", "gateway", "metric"}},
	{suffix: ".peers", fields: []string{"publicKey"}},
	{suffix: ".encryption.keys", fields: []string{"slot"}, defaulted: true},
	{suffix: ".systemDiskEncryption.state.keys", fields: []string{"slot"}, defaulted: true},
	{suffix: ".systemDiskEncryption.ephemeral.keys", fields: []string{"slot"}, defaulted: true},
	{suffix: ".machine.files", fields: []string{"path"}},
	{suffix: ".machine.disks", fields: []string{"device"}},
	{suffix: ".machine.pods", fields: []string{"metadata.name", "metadata.namespace"}},
	{suffix: ".machine.kernel.modules", fields: []string{"name"}},
	{suffix: ".machine.seccompProfiles", fields: []string{"name"}},
	{suffix: ".machine.logging.destinations", fields: []string{"endpoint"}},
	{suffix: ".baseRuntimeSpecOverrides.process.rlimits", fields: []string{"type"}},
	{suffix: ".baseRuntimeSpecOverrides.process.env", assignments: true},
	{suffix: ".kubelet.extraMounts", fields: []string{"destination"}},
	{suffix: ".kubelet.credentialProviderConfig.providers", fields: []string{"name"}},
	{suffix: ".kubelet.extraConfig.registerWithTaints", fields: []string{"key", "effect"}},
	{suffix: ".cluster.inlineManifests", fields: []string{"name"}},
	{suffix: ".apiServer.authorizationConfig", fields: []string{"name"}},
	{suffix: ".scheduler.config.profiles", fields: []string{"schedulerName"}, defaulted: true},
	{suffix: ".extraVolumes", fields: []string{"mountPath"}},
}

func keyOfList(path string) listKey {
	for _, key := range listKeys {
		if strings.HasSuffix(path, key.suffix) {
			return key
		}
	}

	return listKey{}
}

func mergeItems(into, patch *yaml.Node, path string) {
	key := keyOfList(path)

	// Each item answers for one of the patch's, so that a patch may repeat a word on purpose.
	var written []*yaml.Node

	// Working out an identity for each pair of items would take minutes in a long list.
	identities := map[*yaml.Node]string{}
	identity := func(item *yaml.Node) string {
		if identities[item] == "" {
			identities[item] = key.identity(item)
		}

		return identities[item]
	}

	for _, item := range patch.Content {
		if isDeletion(item) {
			into.Content = slices.DeleteFunc(into.Content, func(have *yaml.Node) bool { return selects(item, have) })

			continue
		}

		wanted := merge(nil, item, path)
		if wanted == nil {
			continue
		}

		onlyDeletes := holdsDeletion(item) && key.onlyIdentifies(wanted)
		i := slices.IndexFunc(into.Content, func(have *yaml.Node) bool {
			if onlyDeletes && key.fields == nil {
				return selects(wanted, have)
			}

			return identity(have) == identity(wanted) && (onlyDeletes || !slices.Contains(written, have))
		})

		switch {
		case i >= 0 && (key.merged || onlyDeletes):
			delete(identities, into.Content[i])
			into.Content[i] = merge(into.Content[i], item, path)
		case onlyDeletes:
			// A bare item is not harmless: an interface without settings has no DHCP.
		case key.merged:
			into.Content = append(into.Content, wanted)
		case i >= 0:
			into.Content[i], written = wanted, append(written, wanted)
		default:
			into.Content, written = append(into.Content, wanted), append(written, wanted)
		}
	}

	into.Content = slices.DeleteFunc(into.Content, func(have *yaml.Node) bool { return key.isOutdated(have, written) })
}

// isOutdated finds a rival that an earlier merge left further down the list, where it would win.
func (k listKey) isOutdated(item *yaml.Node, written []*yaml.Node) bool {
	if k.suffix == "" || slices.Contains(written, item) {
		return false
	}

	identity := k.identity(item)

	return slices.ContainsFunc(written, func(other *yaml.Node) bool { return k.identity(other) == identity && meaning(other) != meaning(item) })
}

func (k listKey) identity(item *yaml.Node) string {
	if name, _, assigns := strings.Cut(item.Value, "="); k.assignments && assigns {
		return name + "="
	}

	var identity strings.Builder

	for _, path := range k.fields {
		if value := get(item, path); !isNull(value) && !isEmptyText(value) && !isZeroNumber(value) {
			identity.WriteString(path + meaning(value))
		}

		if k.alternatives && identity.Len() > 0 {
			break
		}
	}

	// A file may be appended to many times.
	if identity.Len() == 0 && !k.defaulted || text(item, "op") == "append" {
		return meaning(item)
	}

	return identity.String()
}

// onlyIdentifies reports whether item says which one it is, and sets nothing.
func (k listKey) onlyIdentifies(item *yaml.Node) bool {
	rest := clone(item)
	remove(rest, k.fields...)
	remove(rest, "apiVersion", "kind")

	return k.fields == nil || len(rest.Content) == 0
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
