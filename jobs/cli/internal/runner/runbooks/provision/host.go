package provision

import (
	"net/netip"
	"slices"
	"strings"

	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

// shortestSerial is the shortest serial that is unlikely to appear in a config by chance.
const shortestSerial = 6

// hostOf lists what identifies a host. It leaves out a UUID or serial that many machines share, such as "Default string".
func hostOf(node *talosx.Node, snapshot *talosx.Snapshot, devices *machineconfig.Devices, systemDisk string) machineconfig.Host {
	host := machineconfig.Host{
		Names: []string{node.Hostname, node.KubernetesName}, Addresses: ownAddresses(node, snapshot), Devices: devices, SystemDisk: systemDisk,
	}

	if talosx.UsableUUID(node.UUID) {
		host.Names = append(host.Names, node.UUID)
	}

	if len(node.Serial) >= shortestSerial && strings.ContainsAny(node.Serial, "123456789") {
		host.Names = append(host.Names, node.Serial)
	}

	return host
}

// ownAddresses leaves out a single IPv4 address beside one with a subnet: that is how a pod such as kube-vip
// holds a shared one. If the config sets it, it counts as the node's own all the same.
func ownAddresses(node *talosx.Node, snapshot *talosx.Snapshot) []netip.Addr {
	own := slices.Clone(node.Addresses)
	if snapshot == nil || snapshot.Network.Data == nil {
		return own
	}

	for _, link := range snapshot.Network.Data.Links {
		hasSubnet := slices.ContainsFunc(link.Addresses, func(held netip.Prefix) bool { return held.Addr().Is4() && !held.IsSingleIP() })

		for _, held := range link.Addresses {
			if hasSubnet && held.Addr().Is4() && held.IsSingleIP() {
				own = slices.DeleteFunc(own, func(address netip.Addr) bool { return address == held.Addr() })
			}
		}
	}

	return own
}
