package talossim

import (
	"fmt"
	"slices"
	"time"
)

// pacesVIPLease is how long the VIP is nowhere after its holder has died. One that shuts down hands it over.
const pacesVIPLease = 5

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
		c.vipHolder, c.vipLease = to, nil
		c.electVIP()

		return nil
	})
}

func (c *Cluster) canHoldVIP(n *Node) bool {
	return slices.Contains(c.controlPlanes, n) && n.alive() && n.runsEtcd() && n.etcd.hasQuorum()
}

// electVIP leaves the VIP where it is for as long as its holder can keep it.
func (c *Cluster) electVIP() {
	if !c.vip.IsValid() {
		return
	}
	c.fleet.touch(c.vip)
	if last := c.vipHolder; last != nil && last.cluster == c && last.phase == phaseUp && !last.alive() {
		c.vipHolder, c.vipLease, last.diedWithVIP = nil, last, true
		time.AfterFunc(pacesVIPLease*c.fleet.pace, func() { c.fleet.apply(func() { c.endVIPLease(last) }) })
	}
	if c.vipLease != nil && c.vipLease.alive() {
		c.vipLease = nil
	}
	if !c.canHoldVIP(c.vipHolder) && c.vipLease == nil {
		c.vipHolder = nil
		if i := slices.IndexFunc(c.controlPlanes, c.canHoldVIP); i >= 0 {
			c.vipHolder = c.controlPlanes[i]
		}
	}
	if c.vipHolder != nil {
		c.vipHolder.rememberAddresses()
	}
}

func (c *Cluster) endVIPLease(holder *Node) {
	if c.vipLease == holder {
		c.vipLease = nil
		c.electVIP()
	}
}

func (n *Node) holdsVIP() bool { return n.cluster != nil && n.cluster.vipHolder == n }
