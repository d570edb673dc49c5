package machineconfig_test

import (
	"testing"

	"github.com/siderolabs/protoenc"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

func TestADeviceSelectorNeedsEveryFieldThatItSetsAndAtLeastOne(t *testing.T) {
	t.Parallel()

	link, err := protoenc.Marshal(&network.LinkStatusSpec{Type: nethelpers.LinkEther, Driver: "igb", BusPath: "0000:01:00.0"})
	require.NoError(t, err)

	for _, test := range []struct {
		selector map[string]string
		selects  bool
	}{
		{map[string]string{"driver": "ig*", "busPath": "0000:01:*"}, true},
		{map[string]string{"driver": "igb", "busPath": "0000:02:*"}, false},
		{map[string]string{"physical": "true"}, true},
		{map[string]string{"physical": "yes"}, true},
		{map[string]string{"physical": "true", "driver": "ice"}, false},
		{map[string]string{"physical": "off", "driver": "igb"}, false},
		{map[string]string{"driver": ""}, false},
	} {
		assert.Equal(t, test.selects, machineconfig.SelectsLink(func(field string) string { return test.selector[field] }, link), test.selector)
	}
}
