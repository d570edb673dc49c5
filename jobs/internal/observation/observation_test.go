package observation_test

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs/internal/observation"
	"talos-manager/kubex"
)

func TestWhatIsTidiedPassesTheChecks(t *testing.T) {
	t.Parallel()

	nodes := struct{ Items []*kubex.Node }{Items: []*kubex.Node{nil, {
		Addresses:  []netip.Addr{netip.MustParseAddr("::1%eth0")},
		Labels:     map[string]string{"a\tb": strings.Repeat("€", observation.MaxText)},
		Conditions: []kubex.Condition{{Message: "one\ntwo"}},
	}}}
	post := func() error {
		raw, err := json.Marshal(nodes)
		require.NoError(t, err)

		return observation.Decode(raw, &struct{ Items []*kubex.Node }{})
	}
	require.Error(t, post())

	observation.Tidy(&nodes)

	require.NoError(t, post())
	assert.Equal(t, "one two", nodes.Items[1].Conditions[0].Message)
	assert.Equal(t, map[string]string{"a b": strings.Repeat("€", observation.MaxText/3)}, nodes.Items[1].Labels)
}
