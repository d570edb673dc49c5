package talosx_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/talosx"
)

func TestPlaceholderUUIDsIdentifyNothing(t *testing.T) {
	t.Parallel()
	for claimed, usable := range map[string]bool{
		"4c4c4544-0042-3510-8052-b4c04f4e3301": true,
		"00000000-0000-0000-0000-ac1f6b0a0b0c": true, // some boards put their MAC here
		"":                                     false,
		"Not Settable":                         false,
		"00000000-0000-0000-0000-000000000000": false,
		"FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF": false,
		"03000200-0400-0500-0006-000700080009": false,
		"12345678-1234-5678-90AB-CDDEEFAABBCC": false,
	} {
		assert.Equal(t, usable, talosx.UsableUUID(claimed), claimed)
	}
}
