package cmdline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTargetsMayBeCIDRsOrAddresses(t *testing.T) {
	t.Parallel()
	var targets PrefixList

	require.NoError(t, targets.Set("192.0.2.7/24, 2001:db8::1,"))
	require.NoError(t, targets.Set("198.51.100.9"))

	assert.Equal(t, "192.0.2.0/24,2001:db8::1/128,198.51.100.9/32", targets.String())
}
