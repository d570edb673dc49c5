package talossim

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/protobuf/types/known/emptypb"
)

const noLeader = "etcdserver: no leader"

type etcdMember struct {
	id       uint64
	hostname string
	address  netip.Addr
	learner  bool
}

// etcdMember has the top bit of its id set, so that a client which treats ids as JSON numbers is found out.
func (n *Node) etcdMember() etcdMember {
	return etcdMember{
		id: n.hardware.seed.number("etcd"+n.discoveryID) | 1<<63, hostname: n.shortName(),
		address: n.addresses[0], learner: n.fault.EtcdLearner,
	}
}

// SetEtcdLeaderless takes etcd's leader away, or lets it elect one again. Without one, only the status
// call is answered: the member list fails, and the alarm list hangs.
func (c *Cluster) SetEtcdLeaderless(leaderless bool) {
	c.fleet.apply(func() { c.etcdLeaderless = leaderless })
}

func (n *Node) lacksEtcdLeader() bool { return n.role == ControlPlane && n.cluster.etcdLeaderless }

// askEtcd derives a reply from a control plane's etcd. Before bootstrap it waits for as long as the caller does.
func askEtcd[T any](ctx context.Context, api string, derive func(*Node, *Cluster) *T) ([]*T, error) {
	c, err := controlPlaneOf(ctx, api)
	if err != nil {
		return nil, err
	}
	if err := callOf(ctx).node.waitFor(ctx, func() bool { return c.bootstrapped }); err != nil {
		return nil, err
	}

	return []*T{answer(ctx, func(n *Node) *T { return derive(n, c) })}, nil
}

func (machineService) EtcdMemberList(ctx context.Context, _ *machine.EtcdMemberListRequest) (*machine.EtcdMemberListResponse, error) {
	if answer(ctx, (*Node).lacksEtcdLeader) {
		return nil, errors.New(noLeader)
	}
	messages, err := askEtcd(ctx, "member list", func(_ *Node, c *Cluster) *machine.EtcdMembers {
		members := slices.Clone(c.staleEtcd)
		for _, n := range c.controlPlanes {
			members = append(members, n.etcdMember())
		}
		reply := &machine.EtcdMembers{}
		for _, m := range members {
			reply.LegacyMembers = append(reply.LegacyMembers, m.hostname)
			reply.Members = append(reply.Members, &machine.EtcdMember{
				Id: m.id, Hostname: m.hostname, IsLearner: m.learner,
				PeerUrls:   []string{"https://" + m.address.String() + ":2380"},
				ClientUrls: []string{"https://" + m.address.String() + ":2379"},
			})
		}

		return reply
	})

	return &machine.EtcdMemberListResponse{Messages: messages}, err
}

func (machineService) EtcdStatus(ctx context.Context, _ *emptypb.Empty) (*machine.EtcdStatusResponse, error) {
	messages, err := askEtcd(ctx, "etcd status", func(n *Node, c *Cluster) *machine.EtcdStatus {
		size := int64(20+len(c.nodes)) << 20
		s := &machine.EtcdMemberStatus{
			MemberId: n.etcdMember().id, IsLearner: n.fault.EtcdLearner, ProtocolVersion: "3.6.5", StorageVersion: "3.6.0",
			DbSize: size, DbSizeInUse: size / 2, RaftTerm: 2, RaftIndex: 48211, RaftAppliedIndex: 48211,
		}
		if c.etcdLeaderless {
			s.Errors = []string{noLeader}
		} else if i := slices.IndexFunc(c.controlPlanes, func(n *Node) bool { return n.alive() && !n.fault.EtcdLearner }); i >= 0 {
			s.Leader = c.controlPlanes[i].etcdMember().id
		}
		for _, alarm := range c.etcdAlarms() {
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
	messages, err := askEtcd(ctx, "etcd alarm list", func(_ *Node, c *Cluster) *machine.EtcdAlarm {
		return &machine.EtcdAlarm{MemberAlarms: c.etcdAlarms()}
	})

	return &machine.EtcdAlarmListResponse{Messages: messages}, err
}

func (c *Cluster) etcdAlarms() (alarms []*machine.EtcdMemberAlarm) {
	for _, n := range c.controlPlanes {
		if n.fault.EtcdNoSpace {
			alarms = append(alarms, &machine.EtcdMemberAlarm{MemberId: n.etcdMember().id, Alarm: machine.EtcdMemberAlarm_NOSPACE})
		}
	}

	return alarms
}
