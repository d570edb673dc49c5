package collections

import (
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
