package talosops

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The formats are those of syncKeys in internal/pkg/encryption/encryption.go, the same from Talos v1.9.6 to v1.14.0-rc.1.
func TestTheSlotsThatTalosFailedToWriteAreRead(t *testing.T) {
	t.Parallel()

	assert.Equal(t, []int{1, 12}, slotsIn([]string{
		"error adding key slot 1 *keys.TPMKeyHandler: any cause",
		"error updating key slot 12 *keys.KMSKeyHandler: any cause",
	}))
}
