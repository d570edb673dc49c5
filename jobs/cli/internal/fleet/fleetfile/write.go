package fleetfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"talos-manager/talosx/machineconfig"
)

// ambiguous matches the text that this or an older YAML parser would take for something else, and that the encoder leaves unquoted.
var ambiguous = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?\d[\d_]*(:[0-5]?\d)+(\.\d*)?)$`)

// Write writes a file that Read reads back the same. It writes no patch files, and nothing
// at all if a patch holds a secret: machineconfig.SecretIn tells which to leave out.
func Write(w io.Writer, file *File) error {
	for _, cluster := range file.Clusters {
		for _, patch := range cluster.Patches {
			if field := machineconfig.SecretIn(patch.Body); field != "" {
				return fmt.Errorf("the patch %q of the cluster %q has a secret in %s: replace it with ${secret:NAME}", patch.Name, cluster.Name, field)
			}
		}
	}

	versioned := *file
	versioned.Version = Version

	text, err := encode(nodeOf(reflect.ValueOf(versioned)))
	if err != nil {
		return fmt.Errorf("write the fleet file: %w", err)
	}
	_, err = w.Write(text)

	return err
}

func nodeOf(value reflect.Value) *yaml.Node {
	switch value.Kind() {
	case reflect.Pointer:
		return nodeOf(value.Elem())
	case reflect.String:
		return textNode(value.String())
	case reflect.Slice:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value.Seq2() {
			list.Content = append(list.Content, nodeOf(item))
		}

		return list
	case reflect.Struct:
		if patch, isPatch := value.Interface().(Patch); isPatch && patch.Path != "" {
			patch.Body = ""
			value = reflect.ValueOf(patch)
		}
		entry := &yaml.Node{Kind: yaml.MappingNode}
		for _, field := range fieldsOf(value.Type()) {
			if given := value.FieldByIndex(field.Index); !given.IsZero() {
				entry.Content = append(entry.Content, textNode(keyOf(field)), nodeOf(given))
			}
		}

		return entry
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value.Interface())}
	}
}

// textNode quotes text that would not be read back the same from a plain value or a block.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	unusual := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
	if unusual || strings.TrimLeft(text, " \n") != text || ambiguous.MatchString(text) || curlyQuoted.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}

	return node
}

func encode(node *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(node), encoder.Close())

	return out.Bytes(), err
}
