package talossim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/kubex/kubesim"
)

var errTooEarly = status.Error(codes.FailedPrecondition, "bootstrap is not available yet")

func (machineService) Bootstrap(ctx context.Context, _ *machine.BootstrapRequest) (*machine.BootstrapResponse, error) {
	if answer(ctx, func(n *Node) bool { return n.installsFor != nil }) {
		return nil, errTooEarly
	}
	if _, err := controlPlaneOf(ctx, "bootstrap"); err != nil {
		return nil, err
	}
	err := mutate(ctx, func(n *Node) (effect, error) {
		switch {
		case n.etcd != nil || n.strayEtcdData:
			return effect{}, status.Error(codes.AlreadyExists, "etcd data directory is not empty")
		case n.phase != phaseUp || n.busy() || n.role != ControlPlane:
			return effect{}, errTooEarly
		}
		n.bootstrap()

		return effect{detail: n.shortName()}, nil
	})

	return &machine.BootstrapResponse{Messages: []*machine.Bootstrap{{}}}, err
}

// bootstrap asks no other node, just as Talos does not.
func (n *Node) bootstrap() {
	c := n.cluster
	e := c.etcd
	if e.count(func(m *etcdMember) bool { return m.node != nil }) > 0 {
		n.fleet.violate("etcd of %q forked: %s was bootstrapped as well", c.name, n.hostname)
		e = &etcdCluster{api: kubesim.New(c.kubernetesVersion)}
	}
	e.members, e.minor = nil, 0
	e.add(n, false)
	c.bootstrapped, n.registered, n.leftEtcd, n.phase = true, false, false, phaseBooting
	n.joinedAtBoot = n.boots
	n.run(slices.Concat([]step{{do: func() { n.phase = phaseUp }}}, n.joinSteps())...)
}

// changeEtcd waits for the node's etcd as askEtcd does, and needs a leader.
func changeEtcd(ctx context.Context, api string, act func(*Node) (effect, error)) error {
	if err := awaitEtcd(ctx, api, true); err != nil {
		return err
	}

	return mutate(ctx, func(n *Node) (effect, error) {
		if !n.runsEtcd() || n.lacksEtcdLeader() {
			return effect{}, errNoLeader
		}

		return act(n)
	})
}

func (machineService) EtcdLeaveCluster(ctx context.Context, _ *machine.EtcdLeaveClusterRequest) (*machine.EtcdLeaveClusterResponse, error) {
	err := changeEtcd(ctx, "etcd leave", func(n *Node) (effect, error) {
		id := n.seat.id
		if err := n.leaveEtcd(); err != nil {
			return effect{}, fmt.Errorf("failed to leave cluster: failed to remove member %d: %w", id, err)
		}

		return effect{detail: n.shortName()}, nil
	})

	return &machine.EtcdLeaveClusterResponse{Messages: []*machine.EtcdLeaveCluster{{}}}, err
}

func (machineService) EtcdRemoveMemberByID(ctx context.Context, req *machine.EtcdRemoveMemberByIDRequest) (*machine.EtcdRemoveMemberByIDResponse, error) {
	err := changeEtcd(ctx, "etcd remove member", func(n *Node) (effect, error) {
		i := slices.IndexFunc(n.etcd.members, func(m *etcdMember) bool { return m.id == req.GetMemberId() })
		if i < 0 {
			return effect{}, status.Error(codes.NotFound, "etcdserver: member not found")
		}
		m := n.etcd.members[i]
		if err := n.etcd.remove(m); err != nil {
			return effect{}, fmt.Errorf("failed to remove member: %w", err)
		}

		return effect{detail: m.hostname}, nil
	})

	return &machine.EtcdRemoveMemberByIDResponse{Messages: []*machine.EtcdRemoveMemberByID{{}}}, err
}

func (machineService) EtcdForfeitLeadership(ctx context.Context, _ *machine.EtcdForfeitLeadershipRequest) (*machine.EtcdForfeitLeadershipResponse, error) {
	var successor string
	err := changeEtcd(ctx, "etcd forfeit leadership", func(n *Node) (effect, error) {
		e := n.etcd
		if len(e.members) == 1 {
			return effect{}, errors.New("failed to forfeit leadership: cannot forfeit leadership, only one member")
		}
		if i := slices.IndexFunc(e.members, func(m *etcdMember) bool { return m != n.seat && m.votes() }); i >= 0 && e.leader == n.seat {
			e.leader = e.members[i]
			successor = e.leader.hostname
		}

		return effect{detail: successor}, nil
	})

	return &machine.EtcdForfeitLeadershipResponse{Messages: []*machine.EtcdForfeitLeadership{{Member: successor}}}, err
}
