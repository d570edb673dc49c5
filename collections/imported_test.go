package collections_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections"
)

func TestLabelsNameHardwareInTheUsualSpellings(t *testing.T) {
	t.Parallel()

	const mac, other = "b4:96:d8:05:d8:6b", "b4:96:d8:05:d8:6c"

	for _, tc := range []struct {
		name, value string
		want        collections.Imported
	}{
		{"Serial", " CZ2041 ", collections.Imported{Serial: "CZ2041"}},
		{"serial", "To Be Filled By O.E.M.", collections.Imported{}},
		{"serial", "0123456789", collections.Imported{}},
		{"UUID", "4C4C4544-0042", collections.Imported{UUID: "4c4c4544-0042"}},
		{"mac", "B4-96-D8-05-D8-6B", collections.Imported{MACs: []string{mac}}},
		{"mac address", "b496.d805.d86b", collections.Imported{MACs: []string{mac}}},
		{"eth0 MAC", "b496d805d86b, " + other, collections.Imported{MACs: []string{mac, other}}},
		{"mac", "00:00:00:00:00:00", collections.Imported{}},
		{"bmc mac", mac, collections.Imported{}},
		{"machine", mac, collections.Imported{}},
	} {
		assert.Equal(t, tc.want, collections.ImportedOf(map[string]string{tc.name: tc.value}), "%s=%s", tc.name, tc.value)
	}
}
