package talossim

import (
	"bytes"
	"cmp"
	"slices"

	siderox509 "github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/constants"
)

// Clusters lists the clusters that have members, oldest first, with those that a configuration founded.
func (f *Fleet) Clusters() []*Cluster {
	return read(f, func() []*Cluster {
		return slices.DeleteFunc(slices.Clone(f.clusters), func(c *Cluster) bool { return len(c.nodes) == 0 })
	})
}

// clusterOf is the cluster whose Talos authority the configuration carries, or nil.
func (f *Fleet) clusterOf(cfg *machineConfig) *Cluster {
	for _, c := range f.clusters {
		if len(c.nodes) > 0 && sameAuthority(c.pki.talos.pem, cfg.Machine().Security().IssuingCA()) {
			return c
		}
	}

	return nil
}

func sameAuthority(a, b *siderox509.PEMEncodedCertificateAndKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Crt, b.Crt)
}

// agrees holds a configuration to the cluster's secrets. One that is not made yet will be made from them.
func (c *Cluster) agrees(cfg *machineConfig, matches func(*secrets.Bundle) bool) bool {
	if cfg == nil || cfg.generated {
		return true
	}
	bundle, err := c.pki.bundle()

	return err == nil && matches(bundle)
}

func (c *Cluster) trusts(cfg *machineConfig) bool {
	return c.agrees(cfg, func(b *secrets.Bundle) bool { return b.TrustdInfo.Token == cfg.Machine().Security().Token() })
}

func (c *Cluster) sharesEtcdCA(cfg *machineConfig) bool {
	return c.agrees(cfg, func(b *secrets.Bundle) bool { return sameAuthority(b.Certs.Etcd, cfg.Cluster().Etcd().CA()) })
}

func (c *Cluster) admitsKubelet(cfg *machineConfig) bool {
	return c.agrees(cfg, func(b *secrets.Bundle) bool {
		token := cfg.Cluster().Token()

		return sameAuthority(b.Certs.K8s, cfg.Cluster().IssuingCA()) && b.Secrets.BootstrapToken == token.ID()+"."+token.Secret()
	})
}

// enrol makes the node a member of its configuration's cluster. With keys that do not load, or a STATE
// that cannot be made, it never serves anything.
func (n *Node) enrol() bool {
	cfg := n.config
	c := n.fleet.clusterOf(cfg)
	if c == nil {
		var err error
		if c, err = n.fleet.clusterFrom(cfg, n.release); err != nil {
			return false
		}
		n.fleet.clusters = append(n.fleet.clusters, c)
	}
	c.enlist(n, cfg.role())
	n.joinedAtBoot, n.config, n.activeWrite = n.boots, nil, write{}
	n.adopt(cfg)
	n.kubeletDown = n.kubeletCrashes()
	n.reportLocks()

	return !n.isLocked(stateVolume)
}

// clusterFrom makes a cluster from its first control plane's configuration.
func (f *Fleet) clusterFrom(cfg *machineConfig, r release) (*Cluster, error) {
	pki, err := adoptPKI(secrets.NewBundleFromConfig(secrets.NewClock(), cfg))
	if err != nil {
		return nil, err
	}
	c := f.emptyCluster(cfg.Cluster().Name(), cmp.Or(imageVersion(cfg.Cluster().APIServer().Image()), r.defaultKubernetes()))
	c.talos, c.pki, c.endpoint = r, pki, cfg.Cluster().Endpoint()
	c.registerWithFQDN = cfg.Machine().Kubelet().RegisterWithFQDN()
	c.noCNI = cfg.Cluster().Network().CNI().Name() == constants.NoneCNI
	if !cfg.Cluster().Discovery().Enabled() {
		c.discovery = DiscoveryOff
	}

	return c, nil
}

// InstallCNI makes the nodes Ready in a cluster that was founded with the CNI "none".
func (c *Cluster) InstallCNI() {
	c.fleet.apply(func() {
		c.noCNI = false
		for _, n := range c.nodes {
			n.settle()
		}
	})
}
