package demo

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"talos-manager/talosx/talossim"
)

const (
	// maxHosts fill the largest network that can be scanned.
	maxHosts = 1<<16 - firstHost - 1
	// maxClusters keeps the arithmetic of addresses in range.
	maxClusters = 10_000
	// maxLatency keeps a lab quick to stop: it waits for replies that are on their way.
	maxLatency = 5 * time.Second
)

// LabConfig describes a lab. Errors name the flags that its fields come from.
type LabConfig struct {
	// Dir receives talosconfig and lab.json. It must exist.
	Dir                    string
	Clusters, Nodes, Blank int
	TalosVersion           string
	// Pace is how long a node takes to install, to reboot and to boot, each.
	Pace time.Duration
	// Latency is added to every round trip to a node.
	Latency time.Duration
	// Block is where the lab listens. The zero value picks a free one.
	Block netip.Prefix
}

// Validate reports what would keep the lab from starting on any machine.
func (c LabConfig) Validate() error {
	switch {
	case c.Clusters < 0 || c.Clusters > maxClusters:
		return fmt.Errorf("--clusters must be between 0 and %d", maxClusters)
	case c.Clusters > 0 && (c.Nodes < 1 || c.Nodes > maxHosts):
		return fmt.Errorf("--nodes must be between 1 and %d", maxHosts)
	case c.Blank < 0 || c.Blank > maxHosts:
		return fmt.Errorf("--blank must be between 0 and %d", maxHosts)
	case c.Latency < 0 || c.Latency > maxLatency:
		return fmt.Errorf("--latency must be between 0 and %s", maxLatency)
	case c.Clusters == 0 && c.Blank == 0:
		return errors.New("the lab would be empty: give --clusters or --blank")
	}
	if err := c.validateBlock(); err != nil {
		return err
	}
	return validateVersion(c.TalosVersion)
}

func (c LabConfig) validateBlock() error {
	needed := c.blockBits()
	switch {
	case needed < loopback.Bits():
		return fmt.Errorf("that many --clusters and --nodes do not fit in %s", loopback)
	case !c.Block.IsValid():
		return nil
	case !loopback.Contains(c.Block.Addr()) || c.Block.Bits() < loopback.Bits():
		return fmt.Errorf("--block must lie in %s", loopback)
	case c.Block.Bits() > needed:
		return fmt.Errorf("--block %s is too small: this lab needs a /%d", c.Block, needed)
	}
	return nil
}

// validateVersion asks the simulator, which knows the versions that it supports.
func validateVersion(version string) error {
	fleet := talossim.New(talossim.Config{})
	defer fleet.Close()
	if _, err := fleet.AddNode(talossim.NodeSpec{Version: version}); err != nil {
		return fmt.Errorf("--talos-version: %w", err)
	}
	return nil
}

// hosts counts the hosts of each network. Each cluster has a network, and the blank machines have the last.
func (c LabConfig) hosts() []int {
	hosts := slices.Repeat([]int{c.Nodes}, c.Clusters)
	if c.Blank > 0 {
		hosts = append(hosts, c.Blank)
	}
	return hosts
}

// blockBits is the length of the smallest block that holds the lab.
func (c LabConfig) blockBits() int {
	_, length := layOut(loopback.Addr(), c.hosts())
	return length
}

// controlPlanes leaves every cluster of two or more nodes a worker.
func (c LabConfig) controlPlanes() int {
	if c.Nodes > 3 {
		return 3
	}
	return 1
}

// members describes a cluster's nodes, control planes first. The last of three or more workers has a
// second schematic; fewer workers are identical, so that add_node need not ask which one to copy.
func (c LabConfig) members(first netip.Addr) []talossim.NodeSpec {
	nodes := nodesFrom(first, c.Nodes, storageExtensions...)
	if c.Nodes-c.controlPlanes() >= 3 {
		addGPU(&nodes[c.Nodes-1])
	}
	return nodes
}
