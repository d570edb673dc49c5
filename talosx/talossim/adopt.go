package talossim

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"

	"talos-manager/kubex/kubesim"
)

// MoveOnConfigure has DHCP hand the node another address when it next leaves maintenance mode,
// if that is still vacant by then.
func (n *Node) MoveOnConfigure(address string) error {
	addr, err := parseAddress(address)
	if err != nil {
		return err
	}

	return n.fleet.change(func() error {
		if err := n.fleet.checkVacant(addr); err != nil {
			return err
		}
		n.nextLease = addr

		return nil
	})
}

// adopt makes cfg the running configuration of a member.
func (n *Node) adopt(cfg *machineConfig) {
	before, c := n.config, n.cluster
	n.config = cfg
	n.takeAddresses(cfg)
	if name := n.hostnameFrom(cfg); before == nil || cfg.hostname() != before.hostname() {
		n.rename(name)
	}
	if n.role == ControlPlane {
		c.endpoint = cfg.Cluster().Endpoint()
		if vip := cfg.vip(); !c.vip.IsValid() && simulated.Contains(vip) && n.fleet.checkVacant(vip) == nil {
			c.vip, n.fleet.vips[vip] = vip, c
		}
	}
	if before != nil {
		n.followComponents(before)
		n.kubernetes().UpdateNode(n.nodename(), func(node *kubesim.Node) { cfg.describe(node, before) })
	}
}

// describe puts on a Node what differs from the configuration before, which may be nil.
func (cfg *machineConfig) describe(node *kubesim.Node, before *machineConfig) {
	if before == nil {
		node.KubeletVersion = cmp.Or(imageVersion(cfg.componentImage(kubelet)), node.KubeletVersion)
	}
	labels := map[string]string{}
	maps.Copy(labels, node.Labels)
	if before != nil {
		for key := range before.Machine().NodeLabels() {
			delete(labels, key)
		}
	}
	maps.Copy(labels, cfg.Machine().NodeLabels())
	node.Labels = labels
}

func imageVersion(image string) string {
	version, err := v1alpha1.KubernetesVersionFromImageRef(image)
	if err != nil {
		return ""
	}

	return "v" + strings.TrimSuffix(strings.TrimSuffix(version.String(), "-fat"), "-slim")
}

func (cfg *machineConfig) role() Role {
	if cfg.Machine().Type().IsControlPlane() {
		return ControlPlane
	}

	return Worker
}

func (cfg *machineConfig) hostname() string {
	if h := cfg.NetworkHostnameConfig(); h != nil {
		return h.Hostname()
	}

	return ""
}

// hostnameFrom prefers the configuration's name to DHCP's, and that to one which Talos makes up.
func (n *Node) hostnameFrom(cfg *machineConfig) string {
	madeUp := strings.ReplaceAll(n.addresses[0].String(), ".", "-")
	if cfg.NetworkHostnameConfig().AutoHostname() == nethelpers.AutoHostnameKindStable {
		id := strings.ToLower(n.discoveryID)
		madeUp = id[1:4] + "-" + id[4:7]
	}

	return cmp.Or(cfg.hostname(), n.dhcpName, "talos-"+madeUp)
}

// rename registers a new Kubernetes Node, and leaves the old one behind.
func (n *Node) rename(hostname string) {
	if !n.registered || hostname == n.hostname {
		n.hostname = hostname

		return
	}
	n.abandonKubernetesNode()
	n.hostname = hostname
	n.startKubelet()
}

func (cfg *machineConfig) vip() netip.Addr {
	if docs := cfg.NetworkVirtualIPConfigs(); len(docs) > 0 {
		return docs[0].VIP()
	}
	for _, device := range cfg.Machine().Network().Devices() {
		if vip := device.VIPConfig(); vip != nil {
			addr, _ := netip.ParseAddr(vip.IP())

			return addr
		}
	}

	return netip.Addr{}
}

// staticAddress replaces the lease, unless it is beside one.
type staticAddress struct {
	addr   netip.Addr
	beside bool
}

func (n *Node) staticAddresses(cfg *machineConfig) (static []staticAddress) {
	add := func(link, text string, dhcp bool) {
		host, _, _ := strings.Cut(text, "/")
		otherCard := false
		for card := 1; card < n.cards(); card++ {
			otherCard = otherCard || link == cardName(card)
		}
		if addr, err := parseAddress(host); err == nil {
			static = append(static, staticAddress{addr: addr, beside: dhcp || otherCard})
		}
	}
	for _, device := range cfg.Machine().Network().Devices() {
		for _, text := range device.Addresses() {
			add(device.Interface(), text, device.DHCP())
		}
	}
	for _, link := range cfg.NetworkCommonLinkConfigs() {
		for _, a := range link.Addresses() {
			add(link.Name(), a.Address().String(), false)
		}
	}

	return static
}

// takeAddresses claims the configuration's static addresses, of which only those in 127.0.0.0/8 can be simulated.
func (n *Node) takeAddresses(cfg *machineConfig) {
	placed := false
	for _, s := range n.staticAddresses(cfg) {
		switch {
		case slices.Contains(n.ownAddresses(), s.addr):
			placed = placed || s.addr == n.addresses[0]
		case n.fleet.checkVacant(s.addr) != nil:
			n.fleet.violate("%s was given the address %s, which is in use", n.addresses[0], s.addr)
		case s.beside || placed:
			n.addresses, n.fleet.owners[s.addr] = append(n.addresses, s.addr), n
		default:
			n.lease, placed = cmp.Or(n.lease, n.addresses[0]), true
			n.moveTo(s.addr)
		}
	}
	if !placed {
		n.returnToLease()
	}
}

func (n *Node) returnToLease() {
	if !n.lease.IsValid() {
		return
	}
	if n.fleet.checkVacant(n.lease) != nil {
		n.lease = n.fleet.spareAddress()
	}
	n.moveTo(n.lease)
	n.lease = netip.Addr{}
}

func (n *Node) moveTo(addr netip.Addr) {
	delete(n.fleet.owners, n.addresses[0])
	n.fleet.touch(n.addresses[0])
	n.addresses[0], n.fleet.owners[addr] = addr, n
}
