// Package devices carries a machine's links and disks from talosops to machineconfig as Talos
// reports them, since a selector may ask for any field. It keeps machinery's types out of their signatures.
package devices

import (
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
)

// Lists are the resources, each list in the order of its ids.
type Lists struct {
	Links     []*network.LinkStatus
	Addresses []*network.AddressStatus
	Disks     []*block.Disk
}

// Handle is what machineconfig.Devices is made of.
type Handle struct{ lists Lists }

// NewHandle wraps lists.
func NewHandle(lists Lists) *Handle { return &Handle{lists: lists} }

// Lists are empty for a nil Handle.
func (h *Handle) Lists() Lists {
	if h == nil {
		return Lists{}
	}

	return h.lists
}
