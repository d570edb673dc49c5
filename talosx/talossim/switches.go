package talossim

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"
)

// Fault is what is wrong with a node. The zero value is a healthy node.
type Fault struct {
	// Down refuses connections and Silent drops packets. Either way the node is dead to its
	// cluster too: it turns NotReady and loses the VIP, but lingers in discovery.
	Down, Silent bool
	// Firewalled drops the packets of clients only. The node stays healthy and can be proxied to.
	Firewalled bool
	// HangHandshake accepts connections and never starts TLS.
	HangHandshake bool
	// ResetAfterAlert resets the connection on rejecting a certificate, so that the client may see
	// a broken pipe in place of the reason.
	ResetAfterAlert bool
	// CertificateAhead dates the node's certificate ahead, as a client whose clock is behind sees it.
	CertificateAhead time.Duration
	// Hang completes TLS and answers no call.
	Hang bool
	// HangMethods never answers these calls, given by short name such as "EtcdMemberList" or "List".
	HangMethods []string
	// Delay holds up every call.
	Delay time.Duration
	// Replies are sent as they are, in place of the real ones. The key is a call's short name, or a
	// path of the Kubernetes API such as "/version".
	Replies map[string][]byte
	// DeniedResources are "not authorized", UnsupportedResources are unknown to the node, and
	// MissingResources have no items. All hold full types such as "Disks.block.talos.dev".
	DeniedResources, UnsupportedResources, MissingResources []string
	// UnhealthyServices fail their health check, and the machine is not ready.
	UnhealthyServices []string
	// EtcdNoSpace raises the NOSPACE alarm for this node's etcd member.
	EtcdNoSpace bool
	// EtcdLearner makes this node's etcd member a learner.
	EtcdLearner bool
	// BreakLogsAfter ends every log stream with an error after this many bytes, if it has more.
	BreakLogsAfter int
	// NeverReturns keeps the node off once a call has rebooted it, until the fault is healed.
	NeverReturns bool
	// HangsOnReboot leaves the node about to go down, still answering, until the fault is healed.
	// A reboot in any mode but the default gets through, also to a node that hangs already.
	HangsOnReboot bool
	// ReturnsOnOldVersion boots what ran before, in place of what an upgrade or rollback chose.
	ReturnsOnOldVersion bool
	// InstallerExitCode fails the installer of an upgrade. The older API then reboots into the old version.
	InstallerExitCode int32
	// TruncateSnapshot ends an etcd snapshot halfway, without an error.
	TruncateSnapshot bool
	// HoldsInstaller keeps an installer running, that of a first install or of an upgrade by either API.
	HoldsInstaller bool
	// CrashingPods crash at once. When they are next made, PendingPods get no container, and StartingPods
	// one that runs and does not work yet. All hold static pods by component, such as "kube-scheduler".
	CrashingPods, PendingPods, StartingPods []string
	// KeepsOldPods leaves static pods running, and ready, after a change that replaces them.
	KeepsOldPods bool
	// APIServerNotReady fails /readyz, while the API server answers all else and its pod counts as ready.
	APIServerNotReady bool
	// Unlabelled keeps the control-plane label off the Node of a control plane that joins.
	Unlabelled bool
}

// ResetSpec says what a reset leaves behind. The zero value is Talos's graceful reset of the STATE
// and EPHEMERAL partitions: the node leaves etcd and discovery, and its Kubernetes Node stays, NotReady.
type ResetSpec struct {
	// StayInEtcd leaves a stale etcd member, as a reset that is not graceful does.
	StayInEtcd bool
	// StayInDiscovery leaves a stale entry until Cluster.ExpireDiscovery, as reinstalling from outside does.
	StayInDiscovery bool
	// DeleteKubernetesNode tidies up as an operator would.
	DeleteKubernetesNode bool
	// WipeDisk also erases Talos, which then boots from the network.
	WipeDisk bool
}

// SetFault replaces the node's fault. Calls that were hanging go on if the reason is gone.
func (n *Node) SetFault(fault Fault) {
	for _, list := range []*[]string{
		&fault.HangMethods, &fault.DeniedResources, &fault.UnsupportedResources, &fault.MissingResources, &fault.UnhealthyServices,
		&fault.CrashingPods, &fault.PendingPods, &fault.StartingPods,
	} {
		*list = slices.Clone(*list)
	}
	fault.Replies = maps.Clone(fault.Replies)
	n.edit(func() { n.fault = fault })
}

// SetReady sets the Ready condition of the node's Kubernetes Node, which its machine status follows.
func (n *Node) SetReady(ready bool) { n.edit(func() { n.notReady = !ready }) }

// SetUUID changes the UUID that the node reports, as an override in its META partition does.
func (n *Node) SetUUID(uuid string) {
	n.edit(func() {
		if !n.hardware.noSMBIOS {
			n.hardware.uuid = uuid
		}
	})
}

// SetHostname renames the node. A member registers a new Kubernetes Node, and the old one stays, NotReady.
func (n *Node) SetHostname(hostname string) {
	n.edit(func() {
		if n.cluster == nil {
			n.dhcpName, n.hostname = hostname, hostname

			return
		}
		if hostname != "" {
			n.rename(hostname)
			if n.config != nil && n.config.generated && n.saved == nil {
				n.config = nil
			}
		}
	})
}

// SetVersion reboots the node into another version of Talos.
func (n *Node) SetVersion(version string) error {
	r, err := parseRelease(version)
	if err != nil {
		return err
	}
	n.edit(func() {
		n.release, n.bootsOther, n.rewritten = r, false, nil
		n.asIfAlways()
		n.boot()
	})

	return nil
}

// Reboot restarts the node in an instant. Connections break, and its new certificate forgets the
// addresses that it no longer has.
func (n *Node) Reboot() { n.edit(n.boot) }

// Reset returns the node to maintenance mode, as ResetWith does for the zero ResetSpec.
func (n *Node) Reset() { n.ResetWith(ResetSpec{}) }

// ResetWith returns the node to maintenance mode at the same addresses.
func (n *Node) ResetWith(spec ResetSpec) {
	n.edit(func() {
		if n.cluster != nil {
			n.cluster.release(n, spec)
		}
		n.forgetConfig()
		n.installed = n.installed && !spec.WipeDisk
		n.boot()
	})
}

// Unplug takes the machine away for good and frees its addresses. Its cluster is not told.
func (n *Node) Unplug() { n.edit(n.unplug) }

// Move changes the node's primary address without a reboot, so its certificate keeps the old one.
func (n *Node) Move(address string) error {
	return n.claim(address, n.moveTo)
}

// AddAddress gives the node a further address, on another network card.
func (n *Node) AddAddress(address string) error {
	return n.claim(address, func(addr netip.Addr) { n.addresses = append(n.addresses, addr) })
}

// AddOverlay gives the node an address on a tunnel link, in place of any that it had there.
func (n *Node) AddOverlay(kind OverlayKind, address string) error {
	if _, err := parseOverlays(map[OverlayKind]string{kind: address}); err != nil {
		return err
	}

	return n.claim(address, func(addr netip.Addr) {
		if old, ok := n.overlays[kind]; ok {
			delete(n.fleet.owners, old)
			n.fleet.touch(old)
		}
		n.overlays[kind] = addr
	})
}

// Swap exchanges the primary addresses of two nodes in one step.
func (f *Fleet) Swap(a, b *Node) error {
	return f.change(func() error {
		if err := errors.Join(f.checkPresent(a), f.checkPresent(b)); err != nil {
			return err
		}
		a.addresses[0], b.addresses[0] = b.addresses[0], a.addresses[0]
		for _, n := range []*Node{a, b} {
			f.owners[n.addresses[0]] = n
			n.settle()
		}

		return nil
	})
}

func (f *Fleet) checkPresent(n *Node) error {
	switch {
	case n == nil || n.fleet != f:
		return errors.New("the node is not part of this fleet")
	case n.unplugged:
		return fmt.Errorf("the node that was at %s is unplugged", n.addresses[0])
	default:
		return nil
	}
}

func (n *Node) claim(address string, assign func(netip.Addr)) error {
	addr, err := parseAddress(address)
	if err != nil {
		return err
	}

	return n.fleet.change(func() error {
		if err := errors.Join(n.fleet.checkPresent(n), n.fleet.checkVacant(addr)); err != nil {
			return err
		}
		assign(addr)
		n.fleet.owners[addr] = n
		n.settle()

		return nil
	})
}

func (n *Node) edit(edit func()) {
	n.fleet.apply(func() {
		edit()
		n.settle()
	})
}

func (n *Node) unplug() {
	if n.unplugged {
		return
	}
	n.unplugged = true
	for _, addr := range n.ownAddresses() {
		delete(n.fleet.owners, addr)
		n.fleet.touch(addr)
	}
}

// settle draws the consequences of a change to the node.
func (n *Node) settle() {
	n.fleet.touch(n.ownAddresses()...)
	if n.alive() {
		n.undiscovered, n.diedWithVIP = false, false
	}
	if n.cluster != nil {
		if n.role == ControlPlane {
			n.cluster.settle()
		}
		n.settleExtensions()
		n.cluster.countDown(n)
		n.publish()
	}
	n.rememberAddresses()
}

func (n *Node) rememberAddresses() {
	for _, held := range n.heldAddresses() {
		known := slices.ContainsFunc(n.everHeld, func(p netip.Prefix) bool { return p.Addr() == held.prefix.Addr() })
		if !known && !held.pod {
			n.everHeld = append(n.everHeld, held.prefix)
		}
	}
	slices.SortFunc(n.everHeld, byAddress)
}
