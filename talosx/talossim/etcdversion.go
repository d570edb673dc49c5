package talossim

import (
	"strings"

	"github.com/blang/semver/v4"
)

// wantedEtcd is the version that the node's etcd would start with now. A running one does not follow the configuration.
func (n *Node) wantedEtcd() semver.Version {
	if n.config != nil && n.config.RawV1Alpha1().ClusterConfig != nil {
		if etcd := n.config.RawV1Alpha1().ClusterConfig.EtcdConfig; etcd != nil {
			image, _, _ := strings.Cut(etcd.ContainerImage, "@")
			if pinned, err := semver.ParseTolerant(image[strings.LastIndex(image, ":")+1:]); err == nil {
				return semver.Version{Major: pinned.Major, Minor: pinned.Minor, Patch: pinned.Patch}
			}
		}
	}

	return n.release.etcd()
}

// etcdIsTooOld reports whether the node's etcd refuses to start on data of a later minor version.
func (n *Node) etcdIsTooOld() bool { return n.etcd != nil && n.etcdVersion.Minor < n.etcd.minor }

// agreeOnVersion raises the cluster's version once every member has run a later one. It never goes down.
func (e *etcdCluster) agreeOnVersion() {
	for _, m := range e.members {
		if m.votes() {
			m.minor = m.node.etcdVersion.Minor
		}
	}
	if len(e.members) > 0 && e.count(func(m *etcdMember) bool { return m.minor <= e.minor }) == 0 {
		e.minor = e.members[0].minor
		for _, m := range e.members {
			e.minor = min(e.minor, m.minor)
		}
	}
}

// TimeOutEtcdJoin fails the etcd service of a control plane that waits for a cluster, as half an hour's wait does.
// It can still be bootstrapped, but joins no other until it reboots.
func (n *Node) TimeOutEtcdJoin() {
	n.edit(func() { n.etcdGaveUp = n.role == ControlPlane && n.etcd == nil })
}
