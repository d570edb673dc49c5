package talossim

import (
	"bytes"
	"path"
	"slices"
	"strconv"
	"strings"

	networkpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/network"
	"github.com/siderolabs/talos/pkg/machinery/cel/celenv"
	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/proto"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
)

// wiring is what a configuration makes of a machine's network cards. Its links are keyed by their real names.
type wiring struct {
	node    *Node
	aliases map[string]string // by card name
	logical map[string]logicalLink
	// configured links get no DHCP unless it is asked for, and disabled ones carry nothing.
	configured, disabled map[string]bool
	dhcp                 []string
	static               []linkAddress
}

// logicalLink is a bond, a bridge or a VLAN.
type logicalLink struct {
	kind  string
	lower []string
}

type linkAddress struct{ link, address string }

func (n *Node) wire(cfg *machineConfig) *wiring {
	w := &wiring{node: n, aliases: map[string]string{}, logical: map[string]logicalLink{}, configured: map[string]bool{}, disabled: map[string]bool{}}
	w.addAliases(cfg.NetworkLinkAliasConfigs())
	for _, arg := range n.kernelArgs {
		w.addKernelArg(arg)
	}
	for _, device := range cfg.Machine().Network().Devices() {
		names := []string{w.resolve(device.Interface())}
		if device.Selector() != nil {
			names = w.selected(device.Selector())
		}
		for _, name := range names {
			w.addDevice(name, device)
		}
	}
	for _, doc := range cfg.NetworkCommonLinkConfigs() {
		w.addDocument(doc)
	}
	for _, doc := range cfg.NetworkDHCPv4Configs() {
		w.dhcp = append(w.dhcp, w.resolve(doc.Name()))
	}
	if first := n.cardName(0); cfg.RunDefaultDHCPOperators() && !w.configured[first] {
		w.dhcp = append(w.dhcp, first)
	}

	return w
}

// addAliases skips a fixed alias that matches several cards, as Talos does.
func (w *wiring) addAliases(docs []config.NetworkLinkAliasConfig) {
	if len(docs) == 0 {
		return
	}
	n := w.node
	cards := make([]int, n.cards())
	for card := range cards {
		cards[card] = card
	}
	slices.SortFunc(cards, func(a, b int) int { return bytes.Compare(n.hardware.mac(a), n.hardware.mac(b)) })
	byName := func(a, b config.NetworkLinkAliasConfig) int { return strings.Compare(a.Name(), b.Name()) }

	for _, doc := range slices.SortedFunc(slices.Values(docs), byName) {
		matched := slices.DeleteFunc(slices.Clone(cards), func(card int) bool { return !w.matches(doc, card) })
		if len(matched) > 1 && !doc.IsPatternAlias() {
			continue
		}
		for i, card := range slices.DeleteFunc(matched, func(card int) bool { return w.aliases[n.cardName(card)] != "" }) {
			w.aliases[n.cardName(card)] = strings.Replace(doc.Name(), "%d", strconv.Itoa(i), 1)
		}
	}
}

func (w *wiring) matches(doc config.NetworkLinkAliasConfig, card int) bool {
	var spec networkpb.LinkStatusSpec
	status := network.NewLinkStatus(network.NamespaceName, w.node.cardName(card))
	*status.TypedSpec() = w.node.card(card)
	if proto.ResourceSpecToProto(status, &spec) != nil {
		return false
	}
	matches, err := doc.LinkSelector().EvalBool(celenv.LinkLocator(), map[string]any{"link": &spec})

	return matches && err == nil
}

// resolve turns an alias or an alternative name into the card's own.
func (w *wiring) resolve(name string) string {
	for card := range w.node.cards() {
		if own := w.node.cardName(card); name != "" && (w.aliases[own] == name || slices.Contains(w.node.card(card).AltNames, name)) {
			return own
		}
	}

	return name
}

// selected is every card that a v1alpha1 selector matches.
func (w *wiring) selected(selector config.NetworkDeviceSelector) (names []string) {
	for card := range w.node.cards() {
		spec := w.node.card(card)
		asks, matches := selector.Physical() != nil, selector.Physical() == nil || *selector.Physical()
		for _, pair := range [][2]string{
			{selector.HardwareAddress(), spec.HardwareAddr.String()},
			{selector.PermanentAddress(), spec.PermanentAddr.String()},
			{selector.PCIID(), spec.PCIID},
			{selector.KernelDriver(), spec.Driver},
			{selector.Bus(), spec.BusPath},
		} {
			if pair[0] != "" {
				same, _ := path.Match(pair[0], pair[1])
				asks, matches = true, matches && same
			}
		}
		if asks && matches {
			names = append(names, w.node.cardName(card))
		}
	}

	return names
}

// addKernelArg reads ip=ADDRESS:SERVER:GATEWAY:MASK:HOSTNAME:LINK:AUTOCONF and ip=LINK:dhcp.
func (w *wiring) addKernelArg(arg string) {
	value, ok := strings.CutPrefix(arg, "ip=")
	fields := strings.Split(value, ":")
	switch link := w.node.cardName(0); {
	case !ok || len(fields) < 2:
	case len(fields) == 2 && fields[1] == "dhcp":
		w.dhcp = append(w.dhcp, w.resolve(fields[0]))
	case fields[0] != "":
		if len(fields) > 5 && fields[5] != "" {
			link = w.resolve(fields[5])
		}
		w.configured[link], w.static = true, append(w.static, linkAddress{link, fields[0]})
	}
}

func (w *wiring) addDevice(name string, device config.Device) {
	w.configured[name], w.disabled[name] = true, device.Ignore()
	if bond := device.Bond(); bond != nil {
		members := slices.Clone(bond.Interfaces())
		for _, selector := range bond.Selectors() {
			members = append(members, w.selected(selector)...)
		}
		w.addLogical(name, network.LinkKindBond, members...)
	}
	if bridge := device.Bridge(); bridge != nil {
		w.addLogical(name, network.LinkKindBridge, bridge.Interfaces()...)
	}
	if port := device.BridgePort(); port != nil {
		w.addLogical(port.Master(), network.LinkKindBridge, name)
	}
	if device.DHCP() && device.DHCPOptions().IPv4() {
		w.dhcp = append(w.dhcp, name)
	}
	w.addStatic(name, device.Addresses()...)
	for _, vlan := range device.Vlans() {
		tagged := nethelpers.VLANLinkName(name, vlan.ID())
		w.addLogical(tagged, network.LinkKindVLAN, name)
		w.addStatic(tagged, vlan.Addresses()...)
	}
}

func (w *wiring) addDocument(doc config.NetworkCommonLinkConfig) {
	name := w.resolve(doc.Name())
	w.disabled[name] = !doc.Up().ValueOr(true)
	switch doc := doc.(type) {
	case config.NetworkBondConfig:
		w.addLogical(name, network.LinkKindBond, doc.Links()...)
	case config.NetworkBridgeConfig:
		w.addLogical(name, network.LinkKindBridge, doc.Links()...)
	case config.NetworkVLANConfig:
		w.addLogical(name, network.LinkKindVLAN, doc.ParentLink())
	}
	for _, a := range doc.Addresses() {
		w.addStatic(name, a.Address().String())
	}
}

func (w *wiring) addLogical(name, kind string, lower ...string) {
	link := logicalLink{kind: kind, lower: w.logical[name].lower}
	for _, member := range lower {
		member = w.resolve(member)
		link.lower, w.configured[member] = append(link.lower, member), true
	}
	w.logical[name] = link
}

func (w *wiring) addStatic(link string, addresses ...string) {
	for _, address := range addresses {
		host, _, _ := strings.Cut(address, "/")
		w.static = append(w.static, linkAddress{link, host})
	}
}

// master is the bond or bridge that a link is part of, or "".
func (w *wiring) master(name string) string {
	for master, link := range w.logical {
		if link.kind != network.LinkKindVLAN && slices.Contains(link.lower, name) {
			return master
		}
	}

	return ""
}

// carriers are the cards by which an address on a link can be reached. One on a member of a bond cannot.
func (w *wiring) carriers(name string) (cards []int, tagged bool) {
	if w.master(name) != "" {
		return nil, false
	}
	seen := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		link := queue[0]
		if seen[link] || w.disabled[link] {
			continue
		}
		seen[link], tagged = true, tagged || w.logical[link].kind == network.LinkKindVLAN
		queue = append(queue, w.logical[link].lower...)
		for card := range w.node.cards() {
			if w.node.cardName(card) == link {
				cards = append(cards, card)
			}
		}
	}

	return cards, tagged
}

// leaseLink is the link that gets the machine's lease, or "". DHCP on another card, or in a VLAN, would get another.
func (w *wiring) leaseLink() string {
	for _, link := range w.dhcp {
		if cards, tagged := w.carriers(link); slices.Contains(cards, 0) && !tagged {
			return link
		}
	}

	return ""
}
