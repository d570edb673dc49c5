package machineconfig

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

func (docs documents) interfaceCalled(name string) *yaml.Node {
	for _, link := range items(docs.main(), interfacesPath) {
		if text(link, "interface") == name {
			return link
		}
	}

	return nil
}

// linkPart is an interface of the v1alpha1 document, or a document about a link.
type linkPart struct {
	root *yaml.Node
	// kind is empty for an interface.
	kind string
}

func (docs documents) linkParts() []linkPart {
	var parts []linkPart

	for _, link := range items(docs.main(), interfacesPath) {
		parts = append(parts, linkPart{root: link})
	}

	for _, doc := range docs.ofKind(slices.Concat(perLinkKinds, vipKinds, []string{"RoutingRuleConfig"})...) {
		parts = append(parts, linkPart{root: doc.root, kind: doc.kind()})
	}

	return parts
}

// names are the values in which the part names links: the one that it sets up, and those below that.
func (p linkPart) names() []*yaml.Node {
	paths := []string{"interface", "bond.interfaces", "bridge.interfaces", "bridgePort.master", "links", "parent", "link", "iifName", "oifName"}
	if slices.Contains(perLinkKinds, p.kind) {
		paths = append(paths, "name")
	}

	var names []*yaml.Node

	for _, path := range paths {
		for _, value := range values(get(p.root, path)) {
			names = append(names, value)
		}
	}

	return names
}

func (p linkPart) uses(name string) bool {
	return slices.ContainsFunc(p.names(), func(value *yaml.Node) bool { return value.Value == name })
}

// creates is the name of the virtual link that the part makes, if it makes one.
func (p linkPart) creates() string {
	switch {
	case get(p.root, "bond") != nil, get(p.root, "bridge") != nil:
		return text(p.root, "interface")
	case p.kind != "LinkConfig" && slices.Contains(linkKinds, p.kind):
		return text(p.root, "name")
	default:
		return ""
	}
}

// builtOn returns the parts that set up a link, and all that rest on those.
func (docs documents) builtOn(name string) []linkPart {
	var found []linkPart

	for names := []string{name}; len(names) > 0; names = names[1:] {
		for _, part := range docs.linkParts() {
			if part.uses(names[0]) && !slices.Contains(found, part) {
				found = append(found, part)

				if above := part.creates(); above != "" {
					names = append(names, above)
				}
			}
		}
	}

	return found
}

func (docs *documents) dropParts(parts ...linkPart) {
	listed := func(root *yaml.Node) bool {
		return slices.ContainsFunc(parts, func(part linkPart) bool { return part.root == root })
	}

	removeItems(docs.main(), interfacesPath, listed)
	docs.drop(func(doc *document) bool { return listed(doc.root) })
}

func (docs *documents) dropLink(name string) { docs.dropParts(docs.builtOn(name)...) }

// traitsOf says what parts do for a node, in the same words for either form.
func traitsOf(parts []linkPart) []string {
	var traits []string

	add := func(prefix, value string) {
		if value != "" && !slices.Contains(traits, prefix+value) {
			traits = append(traits, prefix+value)
		}
	}

	for _, part := range parts {
		switch {
		case part.kind == "BondConfig", get(part.root, "bond") != nil:
			add("a ", "bond")
		case part.kind == "BridgeConfig", get(part.root, "bridge") != nil:
			add("a ", "bridge")
		case slices.Contains(vipKinds, part.kind):
			add("the VIP ", text(part.root, "name"))
		}

		for _, link := range append([]*yaml.Node{part.root}, items(part.root, "vlans")...) {
			add("VLAN ", text(link, "vlanId")+text(link, "vlanID"))
			add("the VIP ", text(link, "vip.ip"))
			add("MTU ", text(link, "mtu"))

			for _, route := range items(link, "routes") {
				add("a route to ", text(route, "network")+text(route, "destination"))
			}
		}
	}

	return traits
}

// suppliesLink reports whether the patches that made final of base set up links with these traits.
func suppliesLink(base, final documents, traits []string) bool {
	added := slices.DeleteFunc(final.linkParts(), func(part linkPart) bool {
		return slices.ContainsFunc(base.linkParts(), func(old linkPart) bool { return meaning(old.root) == meaning(part.root) })
	})
	supplied := traitsOf(added)

	return len(added) > 0 && !slices.ContainsFunc(traits, func(trait string) bool { return !slices.Contains(supplied, trait) })
}

// setsUp reports whether anything names or selects the card.
func (docs documents) setsUp(c *card) bool {
	return slices.ContainsFunc(docs.linkParts(), func(part linkPart) bool {
		if part.kind == aliasKind {
			return c.fitsMatch(text(part.root, "selector.match")) && len(docs.builtOn(text(part.root, "name"))) > 1
		}

		return c.fitsSelector(get(part.root, "deviceSelector")) || slices.ContainsFunc(items(part.root, "bond.deviceSelectors"), c.fitsSelector) ||
			slices.ContainsFunc(part.names(), func(name *yaml.Node) bool { return c.isCalled(name.Value) })
	})
}
