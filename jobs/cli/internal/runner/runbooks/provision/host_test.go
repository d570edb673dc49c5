package provision

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/talosx"
)

func TestWhatManyMachinesHaveIsNotOnesOwn(t *testing.T) {
	t.Parallel()

	leased, shared := netip.MustParsePrefix("192.0.2.11/24"), netip.MustParsePrefix("192.0.2.100/32")
	node := &talosx.Node{Hostname: "cp-1", KubernetesName: "cp-1", Serial: "Default string", Addresses: []netip.Addr{leased.Addr(), shared.Addr()}}
	link := talosx.Link{Addresses: []netip.Prefix{leased, shared}}

	host := hostOf(node, &talosx.Snapshot{Network: talosx.Section[talosx.Network]{Data: &talosx.Network{Links: []talosx.Link{link}}}}, nil, "")
	assert.Equal(t, []netip.Addr{leased.Addr()}, host.Addresses)
	assert.NotContains(t, host.Names, node.Serial)
}
