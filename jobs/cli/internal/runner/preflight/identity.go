package preflight

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"talos-manager/collections/intent"
)

// The things that no two nodes may share.
const (
	nameClaim    = "name"
	addressClaim = "address"
)

// uniqueValue is a name, address or key that no two nodes may share.
type uniqueValue struct{ kind, value string }

// claim is a node's use of a uniqueValue.
type claim struct {
	uniqueValue
	// path is where the config sets the value. It is empty for a value that the node was only observed to have.
	path string
	// vip marks an address that nodes share by design. secret marks a value that no message shows.
	vip, secret bool
	// isNew means that the node does not have it yet.
	isNew bool
}

// uniqueSettings are the settings, other than names and addresses, that differ from node to node.
var uniqueSettings = []struct {
	kind   string
	secret bool
	paths  []string
}{
	{"WireGuard key", true, []string{"machine.network.interfaces.wireguard.privateKey", "WireguardConfig:privateKey"}},
	{"SideroLink token", true, []string{"SideroLinkConfig:uniqueToken"}},
	{"MAC address", false, []string{"BondConfig:hardwareAddr", "BridgeConfig:hardwareAddr"}},
	{"DHCP identifier", false, []string{
		"machine.network.interfaces.dhcpOptions.duidv6", "machine.network.interfaces.vlans.dhcpOptions.duidv6", "DHCPv4Config:duidRaw", "DHCPv6Config:duidRaw",
	}},
	{"provider ID", false, []string{
		"machine.kubelet.extraArgs.provider-id", "machine.kubelet.extraConfig.providerID", "KubeletConfig:extraArgs.provider-id", "KubeletConfig:config.providerID",
	}},
	{"BGP router ID", false, []string{"BGPInstanceConfig:routerID"}},
}

// uniqueAddressPaths name an address, or a URL with one, at which a program of the node listens or is to be found.
var uniqueAddressPaths = slices.Concat(
	kubelet.argPaths("node-ip", "address"),
	apiServer.argPaths("advertise-address", "bind-address"),
	controllerManager.argPaths("bind-address"),
	scheduler.argPaths("bind-address"),
	[]string{
		"machine.kubelet.extraConfig.address", "KubeletConfig:config.address", "cluster.etcd.extraArgs.advertise-client-urls",
		"cluster.etcd.extraArgs.initial-advertise-peer-urls", "cluster.etcd.extraArgs.listen-metrics-urls",
	},
)

func checkIdentity(s *parsedNode, all cluster) []issue {
	var issues []issue

	for i, own := range s.claims {
		if !own.isNew || slices.ContainsFunc(s.claims[:i], func(earlier claim) bool { return earlier.uniqueValue == own.uniqueValue }) {
			continue
		}

		holders := slices.DeleteFunc(slices.Clone(all), func(other *parsedNode) bool {
			return other != s && !slices.ContainsFunc(other.claims, func(theirs claim) bool {
				return theirs.uniqueValue == own.uniqueValue && (!theirs.vip || !own.vip)
			})
		})
		if len(holders) == 1 {
			continue
		}

		what := own.kind + " " + own.value
		if own.secret {
			what = own.kind
		}

		issues = append(issues, block(intent.SharedIdentity, "the %s in %s must be unique, and %s would share it. "+
			"Set it in a patch for one machine, with a value of its own.", what, displayPath(own.path), labels(holders)))
	}

	return issues
}

// claimsOf lists what the node would hold: what its next config sets, and what it has now by other means than its config.
func claimsOf(s *parsedNode) []claim {
	before, claims := claimsIn(s.running), claimsIn(s.next)

	var seen []claim

	for _, address := range append([]netip.Addr{s.Address}, s.Addresses...) {
		if address.IsValid() {
			seen = append(seen, claim{uniqueValue: uniqueValue{addressClaim, address.String()}})
		}
	}

	if name := cmp.Or(s.KubernetesName, ShortName(s.Hostname)); name != "" && !s.joins() {
		seen = append(seen, claim{uniqueValue: uniqueValue{nameClaim, strings.ToLower(name)}})
	}

	holds := func(list []claim, wanted claim) bool {
		return slices.ContainsFunc(list, func(c claim) bool { return c.uniqueValue == wanted.uniqueValue && c.vip == wanted.vip })
	}

	for i, c := range claims {
		// On a machine that joins, every claim is new.
		claims[i].isNew = s.joins() || !holds(before, c) && !holds(seen, c)
	}

	renamed := slices.ContainsFunc(claims, func(c claim) bool { return c.kind == nameClaim })

	for _, c := range seen {
		if !holds(before, c) && (c.kind != nameClaim || !renamed) {
			claims = append(claims, c)
		}
	}

	return claims
}

func claimsIn(c config) []claim {
	claims := slices.Concat(nameClaims(c), addressClaims(c))

	for _, setting := range uniqueSettings {
		for _, path := range setting.paths {
			for _, text := range c.texts(path) {
				if !setting.secret {
					text = strings.ToLower(text)
				}

				claims = append(claims, claim{uniqueValue: uniqueValue{setting.kind, text}, path: path, secret: setting.secret})
			}
		}
	}

	return claims
}

// nameClaims spells names as Kubernetes would, which drops the domain unless it is told not to.
func nameClaims(c config) []claim {
	var claims []claim

	add := func(path, name string) {
		if name != "" {
			claims = append(claims, claim{uniqueValue: uniqueValue{nameClaim, strings.ToLower(name)}, path: path})
		}
	}

	nodeName := ShortName
	if c.isOn("machine.kubelet.registerWithFQDN", "KubeNodeConfig:registerWithFQDN") {
		nodeName = strings.ToLower
	}

	for _, path := range []string{"machine.network.hostname", "HostnameConfig:hostname"} {
		add(path, nodeName(c.text(path)))
	}

	// The config's hostname overrides the kernel's.
	if len(claims) == 0 {
		add(kernelArgsPath, nodeName(kernelHostname(c.kernelArgs())))
	}

	for _, path := range kubelet.argPaths("hostname-override") {
		add(path, c.text(path))
	}

	return claims
}

// ShortName is the name that Talos gives the Kubernetes node of a machine with this hostname.
func ShortName(hostname string) string {
	short, _, _ := strings.Cut(strings.ToLower(hostname), ".")

	return strings.ReplaceAll(short, "_", "-")
}

func addressClaims(c config) []claim {
	var (
		claims []claim
		// shared are addresses that many nodes may name: VIPs, anycast addresses, and the cluster's endpoint.
		shared = []netip.Addr{addressIn(c.text("cluster.controlPlane.endpoint", "KubeClusterConfig:endpoint"))}
	)

	add := func(path string, address netip.Addr, vip bool) {
		if address.IsValid() && !address.IsUnspecified() && !address.IsLinkLocalUnicast() && !isLocalhost(address) {
			claims = append(claims, claim{uniqueValue: uniqueValue{addressClaim, address.String()}, path: path, vip: vip})
		}
	}

	for _, link := range configuredLinks(c) {
		for _, vip := range link.vips {
			shared = append(shared, vip)
			add(link.path, vip, true)
		}

		for _, prefix := range link.addresses {
			if link.local {
				shared = append(shared, prefix.Addr())
			} else {
				add(link.path, prefix.Addr(), false)
			}
		}
	}

	for _, setting := range kernelAddresses(c.kernelArgs()) {
		add(kernelArgsPath, setting.address, false)
	}

	for _, path := range uniqueAddressPaths {
		for text := range strings.SplitSeq(strings.Join(c.texts(path), ","), ",") {
			if address := addressIn(text); !slices.Contains(shared, address) {
				add(path, address, false)
			}
		}
	}

	return claims
}

// isLocalhost is narrower than IsLoopback, since simulated nodes have addresses in 127.0.0.0/8.
func isLocalhost(address netip.Addr) bool {
	return address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// addressIn reads an address, or that of a URL. It is invalid for anything else.
func addressIn(text string) netip.Addr {
	if link, err := url.Parse(text); err == nil && link.Host != "" {
		text = link.Hostname()
	}

	address, _ := netip.ParseAddr(strings.TrimSpace(text))

	return address
}
