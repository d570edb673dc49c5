package grow

import (
	"net/netip"
	"slices"
	"strings"

	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

// shortestSerial is long enough not to be in a config by chance.
const shortestSerial = 6

// hostOf leaves out a UUID or a serial that many machines have, such as "Default string".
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

// ownAddresses leaves out an IPv4 address that a pod has put beside Talos's own, since that is shared, as kube-vip's is.
func ownAddresses(node *talosx.Node, snapshot *talosx.Snapshot) []netip.Addr {
	own := slices.Clone(node.Addresses)
	if snapshot == nil || snapshot.Network.Data == nil {
		return own
	}

	for _, link := range snapshot.Network.Data.Links {
		for _, held := range link.Addresses {
			if len(link.Origins) > 0 && link.Origins[held.String()] == "" && held.Addr().Is4() && held.IsSingleIP() {
				own = slices.DeleteFunc(own, func(address netip.Addr) bool { return address == held.Addr() })
			}
		}
	}

	return own
}
