package talossim

import (
	"fmt"
	"slices"
)

// VIPHolder is the control plane that holds the VIP now, or nil.
func (c *Cluster) VIPHolder() *Node { return read(c.fleet, func() *Node { return c.vipHolder }) }

// MoveVIP hands the VIP to a living control plane. The last holder's certificate keeps it until a reboot.
func (c *Cluster) MoveVIP(to *Node) error {
	return c.fleet.change(func() error {
		if !c.vip.IsValid() {
			return fmt.Errorf("cluster %q has no VIP", c.name)
		}
		if !c.canHoldVIP(to) {
			return fmt.Errorf("only a living control plane of %q can hold its VIP, once it is bootstrapped", c.name)
		}
		c.vipHolder = to
		c.electVIP()

		return nil
	})
}

func (c *Cluster) canHoldVIP(n *Node) bool {
	return slices.Contains(c.controlPlanes, n) && n.alive() && n.runsEtcd()
}

// electVIP leaves the VIP where it is for as long as its holder can keep it.
func (c *Cluster) electVIP() {
	if !c.vip.IsValid() {
		return
	}
	c.fleet.touch(c.vip)
	if !c.canHoldVIP(c.vipHolder) {
		c.vipHolder = nil
		if i := slices.IndexFunc(c.controlPlanes, c.canHoldVIP); i >= 0 {
			c.vipHolder = c.controlPlanes[i]
		}
	}
	if c.vipHolder != nil {
		c.vipHolder.rememberAddresses()
	}
}

func (n *Node) holdsVIP() bool { return n.cluster != nil && n.cluster.vipHolder == n }
