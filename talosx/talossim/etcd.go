package talossim

import (
	"context"
	"fmt"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/protobuf/types/known/emptypb"
)

// SetEtcdLeaderless takes etcd's leader away, or lets it elect one again. Without one, only the status
// call is answered: the member list fails, and the alarm list hangs. Unlike a loss of quorum, it spares Kubernetes.
func (c *Cluster) SetEtcdLeaderless(leaderless bool) {
	c.fleet.apply(func() { c.etcdLeaderless = leaderless })
}

func (n *Node) lacksEtcdLeader() bool {
	return n.runsEtcd() && (n.cluster.etcdLeaderless || !n.etcd.hasQuorum())
}

// reachableEtcd is the node's own or, unless only that will do, the one of the other control planes.
func (n *Node) reachableEtcd(local bool) *etcdCluster {
	switch {
	case n.runsEtcd():
		return n.etcd
	case !local && n.cluster != nil && n.cluster.etcd.hasQuorum():
		return n.cluster.etcd
	default:
		return nil
	}
}

// awaitEtcd waits for as long as the caller does: before bootstrap, and on a node that has left.
func awaitEtcd(ctx context.Context, api string, local bool) error {
	if _, err := controlPlaneOf(ctx, api); err != nil {
		return err
	}
	n := callOf(ctx).node

	return n.waitFor(ctx, func() bool { return n.reachableEtcd(local) != nil })
}

// askEtcd derives a reply from a control plane's etcd.
func askEtcd[T any](ctx context.Context, api string, local bool, derive func(*Node, *etcdCluster) *T) ([]*T, error) {
	for {
		if err := awaitEtcd(ctx, api, local); err != nil {
			return nil, err
		}
		if reply := answer(ctx, func(n *Node) *T {
			if e := n.reachableEtcd(local); e != nil {
				return derive(n, e)
			}

			return nil
		}); reply != nil {
			return []*T{reply}, nil
		}
	}
}

func (machineService) EtcdMemberList(ctx context.Context, req *machine.EtcdMemberListRequest) (*machine.EtcdMemberListResponse, error) {
	if answer(ctx, (*Node).lacksEtcdLeader) {
		return nil, errNoLeader
	}
	messages, err := askEtcd(ctx, "member list", req.GetQueryLocal(), func(_ *Node, e *etcdCluster) *machine.EtcdMembers {
		reply := &machine.EtcdMembers{}
		for _, m := range e.members {
			reply.LegacyMembers = append(reply.LegacyMembers, m.hostname)
			reply.Members = append(reply.Members, &machine.EtcdMember{
				Id: m.id, Hostname: m.hostname, IsLearner: m.isLearner(),
				PeerUrls:   []string{"https://" + m.address.String() + ":2380"},
				ClientUrls: []string{"https://" + m.address.String() + ":2379"},
			})
		}

		return reply
	})

	return &machine.EtcdMemberListResponse{Messages: messages}, err
}

func (machineService) EtcdStatus(ctx context.Context, _ *emptypb.Empty) (*machine.EtcdStatusResponse, error) {
	messages, err := askEtcd(ctx, "etcd status", true, func(n *Node, e *etcdCluster) *machine.EtcdStatus {
		size := int64(20+len(n.cluster.nodes)) << 20
		s := &machine.EtcdMemberStatus{
			MemberId: n.seat.id, IsLearner: n.seat.isLearner(), ProtocolVersion: n.etcdVersion.String(),
			DbSize: size, DbSizeInUse: size / 2, RaftTerm: 2, RaftIndex: 48211, RaftAppliedIndex: 48211,
		}
		if e.minor >= 6 { // older ones do not tell
			s.StorageVersion = fmt.Sprintf("3.%d.0", e.minor)
		}
		if n.lacksEtcdLeader() {
			s.Errors = []string{errNoLeader.Error()}
		} else {
			s.Leader = e.leader.id
		}
		for _, alarm := range e.alarms() {
			s.Errors = append(s.Errors, fmt.Sprintf("memberID:%d alarm:%s ", alarm.GetMemberId(), alarm.GetAlarm()))
		}

		return &machine.EtcdStatus{MemberStatus: s}
	})

	return &machine.EtcdStatusResponse{Messages: messages}, err
}

func (machineService) EtcdAlarmList(ctx context.Context, _ *emptypb.Empty) (*machine.EtcdAlarmListResponse, error) {
	asked := callOf(ctx).node
	if err := asked.waitFor(ctx, func() bool { return !asked.lacksEtcdLeader() }); err != nil {
		return nil, err
	}
	messages, err := askEtcd(ctx, "etcd alarm list", true, func(_ *Node, e *etcdCluster) *machine.EtcdAlarm {
		return &machine.EtcdAlarm{MemberAlarms: e.alarms()}
	})

	return &machine.EtcdAlarmListResponse{Messages: messages}, err
}

func (e *etcdCluster) alarms() (alarms []*machine.EtcdMemberAlarm) {
	for _, m := range e.members {
		if m.node != nil && m.node.fault.EtcdNoSpace {
			alarms = append(alarms, &machine.EtcdMemberAlarm{MemberId: m.id, Alarm: machine.EtcdMemberAlarm_NOSPACE})
		}
	}

	return alarms
}
