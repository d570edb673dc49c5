package talossim

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"talos-manager/kubex/kubesim"
)

// ClusterSpec describes a cluster. Only Name is required.
type ClusterSpec struct {
	Name string
	// TalosVersion is the default of its nodes. KubernetesVersion defaults to one that it supports.
	TalosVersion, KubernetesVersion string
	// ControlPlanes defaults to a single node.
	ControlPlanes, Workers []NodeSpec
	// VIP is an address that one living control plane holds, once the cluster is bootstrapped.
	VIP string
	// ForeignVIP means that a pod such as kube-vip puts the VIP on the link, so Talos has no spec of it.
	ForeignVIP bool
	// KubernetesEndpoint is the URL in kubeconfigs. It defaults to port 6443 of the VIP, or else
	// of the first control plane's first address, and does not follow a move.
	KubernetesEndpoint string
	// CertSANs are further names and addresses for the nodes' certificates.
	CertSANs []string
	// Discovery defaults to DiscoveryOn.
	Discovery Discovery
	// NotBootstrapped leaves etcd and Kubernetes waiting for Cluster.Bootstrap.
	NotBootstrapped bool
	// RegisterWithFQDN names Kubernetes Nodes with their domain.
	RegisterWithFQDN bool
	// NoRBAC makes every certificate an administrator's, on nodes up to Talos 1.11.
	NoRBAC bool
	// CACertificate and CAKey are the Talos authority, in PEM. By default it is a new one.
	CACertificate, CAKey []byte
}

// Cluster is a set of provisioned nodes that share their secrets.
type Cluster struct {
	fleet             *Fleet
	name              string
	talos             release
	kubernetesVersion string
	certSANs          []string
	registerWithFQDN  bool
	noRBAC            bool
	foreignVIP        bool
	pki               *clusterPKI
	etcd              *etcdCluster

	// The rest is guarded by the fleet's lock.
	endpoint       *url.URL
	vip            netip.Addr
	nodes          []*Node
	controlPlanes  []*Node
	joins          int
	joinsByRole    map[Role]int
	bootstrapped   bool
	kubernetesDown bool
	etcdLeaderless bool
	vipHolder      *Node
	vipLease       *Node // a holder that died, until its lease in etcd has run out
	discovery      Discovery
	staleMembers   []member
	noCNI          bool
	down           map[*Node]struct{}
	mostDown       int
	lostQuorum     bool
}

// AddCluster makes the machines of spec and provisions them. On error the fleet is unchanged.
func (f *Fleet) AddCluster(spec ClusterSpec) (*Cluster, error) {
	c, err := f.newCluster(spec)
	if err != nil {
		return nil, fmt.Errorf("cluster %q: %w", spec.Name, err)
	}
	if err := f.change(func() error {
		if c.vip.IsValid() {
			if err := f.checkVacant(c.vip); err != nil {
				return err
			}
			f.vips[c.vip] = c
		}
		err := c.populate(spec)
		if err != nil {
			delete(f.vips, c.vip)
			c.touchControlPlanes()
			for _, n := range c.nodes {
				n.unplug()
			}

			return err
		}
		f.clusters = append(f.clusters, c)

		return nil
	}); err != nil {
		return nil, fmt.Errorf("cluster %q: %w", spec.Name, err)
	}

	return c, nil
}

func (f *Fleet) newCluster(spec ClusterSpec) (*Cluster, error) {
	if spec.Name == "" {
		return nil, errors.New("a name is required")
	}
	talos, err := parseRelease(spec.TalosVersion)
	if err != nil {
		return nil, err
	}
	version, err := semver.ParseTolerant(cmp.Or(spec.KubernetesVersion, talos.defaultKubernetes()))
	if err != nil {
		return nil, fmt.Errorf("%q is not a Kubernetes version", spec.KubernetesVersion)
	}
	c := f.emptyCluster(spec.Name, "v"+version.String())
	c.talos, c.certSANs, c.registerWithFQDN = talos, slices.Clone(spec.CertSANs), spec.RegisterWithFQDN
	c.noRBAC, c.bootstrapped, c.discovery = spec.NoRBAC, !spec.NotBootstrapped, spec.Discovery
	c.foreignVIP = spec.ForeignVIP
	if spec.VIP != "" {
		if c.vip, err = parseAddress(spec.VIP); err != nil {
			return nil, err
		}
	}
	if spec.KubernetesEndpoint != "" {
		if c.endpoint, err = url.Parse(spec.KubernetesEndpoint); err != nil || c.endpoint.Scheme != "https" || c.endpoint.Host == "" {
			return nil, fmt.Errorf("the Kubernetes endpoint %q is not an https URL", spec.KubernetesEndpoint)
		}
	}
	c.pki, err = newClusterPKI(spec)

	return c, err
}

func (f *Fleet) emptyCluster(name, kubernetesVersion string) *Cluster {
	return &Cluster{
		fleet: f, name: name, kubernetesVersion: kubernetesVersion, etcd: &etcdCluster{api: kubesim.New(kubernetesVersion)},
		joinsByRole: map[Role]int{}, down: map[*Node]struct{}{},
	}
}

func (c *Cluster) populate(spec ClusterSpec) error {
	if len(spec.ControlPlanes) == 0 {
		spec.ControlPlanes = []NodeSpec{{}}
	}
	for i, nodeSpec := range slices.Concat(spec.ControlPlanes, spec.Workers) {
		nodeSpec.Version = cmp.Or(nodeSpec.Version, c.talos.tag)
		n, err := c.fleet.build(nodeSpec)
		if err != nil {
			return err
		}
		role := Worker
		if i < len(spec.ControlPlanes) {
			role = ControlPlane
		}
		c.admit(n, role, nodeSpec.Hostname)
	}
	if c.endpoint == nil {
		host := cmp.Or(c.vip, c.nodes[0].addresses[0])
		c.endpoint = &url.URL{Scheme: "https", Host: netip.AddrPortFrom(host, kubernetesPort).String()}
	}

	return c.fleet.syncSockets()
}

// Name is the cluster's name, which is also its talosconfig context.
func (c *Cluster) Name() string { return c.name }

// KubernetesEndpoint is the server URL in the cluster's kubeconfigs.
func (c *Cluster) KubernetesEndpoint() string {
	return read(c.fleet, func() string { return c.endpoint.String() })
}

// Kubernetes is the cluster's Kubernetes API, for tests to inspect and edit.
func (c *Cluster) Kubernetes() *kubesim.API { return c.etcd.api }

// Nodes lists the members, dead ones too, in order of joining. ClusterSpec's control planes come first.
func (c *Cluster) Nodes() []*Node {
	return read(c.fleet, func() []*Node { return slices.Clone(c.nodes) })
}

// ControlPlanes lists the members that are control planes.
func (c *Cluster) ControlPlanes() []*Node {
	return read(c.fleet, func() []*Node { return slices.Clone(c.controlPlanes) })
}

// Workers lists the members that are workers.
func (c *Cluster) Workers() []*Node {
	return read(c.fleet, func() []*Node {
		return slices.DeleteFunc(slices.Clone(c.nodes), func(n *Node) bool { return n.role != Worker })
	})
}

// Join provisions a node that is in maintenance. With hostname "", it keeps its name or is given one.
func (c *Cluster) Join(n *Node, role Role, hostname string) error {
	return c.fleet.change(func() error {
		if err := c.fleet.checkPresent(n); err != nil {
			return err
		}
		if role != ControlPlane && role != Worker {
			return fmt.Errorf("unknown role %q", role)
		}
		if n.cluster != nil {
			return fmt.Errorf("%s is already a member of %q: reset it first", n.hostname, n.cluster.name)
		}
		c.admit(n, role, cmp.Or(hostname, n.hostname))

		return nil
	})
}

// Bootstrap starts etcd and Kubernetes in a cluster that was made NotBootstrapped.
func (c *Cluster) Bootstrap() {
	c.fleet.apply(func() {
		if c.bootstrapped {
			return
		}
		c.bootstrapped = true
		for _, n := range c.nodes {
			c.include(n)
			n.startPodsAtOnce()
			if n.phase == phaseUp && !n.busy() {
				n.run()
			}
			n.settle()
		}
	})
}

// SetKubernetesDown stops or starts the Kubernetes API on every control plane.
func (c *Cluster) SetKubernetesDown(down bool) {
	c.fleet.apply(func() {
		c.kubernetesDown = down
		c.touchControlPlanes()
	})
}

func (c *Cluster) touchControlPlanes() {
	c.fleet.touch(c.vip)
	for _, n := range c.controlPlanes {
		c.fleet.touch(n.ownAddresses()...)
	}
}

// admit makes the node a full member in an instant.
func (c *Cluster) admit(n *Node, role Role, hostname string) {
	c.enlist(n, role)
	kind := "worker"
	if role == ControlPlane {
		kind = "cp"
	}
	n.hostname = cmp.Or(hostname, fmt.Sprintf("%s-%s-%d", hostnameLabel(c.name), kind, c.joinsByRole[role]))
	n.installed, n.strayEtcdData, n.configuration, n.phase = true, false, configuration{}, phaseUp
	if c.bootstrapped {
		c.include(n)
	}
	n.asIfAlways()
	n.formatVolumes()
	n.boot()
}

func (c *Cluster) enlist(n *Node, role Role) {
	c.joins++
	c.joinsByRole[role]++
	if role == ControlPlane {
		c.controlPlanes = append(c.controlPlanes, n)
	}
	c.nodes = append(c.nodes, n)
	n.membership = membership{
		cluster: c, role: role, ordinal: c.joins, joinedWith: n.release,
		discoveryID: n.hardware.seed.base62(fmt.Sprint("identity", n.boots)),
	}
}

// include puts a member into etcd and Kubernetes, without the steps that lead there.
func (c *Cluster) include(n *Node) {
	if n.role == ControlPlane && n.etcd == nil {
		c.etcd.add(n, false)
	}
	n.register()
}

func (c *Cluster) release(n *Node, spec ResetSpec) {
	if spec.StayInDiscovery {
		c.staleMembers = append(c.staleMembers, n.member())
	}
	n.abandonKubernetesNode()
	if spec.DeleteKubernetesNode {
		n.kubernetes().DeleteNode(n.nodename())
	}
	if n.etcd != nil && !spec.StayInEtcd {
		n.etcd.drop(n.seat)
	}
	n.dropEtcdData()

	isNode := func(other *Node) bool { return other == n }
	c.nodes = slices.DeleteFunc(c.nodes, isNode)
	c.controlPlanes = slices.DeleteFunc(c.controlPlanes, isNode)
	delete(c.down, n)
	n.membership, n.pods, n.kubeletDown = membership{}, nil, false
	c.settle()
	if len(c.nodes) == 0 {
		delete(c.fleet.vips, c.vip)
		c.vip = netip.Addr{}
	}
}

// hostnameLabel makes a cluster's name fit into a hostname.
func hostnameLabel(name string) string {
	return strings.Map(func(r rune) rune {
		if ('a' <= r && r <= 'z') || ('0' <= r && r <= '9') {
			return r
		}

		return '-'
	}, strings.ToLower(name))
}
