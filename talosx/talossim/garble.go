package talossim

import (
	"fmt"
	"net/netip"
	"path"

	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"google.golang.org/protobuf/types/known/emptypb"
)

// phantoms is where members that do not exist claim to be.
var phantoms = netip.AddrFrom4([4]byte{127, 240, 0, 0})

// AddPhantomMembers has discovery list that many workers that do not exist, until ExpireDiscovery.
func (c *Cluster) AddPhantomMembers(count int) {
	c.fleet.apply(func() {
		address := phantoms
		for i := range count {
			address = address.Next()
			name := fmt.Sprintf("phantom-%d", i+1)
			c.staleMembers = append(c.staleMembers, member{
				NodeID: name, Hostname: name, Nodename: name, Addresses: []netip.Addr{address},
				OperatingSystem: "Talos (" + c.talos.tag + ")", MachineType: machine.TypeWorker,
			})
		}
	})
}

// garbled returns what the node's fault sends in place of the reply to a method or a path.
func (n *Node) garbled(request string) (reply []byte, ok bool) {
	n.fleet.mu.RLock()
	defer n.fleet.mu.RUnlock()

	reply, ok = n.fault.Replies[request]

	return reply, ok
}

// garbledMessage is garbled for gRPC, which sends a message's unknown fields unchecked.
func (n *Node) garbledMessage(fullMethod string) (*emptypb.Empty, bool) {
	reply, ok := n.garbled(path.Base(fullMethod))
	if !ok {
		return nil, false
	}
	message := &emptypb.Empty{}
	message.ProtoReflect().SetUnknown(reply)

	return message, true
}
