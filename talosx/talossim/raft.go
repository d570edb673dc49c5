package talossim

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"talos-manager/kubex/kubesim"
)

var (
	errNoLeader   = errors.New("etcdserver: no leader")
	errLastMember = errors.New("etcdserver: re-configuration failed due to not enough started members")
	errUnhealthy  = errors.New("etcdserver: unhealthy cluster")
)

// etcdCluster is a set of members and the Kubernetes state that they store. A cluster has one, until it forks.
type etcdCluster struct {
	members []*etcdMember
	leader  *etcdMember
	joins   int
	minor   uint64 // of the etcd version that its data has
	api     *kubesim.API
}

// etcdMember outlives its node's data, unless it is removed.
type etcdMember struct {
	id       uint64
	hostname string
	address  netip.Addr
	learner  bool
	minor    uint64 // of the etcd version that it last ran
	node     *Node  // nil once its data is gone
}

func (m *etcdMember) isLearner() bool {
	return m.learner || (m.node != nil && m.node.fault.EtcdLearner)
}

func (m *etcdMember) votes() bool {
	return m.node != nil && m.node.alive() && m.node.phase == phaseUp && !m.isLearner() && !m.node.etcdIsTooOld()
}

func (e *etcdCluster) count(matches func(*etcdMember) bool) (count int) {
	for _, m := range e.members {
		if matches(m) {
			count++
		}
	}

	return count
}

func (e *etcdCluster) voters() int { return len(e.members) - e.count((*etcdMember).isLearner) }

func (e *etcdCluster) hasQuorum() bool { return e.count((*etcdMember).votes) > e.voters()/2 }

// elect leaves the leadership where it is for as long as it can stay there.
func (e *etcdCluster) elect() {
	switch {
	case !e.hasQuorum():
		e.leader = nil
	case !slices.Contains(e.members, e.leader) || !e.leader.votes():
		e.leader = e.members[slices.IndexFunc(e.members, (*etcdMember).votes)]
	}
}

// add sets the top bit of the id, so that a client which treats ids as JSON numbers is found out.
func (e *etcdCluster) add(n *Node, learner bool) {
	e.joins++
	id := n.hardware.seed.number(fmt.Sprint("etcd", n.discoveryID, e.joins)) | 1<<63
	n.etcd, n.seat = e, &etcdMember{id: id, hostname: n.shortName(), address: n.addresses[0], learner: learner, node: n}
	e.members = append(e.members, n.seat)
}

func (e *etcdCluster) drop(m *etcdMember) {
	e.members = slices.DeleteFunc(e.members, func(other *etcdMember) bool { return other == m })
	e.elect()
}

// remove makes etcd's own checks: it gives up neither its last voter nor one that quorum needs.
func (e *etcdCluster) remove(m *etcdMember) error {
	switch {
	case !e.hasQuorum():
		return errNoLeader
	case m.votes() && e.voters() == 1:
		return errLastMember
	case m.votes() && e.count((*etcdMember).votes)-1 <= (e.voters()-1)/2:
		return errUnhealthy
	}
	e.drop(m)

	return nil
}

// runsEtcd is false for a member that was removed from outside, which keeps its data and cannot start.
func (n *Node) runsEtcd() bool {
	return n.etcd != nil && n.phase == phaseUp && slices.Contains(n.etcd.members, n.seat) && !n.etcdIsTooOld()
}

// canJoinEtcd follows etcd, which takes one learner at a time and none while a voter is away.
// A stale member of the node's own name is no obstacle, since Talos removes it.
func (n *Node) canJoinEtcd() bool {
	e := n.cluster.etcd

	return n.alive() && n.etcd == nil && !n.strayEtcdData && !n.etcdGaveUp && n.cluster.sharesEtcdCA(n.config) && e.hasQuorum() &&
		e.count(func(m *etcdMember) bool { return !m.votes() && m.hostname != n.shortName() }) == 0
}

func (n *Node) joinEtcdAsLearner() {
	e := n.cluster.etcd
	if i := slices.IndexFunc(e.members, func(m *etcdMember) bool { return m.hostname == n.shortName() }); i >= 0 {
		e.drop(e.members[i])
	}
	e.add(n, true)
}

func (n *Node) leaveEtcd() error {
	if err := n.etcd.remove(n.seat); err != nil {
		return err
	}
	n.dropEtcdData()
	n.leftEtcd = true

	return nil
}

func (n *Node) dropEtcdData() {
	if n.seat != nil {
		n.seat.node = nil
	}
	n.etcd, n.seat = nil, nil
}

// settle draws the consequences of a change to any control plane.
func (c *Cluster) settle() {
	c.etcd.agreeOnVersion()
	c.etcd.elect()
	for _, n := range c.controlPlanes {
		if n.etcd != nil {
			n.seat.hostname, n.seat.address = n.shortName(), n.addresses[0]
			n.etcd.elect()
		}
		n.settlePods()
	}
	c.electVIP()
	c.touchControlPlanes()
}
