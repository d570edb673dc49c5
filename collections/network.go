package collections

import (
	"fmt"
	"net/netip"

	"github.com/pocketbase/pocketbase/core"
)

// Network is a subnet in which machines are looked for.
type Network struct{ core.BaseRecordProxy }

// AsNetwork wraps a record of the networks collection.
func AsNetwork(record *core.Record) *Network { return wrap[Network](record) }

// FindNetwork loads a network by id.
func FindNetwork(app core.App, id string) (*Network, error) { return find[Network](app, Networks, id) }

// Name is the network's unique name.
func (n *Network) Name() string { return n.GetString(FieldName) }

// Site names the place from which the network is scanned. It is empty for the server's own.
func (n *Network) Site() string { return n.GetString(FieldSite) }

// Port is the port on which the network's hosts serve the Talos API.
func (n *Network) Port() uint16 { return uint16(n.GetInt(FieldPort)) }

// Prefix is the network's range of addresses.
func (n *Network) Prefix() (netip.Prefix, error) { return ParseCIDR(n.GetString(FieldCIDR)) }

// Covers reports whether a scan of the network probes that address and port.
func (n *Network) Covers(address string, port int) bool {
	prefix, _ := n.Prefix()
	parsed, _ := netip.ParseAddr(address)

	return port == int(n.Port()) && prefix.Contains(parsed)
}

// CheckHostAddress refuses a range's own address and its broadcast address. A /31 or /32 has neither.
func CheckHostAddress(prefix netip.Prefix, address netip.Addr) error {
	switch {
	case address.BitLen()-prefix.Bits() < 2:
		return nil
	case address == prefix.Addr():
		return fmt.Errorf("%s is the network address of %s, which no machine has.", address, prefix)
	case address.Is4() && !prefix.Contains(address.Next()):
		return fmt.Errorf("%s is the broadcast address of %s, which no machine has.", address, prefix)
	default:
		return nil
	}
}
