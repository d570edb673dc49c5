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
	n.config, n.activeWrite = cfg, n.activeWrite.next()
	n.takeAddresses(cfg)
	n.openVolumes(false)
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
	}
	if before != nil && !n.nameTaken {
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

// rename registers a new Kubernetes Node, and leaves the old one behind. A name that a living member has stays that one's.
func (n *Node) rename(hostname string) {
	moves := n.registered && hostname != n.hostname
	if moves {
		n.abandonKubernetesNode()
	}
	n.hostname = hostname
	name := n.nodename()
	n.nameTaken = slices.ContainsFunc(n.cluster.nodes, func(other *Node) bool {
		return other != n && other.alive() && !other.nameTaken && other.nodename() == name
	})
	if moves {
		n.startKubelet()
	}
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
