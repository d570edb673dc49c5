package preflight

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"

	"talos-manager/collections/intent"
)

// checkFirewall rejects rules that shut the Talos API to everyone, or etcd to another member.
// Open connections outlive a new rule, so neither would show at once.
func checkFirewall(s *parsedNode, all cluster) []issue {
	return append(s.checkPeersFirewalls(all), s.introduced(func(c config) []issue {
		var issues []issue

		// The firewall lets through whatever comes by KubeSpan or SideroLink.
		if blocksByDefault(c) && len(rulesFor(c, constants.ApidPort)) == 0 && len(c.all("SideroLinkConfig:")) == 0 {
			issues = append(issues, block(intent.NoAddress, "the firewall would block by default, and no NetworkRuleConfig opens TCP port %d, "+
				"so nothing could reach the Talos API.", constants.ApidPort))
		}

		if !s.isControlPlane() || c.hasKubeSpan() {
			return issues
		}

		shutOut := slices.DeleteFunc(all.controlPlanes().without(s), func(peer *parsedNode) bool { return peer.reachesEtcdOf(c) })
		if len(shutOut) > 0 {
			issues = append(issues, block(intent.QuorumLost, "the firewall would shut etcd's port %d to %s. "+
				"Open it to the control planes with a NetworkRuleConfig.", constants.EtcdPeerPort, labels(shutOut)))
		}

		return issues
	})...)
}

// checkPeersFirewalls rejects a new control plane that the members' rules do not know.
func (s *parsedNode) checkPeersFirewalls(all cluster) []issue {
	if !s.joins() || !s.isControlPlane() || s.next.hasKubeSpan() {
		return nil
	}

	closed := slices.DeleteFunc(all.controlPlanes(), func(peer *parsedNode) bool { return peer.Change != nil || s.reachesEtcdOf(peer.running) })
	if len(closed) == 0 {
		return nil
	}

	return []issue{block(intent.QuorumLost, "the firewall of %s shuts etcd's port %d to it. Open that to its address first.",
		labels(closed), constants.EtcdPeerPort)}
}

func (s *parsedNode) reachesEtcdOf(peer config) bool {
	return slices.ContainsFunc(s.possibleAddresses(), func(from netip.Addr) bool { return allowsTraffic(peer, constants.EtcdPeerPort, from) })
}

// possibleAddresses lists the addresses that the node has or is given. An invalid one stands for a future DHCP address.
func (s *parsedNode) possibleAddresses() []netip.Addr {
	found := append([]netip.Addr{s.Address}, s.Addresses...)

	for _, link := range configuredLinks(s.next) {
		for _, prefix := range link.addresses {
			found = append(found, prefix.Addr())
		}

		if s.joins() && link.vlan != "" {
			found = append(found, netip.Addr{})
		}
	}

	return found
}

func blocksByDefault(c config) bool { return c.text("NetworkDefaultActionConfig:ingress") == "block" }

func rulesFor(c config, port int) []value {
	return slices.DeleteFunc(c.all("NetworkRuleConfig:"), func(rule value) bool {
		return rule.text("portSelector.protocol") != "tcp" || !slices.ContainsFunc(rule.texts("portSelector.ports"), func(ports string) bool {
			bounds := strings.Split(ports, "-")
			low, _ := strconv.Atoi(strings.TrimSpace(bounds[0]))
			high, _ := strconv.Atoi(strings.TrimSpace(bounds[len(bounds)-1]))

			return low <= port && port <= high
		})
	})
}

// allowsTraffic follows Talos: where the default is to block, one rule must admit the source, and otherwise every rule for the port must.
func allowsTraffic(c config, port int, from netip.Addr) bool {
	covers := func(subnets []string) bool {
		return slices.ContainsFunc(prefixes(subnets), func(subnet netip.Prefix) bool { return subnet.Contains(from) })
	}
	admitted := func(rule value) bool {
		return !from.IsValid() || covers(rule.texts("ingress.subnet")) && !covers(rule.texts("ingress.except"))
	}

	if blocksByDefault(c) {
		return slices.ContainsFunc(rulesFor(c, port), admitted)
	}

	return !slices.ContainsFunc(rulesFor(c, port), func(rule value) bool { return !admitted(rule) })
}
