// Package observation defines and limits what remote scans and syncs post to the server. The server
// checks each post. A command calls Tidy first, so that one node's odd text cannot get a whole post refused.
package observation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"talos-manager/jobs/internal/inventory"
	"talos-manager/talosx"
)

// Limits of one post.
const (
	MaxBody = 64 << 20
	MaxText = 4096
	MaxList = 1 << 16

	maxName    = 253
	maxSection = 512 << 10
	// An empty object is two bytes of JSON but hundreds once decoded, so MaxBody alone does not bound memory.
	maxObjects = 1 << 20
	maxValues  = 1 << 22
)

// Decode reads raw into the struct at target, and checks every text, list and address in it.
func Decode(raw []byte, target any) error {
	if bytes.Count(raw, []byte("{")) > maxObjects || bytes.Count(raw, []byte(",")) > maxValues {
		return errors.New("it holds too many items")
	}

	if err := json.Unmarshal(raw, target); err != nil {
		return fmt.Errorf("it cannot be read: %s", Line(err.Error()))
	}

	return check(reflect.ValueOf(target))
}

var addressType = reflect.TypeFor[netip.Addr]()

func check(v reflect.Value) error {
	switch {
	case v.Type() == addressType:
		if address, _ := reflect.TypeAssert[netip.Addr](v); !address.IsValid() || address.Zone() != "" {
			return errors.New("an address is missing or has a zone")
		}
	case v.Kind() == reflect.String:
		return CheckText(v.String())
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return check(v.Elem())
	case v.Kind() == reflect.Struct:
		return checkFields(v)
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Map:
		return checkItems(v)
	}

	return nil
}

func checkFields(v reflect.Value) error {
	for field, value := range v.Fields() {
		if !field.IsExported() {
			continue
		}

		if err := check(value); err != nil {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				return fmt.Errorf("%s: %w", name, err)
			}

			return err
		}
	}

	return nil
}

func checkItems(v reflect.Value) error {
	if v.Len() > MaxList {
		return fmt.Errorf("a list has more than %d items", MaxList)
	}

	for key, item := range v.Seq2() {
		if err := check(key); err != nil {
			return err
		}

		if err := check(item); err != nil {
			return err
		}
	}

	return nil
}

// CheckText refuses a text that is too long or that could steer a terminal.
func CheckText(text string) error {
	switch {
	case len(text) > MaxText:
		return fmt.Errorf("a text is longer than %d bytes", MaxText)
	case strings.ContainsFunc(text, IsControl):
		return errors.New("a text has control characters")
	}

	return nil
}

// IsControl reports whether a character could steer a terminal or reorder the text around it.
func IsControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// CheckNames refuses names that are longer than a node's can be.
func CheckNames(names ...string) error {
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > maxName }) {
		return fmt.Errorf("a name is longer than %d bytes", maxName)
	}

	return nil
}

// CheckRole refuses a role that Talos does not have.
func CheckRole(role talosx.Role) error {
	if role != "" && role != talosx.ControlPlane && role != talosx.Worker {
		return fmt.Errorf("role must be controlplane or worker, not %.40q", role)
	}

	return nil
}

// CheckNode refuses a node or snapshot that reading a real node could not have produced. Either may be nil.
func CheckNode(node *talosx.Node, snapshot *talosx.Snapshot) error {
	if snapshot != nil {
		for name, section := range inventory.ReadingOf("", snapshot).Sections {
			if len(section.Data) > maxSection {
				return fmt.Errorf("its snapshot's %s section is larger than %d KiB", name, maxSection>>10)
			}
		}
	}

	if node == nil {
		return nil
	}

	return errors.Join(
		CheckNames(node.Hostname, node.KubernetesName, node.UUID, node.Serial, node.Manufacturer, node.Product, node.Version),
		CheckNames(node.MACs...), CheckRole(node.Role), CheckSize(node),
	)
}

// CheckSize refuses a value that is too large to be one part of a machine's record.
func CheckSize(value any) error {
	if encoded, err := json.Marshal(value); err != nil || len(encoded) > maxSection {
		return fmt.Errorf("the data of one node is larger than %d KiB", maxSection>>10)
	}

	return nil
}
