package machineconfig_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// The rows of the manual's table of differences, by their first cell.
const (
	diffPresent     = "A list item that is already there"
	diffIdentity    = "A list item with the identity of another"
	diffSelector    = "An interface with an equal `deviceSelector` that has `physical`"
	diffGone        = "Deleting what is not there"
	diffInner       = "Deleting within a list item"
	diffAnyField    = "Deleting a list item by a number, or in a free-form list"
	diffHalf        = "Deleting only the `crt` or the `key` of a pair"
	diffEveryField  = "Deleting a list item by several fields"
	diffEveryMatch  = "Deleting when several items match"
	diffOrder       = "Deleting and adding in one list"
	diffLeftOut     = "A field that the patch leaves out"
	diffErased      = "An empty certificate, key, size, expression, address or choice"
	diffEmptyLabel  = "An empty value for a label or annotation that has one"
	diffFirstChoice = "A word that Talos stores as zero"
	diffNull        = "`null` in a free-form value or an Ethernet feature, or alone in a new section"
	diffWhole       = "A URL, or a size over a percentage"
	diffOtherType   = "A free-form value of another type"
	diffUnmergeable = "A `RoutingRuleConfig`, or a disk selector's `size`, that is already there"
	diffHostname    = "A hostname"
	diffTwice       = "The same document twice"
	diffJSONPatch   = "A JSON6902 patch"
)

const (
	deletionRequest  = "$patch"
	refusedByManager = "refused"
)

// scenario is a config and a patch. Where Talos gives something else, difference is why, and want is what Patch must give.
type scenario struct {
	name                string
	place               place
	config, patch, want string
	difference          string
	// before and change are config and patch, if each is one document and the config has the place's parent.
	before, change object
}

func asYAML(documents ...any) string {
	texts := make([]string, len(documents))

	for i, document := range documents {
		raw, _ := json.Marshal(document) // the values are plain
		texts[i] = string(raw)
	}

	return strings.Join(texts, "\n---\n")
}

func configOf(document object) string {
	if document["kind"] == nil {
		return asYAML(document)
	}

	return asYAML(mainDocument(), document)
}

func deletion(fields object) object { return union(fields, object{deletionRequest: "delete"}) }

// cases gathers the scenarios of one place.
type cases struct {
	place
	all []scenario
}

func (c *cases) add(name string, have, patch, want any, difference string) {
	if c.path[0] == "RoutingRuleConfig" {
		difference = diffUnmergeable
	}

	c.all = append(c.all, scenario{
		name: c.String() + ": " + name, place: c.place, difference: difference, before: c.with(have), change: c.with(patch),
		config: configOf(c.with(have)), patch: asYAML(c.with(patch)), want: configOf(c.with(want)),
	})
}

// addToNothing has a config that lacks even the place's parent, and that any difference leaves as it is.
func (c *cases) addToNothing(name string, patch any, difference string) {
	c.all = append(c.all, scenario{
		name: c.String() + ": " + name, place: c.place, difference: difference,
		config: asYAML(mainDocument()), patch: asYAML(c.with(patch)), want: asYAML(mainDocument()),
	})
}

func when(condition bool, difference string) string {
	if condition {
		return difference
	}

	return ""
}

// holds reports whether a type, or one below it, has one of the names.
func holds(shape reflect.Type, names ...string) bool {
	return slices.Contains(names, bare(shape).Name()) || isMapping(shape) && bare(shape) != unstructured &&
		slices.ContainsFunc(fieldsOf(shape, ""), func(field reflect.StructField) bool { return holds(field.Type, names...) })
}

func (p place) isLabel() bool {
	return len(p.path) > 3 && (p.path[2] == "nodeLabels" || p.path[2] == "nodeAnnotations")
}

func scenariosAt(p place, g *generator) []scenario {
	c := &cases{place: p}
	have, gone := g.value(p.own, p.name()), deletion(nil)
	cleared := when(holds(p.own, "ByteSize", "Expression") || isCertificate(p.holder), diffLeftOut)

	c.add("set", absent{}, have, have, "")
	c.add("left out", have, absent{}, have, cleared)
	c.add("deleted", have, gone, absent{}, when(p.listed, diffInner)+when(isCertificate(p.holder), diffHalf))
	c.add("deleted again", absent{}, gone, absent{}, diffGone)
	c.addToNothing("set in nothing", have, "")
	c.addToNothing("deleted from nothing", gone, diffGone)

	if p.isLabel() {
		c.add("null", have, nil, "", diffEmptyLabel)
	} else {
		c.add("null", have, nil, have, cmp.Or(cleared, when(p.untyped || p.holder == reflect.TypeFor[map[string]bool](), diffNull)))
	}

	if !p.listed && p.path[0] == "v1alpha1" {
		c.addToNothing("null in nothing", nil, diffNull)
	}

	switch {
	case isList(p.own):
		c.addListCases(g)
	case !isMapping(p.own):
		c.addValueCases(g, have)
	}

	return c.all
}

func (c *cases) addValueCases(g *generator, have any) {
	other := g.value(c.own, c.name())
	unmergeable := when(bare(c.own).Name() == "InstallDiskSizeMatcher", diffUnmergeable)

	c.add("the same", have, have, have, unmergeable)
	c.add("changed", have, other, other, unmergeable)

	switch own := bare(c.own); {
	case own.Kind() == reflect.Bool:
		c.add("false", have, false, false, "")
	case len(namesOf(own)) > 0:
		c.add("the first word", have, namesOf(own)[0], namesOf(own)[0], when(c.own == own, diffFirstChoice))
	case own.Name() == "Duration":
		c.add("zero", have, "0s", nil, "")
	case own.Name() == "URL" || own.Name() == "Endpoint":
		c.add("a shorter URL", have.(string)+"/path?query=1", other, other, diffWhole)
	case own.Name() == "Size":
		c.add("a percentage over a size", have, "50%", "50%", diffWhole)
	case own.Name() == "ArgValue":
		c.add("a list over a list", []any{have}, []any{other}, nil, "")
		c.add("a word over a list", []any{have}, other, nil, "")
	case c.untyped && own.Kind() == reflect.String:
		c.add("a number over text", have, 5, 5, diffOtherType)
	case own.Kind() == reflect.String:
		c.add("zero as text", have, 0, 0, "")
	case fits(0, own) && own.Kind() != reflect.Struct:
		c.add("zero", have, 0, have, "")
		c.add("zero where there is none", absent{}, 0, absent{}, "")
	}

	if !fits("", c.own) {
		return
	}

	c.add("empty where there is none", absent{}, "", absent{}, when(bare(c.own).Kind() != reflect.String, diffErased))

	if c.isLabel() {
		c.add("empty", have, "", "", diffEmptyLabel)
	} else {
		c.add("empty", have, "", have, when(bare(c.own).Kind() != reflect.String, diffErased))
	}
}

func (c *cases) addListCases(g *generator) {
	item := func() any { return g.value(c.own.Elem(), c.name()) }
	a, b, next := item(), item(), item()
	have := []any{a, b}

	// An enumeration has few words.
	if reflect.DeepEqual(a, b) || reflect.DeepEqual(a, next) || reflect.DeepEqual(b, next) {
		c.add("an item again", []any{a}, []any{a}, []any{a}, diffPresent)

		return
	}

	c.add("a new item", have, []any{next}, nil, "")
	c.add("no items", have, []any{}, nil, "")
	c.add("an item again", have, []any{a}, have, diffPresent)

	if word, isText := a.(string); isText && c.own.Elem().Kind() == reflect.String {
		name, _, _ := strings.Cut(word, "=")
		variables := when(c.name() == "environment" || c.name() == "env", diffIdentity)

		c.add("a word twice", absent{}, []any{a, b, a}, nil, "")
		c.add("another value", have, []any{name + "=new"}, []any{name + "=new", b}, variables)
		c.add("another value for two", []any{a, b, name + "=later"}, []any{name + "=new"}, []any{name + "=new", b}, variables)
	} else if isMapping(c.own.Elem()) {
		c.addItemCases(a.(object), b.(object), next.(object))
	}
}

func (c *cases) addItemCases(a, b, next object) {
	have, identity := []any{a, b}, object{}
	keys, keyed := identities[c.name()]

	if !keyed {
		keys = slices.Sorted(maps.Keys(a))[:1]
	}

	for _, key := range keys {
		if a[key] != nil {
			identity[key] = a[key]
		}
	}

	if edited := union(next, identity); len(identity) < len(a) && !slices.Contains(mergedLists, c.name()) {
		c.add("an edited item", have, []any{edited}, []any{edited, b}, when(keyed, diffIdentity))
	}

	// Talos compares a field as text, and only in the items that it has a type for.
	key := slices.Sorted(maps.Keys(identity))[0]
	_, isText := a[key].(string)
	unmatched := when(!isText || c.untyped || c.own.Elem() == unstructured || isCertificate(c.own.Elem()), diffAnyField)
	if c.listed {
		unmatched = diffInner
	}

	or := func(difference string) string { return cmp.Or(unmatched, difference) }
	gone, twin := deletion(object{key: a[key]}), union(next, object{key: a[key]})

	c.add("an item deleted", have, []any{gone}, []any{b}, unmatched)
	c.add("an item deleted again", []any{b}, []any{gone}, []any{b}, diffGone)
	c.add("two items deleted by one", []any{a, b, twin}, []any{gone}, []any{b}, or(diffEveryMatch))
	c.add("an item deleted and written anew", have, []any{gone, twin}, []any{b, twin}, or(when(c.name() == "ingress", diffOrder)))
	c.add("an item written and deleted", have, []any{twin, gone}, []any{b}, or(diffOrder))

	for _, name := range slices.Sorted(maps.Keys(a)) {
		if identity[name] != nil || name < key || reflect.DeepEqual(a[name], next[name]) {
			continue
		}

		trimmed, inner := maps.Clone(a), union(identity, object{name: deletion(nil)})
		delete(trimmed, name)

		c.add("a deletion that half matches", have, []any{deletion(object{key: a[key], name: next[name]})}, have, or(diffEveryField))
		c.add("an item's field deleted", have, []any{inner}, []any{trimmed, b}, diffInner)
		c.add("a missing item's field deleted", []any{b}, []any{inner}, []any{b}, diffInner)

		break
	}
}

// wholeDocumentScenarios are those that are about no one field.
func wholeDocumentScenarios() []scenario {
	const (
		main     = "{version: v1alpha1, persist: true}\n---\n"
		host     = "{apiVersion: v1alpha1, kind: StaticHostConfig, name: 192.0.2.1, "
		other    = "{apiVersion: v1alpha1, kind: StaticHostConfig, name: 192.0.2.2, hostnames: [b]}"
		hostname = "{apiVersion: v1alpha1, kind: HostnameConfig, "
	)

	links := func(items string) string {
		return "{version: v1alpha1, machine: {network: {interfaces: [" + items + "]}}}"
	}

	return []scenario{
		{name: "a document of another name", config: main + host + "hostnames: [a]}", patch: other},
		{name: "a document deleted", config: main + host + "hostnames: [a]}\n---\n" + other, patch: host + "$patch: delete}"},
		{name: "a document deleted again", config: main + other, patch: host + "$patch: delete}", want: main + other, difference: diffGone},
		{name: "a document with only a null", config: main, patch: host + "hostnames: null}"},
		{
			name: "a document twice", config: main, patch: host + "hostnames: [a]}\n---\n" + host + "hostnames: [b]}",
			want: main + host + "hostnames: [a, b]}", difference: diffTwice,
		},
		{
			name: "a hostname in the old place", config: main + hostname + "auto: stable}", patch: "machine: {network: {hostname: a}}",
			want: main + hostname + "auto: off, hostname: a}", difference: diffHostname,
		},
		{
			name: "a hostname over an automatic one", config: main + hostname + "auto: stable}", patch: hostname + "hostname: a}",
			want: main + hostname + "auto: off, hostname: a}", difference: diffHostname,
		},
		{
			name: "an automatic hostname over another", config: main + hostname + "hostname: a}", patch: hostname + "auto: stable}",
			want: main + hostname + "auto: stable}", difference: diffHostname,
		},
		{name: "an equal selector", config: links("{deviceSelector: {driver: a}, mtu: 9000}"), patch: links("{deviceSelector: {driver: a}, dhcp: true}")},
		{name: "another selector", config: links("{deviceSelector: {driver: a}, mtu: 9000}"), patch: links("{deviceSelector: {driver: b}, dhcp: true}")},
		{
			name: "an equal selector of physical links", config: links("{deviceSelector: {physical: true}, mtu: 9000}"),
			patch: links("{deviceSelector: {physical: true}, dhcp: true}"),
			want:  links("{deviceSelector: {physical: true}, mtu: 9000, dhcp: true}"), difference: diffSelector,
		},
		{
			name: "a file appended to twice", config: "{version: v1alpha1, machine: {files: [{path: /a, op: append, content: a}]}}",
			patch: "machine: {files: [{path: /a, op: append, content: b}]}",
		},
		{
			name: "JSON6902", config: "{version: v1alpha1, machine: {}}", patch: `[{"op": "add", "path": "/debug", "value": true}]`,
			want: refusedByManager, difference: diffJSONPatch,
		},
	}
}
