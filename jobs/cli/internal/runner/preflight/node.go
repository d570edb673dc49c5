package preflight

import (
	"cmp"
	"net/netip"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// Node is what was seen of a member, or of a machine that joins.
type Node struct {
	intent.Node
	// Change is nil for a member that stays as it is.
	Change *Change

	// Running and Staged are a member's configs. Staged is nil unless it differs.
	Running, Staged []byte
	Snapshot        *talosx.Snapshot
	// Addresses are those that a member holds, without VIPs.
	Addresses []netip.Addr
	// EtcdVersion is empty unless the node's etcd answered.
	EtcdVersion string

	// Makeup and Files are read only of a node that changes. Files says which of FilesNeeded it has.
	Makeup talosops.Makeup
	Files  map[string]bool
	// Kernel is read only of a member that is given an Installer.
	Kernel talosops.Kernel
	// Unread says why the config of a node that stays, or the Makeup or Kernel of one that changes, is unknown.
	Unread string
}

// Change is what an intent would do to a node. Empty fields stay as they are.
type Change struct {
	Config                       []byte
	Talos, Installer, Kubernetes string

	Joins, Reboots, RollsBack bool
	// KeepsKernelArgs means that the Installer is given the config's extraKernelArgs.
	KeepsKernelArgs bool
	// RegistryNamed means that a person chose the Installer's registry.
	RegistryNamed bool
}

// parsedNode is a node with its configs parsed. Each is nil if there is none, or it is unknown.
type parsedNode struct {
	*Node
	running, next config
	claims        []claim
	versions      componentVersions
}

type cluster []*parsedNode

func parseNode(node *Node) *parsedNode {
	s := &parsedNode{Node: node, running: parseConfig(node.Running)}

	switch {
	case node.Change != nil && node.Change.Config != nil:
		s.next = parseConfig(node.Change.Config)
	case node.Staged != nil:
		s.next = parseConfig(node.Staged)
	default:
		s.next = s.running
	}

	s.claims, s.versions = claimsOf(s), versionsOf(s)

	return s
}

func newCluster(nodes []*Node) cluster {
	all := make(cluster, len(nodes))
	for i, node := range nodes {
		all[i] = parseNode(node)
	}

	return all
}

func (c cluster) without(node *parsedNode) cluster {
	return slices.DeleteFunc(slices.Clone(c), func(other *parsedNode) bool { return other == node })
}

func (c cluster) controlPlanes() cluster {
	return slices.DeleteFunc(slices.Clone(c), func(node *parsedNode) bool { return !node.isControlPlane() })
}

func (s *parsedNode) joins() bool { return s.Change != nil && s.Change.Joins }

func (s *parsedNode) isControlPlane() bool {
	if s.running == nil && s.next == nil {
		return s.Role == string(talosx.ControlPlane)
	}

	return s.running.isControlPlane() || s.running == nil && s.next.isControlPlane()
}

func (s *parsedNode) nextTalos() string {
	if s.Change == nil {
		return s.TalosVersion
	}

	return cmp.Or(s.Change.Talos, s.TalosVersion)
}

// installer is the image that the node is installed from next. It is empty if the change installs nothing.
func (s *parsedNode) installer() string {
	if s.Change.Joins {
		return cmp.Or(s.Change.Installer, s.next.installImage())
	}

	return s.Change.Installer
}

func (s *parsedNode) snapshot() talosx.Snapshot { return valueOf(s.Snapshot) }

func (s *parsedNode) secureBoot() bool { return valueOf(s.snapshot().Status.Data).SecureBoot }

func (s *parsedNode) image() talosx.Extensions { return valueOf(s.snapshot().Extensions.Data) }

func (s *parsedNode) heldLinks() []talosx.Link { return valueOf(s.snapshot().Network.Data).Links }

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}

	return value
}
