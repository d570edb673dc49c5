package preflight

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// config is the documents of a machine config. It is read without a schema, so that
// the kinds and fields of a newer Talos are checked too, and break nothing.
//
// A path is like "machine.network.hostname" in the v1alpha1 document, or "HostnameConfig:hostname"
// in every document of a kind. It leads through lists, to each of their items.
type config []value

// value is a part of a document. Scalars stay text, as they were written.
type value struct {
	scalar string
	fields map[string]value
	items  []value
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (v *value) UnmarshalYAML(node *yaml.Node) error {
	switch node.Kind {
	case yaml.MappingNode:
		v.fields = map[string]value{}

		return node.Decode(&v.fields)
	case yaml.SequenceNode:
		return node.Decode(&v.items)
	default:
		v.scalar = node.Value

		return nil
	}
}

// parseConfig returns nil if source is not valid YAML. It drops the decoder's error, which may quote a secret.
func parseConfig(source []byte) config {
	var docs config

	for decoder := yaml.NewDecoder(bytes.NewReader(source)); ; {
		var (
			node yaml.Node
			doc  value
		)

		// Decoding into an any first rejects aliases that are cyclic or expand without limit.
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return docs
		} else if err != nil || node.Decode(new(any)) != nil || node.Decode(&doc) != nil {
			return nil
		}

		if len(doc.fields) > 0 {
			docs = append(docs, doc)
		}
	}
}

func (c config) all(paths ...string) []value {
	var found []value

	for _, path := range paths {
		kind, rest, hasKind := strings.Cut(path, ":")
		if !hasKind {
			kind, rest = "", path
		}

		for _, doc := range c {
			if doc.kind() == kind {
				found = append(found, doc.all(rest)...)
			}
		}
	}

	return found
}

func (c config) texts(paths ...string) []string { return scalars(c.all(paths...)) }

func (c config) text(paths ...string) string { return first(c.texts(paths...)) }

func (c config) isOn(paths ...string) bool { return isTrue(c.text(paths...)) }

func (c config) installImage() string {
	return c.text("machine.install.image", "UnattendedInstallConfig:installer.image")
}

func (c config) isControlPlane() bool {
	return slices.Contains([]string{"controlplane", "init"}, c.text("machine.type"))
}

func (v value) kind() string { return v.fields["kind"].scalar }

func (v value) all(path string) []value {
	if v.items != nil {
		var found []value
		for _, item := range v.items {
			found = append(found, item.all(path)...)
		}

		return found
	}

	if path == "" {
		if v.scalar == "" && v.fields == nil {
			return nil
		}

		return []value{v}
	}

	name, rest, _ := strings.Cut(path, ".")
	if field, found := v.fields[name]; found {
		return field.all(rest)
	}

	return nil
}

func (v value) has(path string) bool { return len(v.all(path)) > 0 }

func (v value) texts(path string) []string { return scalars(v.all(path)) }

func (v value) text(path string) string { return first(v.texts(path)) }

func (v value) isOn(path string) bool { return isTrue(v.text(path)) }

func (v value) isOff(path string) bool { return v.has(path) && !v.isOn(path) }

func (v value) names() []string { return slices.Sorted(maps.Keys(v.fields)) }

// walk visits every scalar with its path, in a fixed order.
func (v value) walk(path string, visit func(path, scalar string)) {
	if v.scalar != "" {
		visit(path, v.scalar)
	}

	for _, item := range v.items {
		item.walk(path, visit)
	}

	if path != "" && !strings.HasSuffix(path, ":") {
		path += "."
	}

	for _, name := range v.names() {
		v.fields[name].walk(path+name, visit)
	}
}

func scalars(values []value) []string {
	var texts []string

	for _, v := range values {
		if v.scalar != "" {
			texts = append(texts, v.scalar)
		}
	}

	return texts
}

func first[T any](list []T) (item T) {
	if len(list) > 0 {
		item = list[0]
	}

	return item
}

func isTrue(scalar string) bool {
	return slices.Contains([]string{"true", "yes", "on", "y"}, strings.ToLower(scalar))
}

// displayPath formats a path for a message.
func displayPath(path string) string { return strings.Replace(path, ":", ".", 1) }
