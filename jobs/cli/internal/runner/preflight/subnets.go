package preflight

import (
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections/intent"
)

// checkSubnets rejects a list of subnets that has none of the addresses that the node would have.
func (s *parsedNode) checkSubnets(c config, code intent.Code, program string, paths ...string) []issue {
	var issues []issue

	for _, path := range paths {
		if len(c.texts(path)) == 0 {
			continue
		}

		if own, known := s.addressesWith(c); known && !slices.ContainsFunc(own, func(address netip.Addr) bool { return admits(c.texts(path), address) }) {
			issues = append(issues, block(code, "none of its addresses is in %s, so %s would not start.", displayPath(path), program))
		}
	}

	return issues
}

// addressesWith lists the addresses that the node would have with c. known is false if DHCP or a tunnel may add a new one.
func (s *parsedNode) addressesWith(c config) (own []netip.Addr, known bool) {
	var (
		before, after = s.layoutOf(s.running), s.layoutOf(c)
		addressed     []segment
	)

	for _, link := range s.heldLinks() {
		for _, prefix := range ownPrefixes(link) {
			addressed = append(addressed, after.real.segments(link.Name, 0)...)

			// DHCP may give out again what was static.
			if !slices.Contains(valueOf(before.links[link.Name]).addresses, prefix) || valueOf(after.links[link.Name]).dhcp4 {
				own = append(own, prefix.Addr())
			}
		}
	}

	known = len(addressed) > 0 && tunnels(c) == tunnels(s.running)

	for name, link := range after.links {
		for _, prefix := range link.addresses {
			own = append(own, prefix.Addr())
		}

		isHeld := slices.ContainsFunc(after.segments(name, 0), func(way segment) bool { return slices.Contains(addressed, way) })
		if link.dhcp6 || link.dhcp4 && link.configured && !isHeld {
			known = false
		}
	}

	return own, known
}

// tunnels counts what may give a node an address that its config does not name.
func tunnels(c config) int {
	count := len(c.all("ExtensionServiceConfig:", "SideroLinkConfig:"))
	if c.hasKubeSpan() {
		count++
	}

	return count
}

func (c config) hasKubeSpan() bool {
	return c.isOn("machine.network.kubespan.enabled", "KubeSpanConfig:enabled")
}

// admits reports whether address matches a list of subnets, in which "!" excludes. A list of only exclusions matches all the rest.
func admits(subnets []string, address netip.Addr) bool {
	admitted := !slices.ContainsFunc(subnets, func(subnet string) bool { return !strings.HasPrefix(subnet, "!") })

	for _, subnet := range subnets {
		if text, excludes := strings.CutPrefix(subnet, "!"); first(prefixes([]string{text})).Contains(address) {
			admitted = !excludes
		}
	}

	return admitted
}
