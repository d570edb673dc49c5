package talosx_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
)

func TestEndpointSpellingsGetThePortOnce(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ typed, endpoint, address, node string }{
		{" 192.0.2.10 ", "192.0.2.10", "192.0.2.10:50000", "192.0.2.10"},
		{"192.0.2.10:50000", "192.0.2.10", "192.0.2.10:50000", "192.0.2.10"},
		{"https://192.0.2.10", "192.0.2.10", "192.0.2.10:50000", "192.0.2.10"},
		{"https://192.0.2.10:443/", "192.0.2.10:443", "192.0.2.10:443", "192.0.2.10"},
		{"::ffff:192.0.2.10", "192.0.2.10", "192.0.2.10:50000", "192.0.2.10"},
		{"2001:DB8:0::10", "2001:db8::10", "[2001:db8::10]:50000", "2001:db8::10"},
		{"[2001:db8::10]", "2001:db8::10", "[2001:db8::10]:50000", "2001:db8::10"},
		{"[2001:db8::10]:50000", "2001:db8::10", "[2001:db8::10]:50000", "2001:db8::10"},
		{"grpc://[2001:db8::10]:50001", "[2001:db8::10]:50001", "[2001:db8::10]:50001", "2001:db8::10"},
		{"CP-1.Example.", "cp-1.example", "cp-1.example:50000", "cp-1.example"},
		{"1a:50001", "1a:50001", "1a:50001", "1a"},
	} {
		endpoints, err := talosx.NormalizeEndpoints([]string{tc.typed, tc.endpoint})
		require.NoError(t, err, tc.typed)
		assert.Equal(t, []string{tc.endpoint}, endpoints)
		assert.Equal(t, tc.address, talosx.EndpointAddress(tc.endpoint))

		nodes, err := talosx.NormalizeNodes([]string{tc.typed})
		require.NoError(t, err, tc.typed)
		assert.Equal(t, []string{tc.node}, nodes)
	}
}

func TestSeveralAddressesInOneEntryAreSplit(t *testing.T) {
	t.Parallel()
	nodes, err := talosx.NormalizeNodes([]string{"192.0.2.5,2001:db8::5", "", "b, a\n192.0.2.5"})
	require.NoError(t, err)
	assert.Equal(t, []string{"192.0.2.5", "2001:db8::5", "b", "a"}, nodes)
}

func TestFaultyEndpointIsExplainedByPosition(t *testing.T) {
	t.Parallel()
	for typed, says := range map[string]string{
		"https://192.0.2.8:6443": "Kubernetes",
		"192.0.2.10:0":           "1 to 65535",
		"192.0.2.10:70000":       "1 to 65535",
		"192.0.2.10:50000:50000": "not an IP address",
		"192.0.2.300":            "not an IP address",
		"192.0.2.010":            "not an IP address",
		"192.0.2.0/24":           "not an IP address",
		"fe80::1%eth0":           "not an IP address",
		"unix:///run/apid.sock":  "not an IP address",
		"root:pw@cp-1":           "port",
		strings.Repeat("a", 300): "not an IP address",
	} {
		_, err := talosx.NormalizeEndpoints([]string{"cp-1", typed})
		require.ErrorContains(t, err, says, typed)
		require.ErrorContains(t, err, "endpoint 2 ")
		assert.NotContains(t, err.Error(), typed)
	}
}
