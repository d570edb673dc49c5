package machineconfig

import (
	"reflect"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v3"
)

func isEmptyText(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Value == "" }

func isZeroNumber(node *yaml.Node) bool {
	var number float64

	return (node.ShortTag() == "!!int" || node.ShortTag() == "!!float") && node.Decode(&number) == nil && number == 0
}

func isZeroDuration(node *yaml.Node) bool {
	duration, err := time.ParseDuration(node.Value)

	return err == nil && duration == 0
}

// isIgnored reports whether value, laid over current, is a "" or 0 that means "not set".
// A template gives those for its unset variables, and they must erase nothing.
// Talos decides this by the field's Go type, and so does this function.
func isIgnored(current, value *yaml.Node, path string) bool {
	if !isEmptyText(value) && !isZeroNumber(value) && !isZeroDuration(value) {
		return false
	}

	holder, own := typesAt(path)

	switch {
	case holder == reflect.TypeFor[v1alpha1.Args](),
		strings.HasPrefix(path, mainKind+".machine.nodeLabels."), strings.HasPrefix(path, mainKind+".machine.nodeAnnotations."):
		return false
	case holder.Kind() == reflect.Map && isNull(current):
		return false
	case isEmptyText(value):
		return true
	case own == reflect.TypeFor[time.Duration]():
		return true
	default:
		// A number behind a pointer is one whose 0 means something.
		return isZeroNumber(value) && (own.Kind() == reflect.Interface || reflect.Zero(own).CanInt() || reflect.Zero(own).CanUint())
	}
}

// typesAt returns machinery's types for the value at path, and for the struct or map that holds it.
func typesAt(path string) (holder, own reflect.Type) {
	names := strings.Split(path, ".")
	holder, own = reflect.TypeFor[struct{}](), reflect.TypeFor[any]()

	doc, err := decode(headOf(names[0], "v1alpha1"))
	if err != nil {
		return holder, own
	}

	own = reflect.TypeOf(doc)

	for names = names[1:]; len(names) > 0; names = names[1:] {
		holder = own
		for holder.Kind() == reflect.Pointer || holder.Kind() == reflect.Slice {
			holder = holder.Elem()
		}

		switch {
		case holder == reflect.TypeFor[v1alpha1.Unstructured]():
			return reflect.TypeFor[map[string]any](), reflect.TypeFor[any]()
		case holder.Kind() == reflect.Map && holder.Elem().Kind() != reflect.Pointer:
			return holder, holder.Elem()
		case holder.Kind() != reflect.Struct:
			// The settings of a registry, whose name has dots of its own, hold no numbers.
			return reflect.TypeFor[struct{}](), reflect.TypeFor[string]()
		}

		own = fieldType(holder, names[0])
	}

	return holder, own
}

// fieldType takes what has no tag for text, as the parts of a certificate are.
func fieldType(holder reflect.Type, name string) reflect.Type {
	for _, field := range reflect.VisibleFields(holder) {
		if tag, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); tag == name {
			return field.Type
		}
	}

	return reflect.TypeFor[string]()
}
