package talossim

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Mutation is a call that took effect. Dry runs, refused calls and those that a busy node dropped are none.
type Mutation struct {
	// Node is the one that carried it out, which need not be the endpoint.
	Node *Node
	// Method is the call's short name, such as "Reset".
	Method string
	// Detail is the mode of an apply or reboot, what a reset wipes, the name of an etcd member, the image of an
	// upgrade by either API, or the version that a rollback chose. It holds no secret.
	Detail string
}

// Reply says what becomes of the answer to a mutation.
type Reply int

const (
	// Deliver answers as usual.
	Deliver Reply = iota
	// Lose cuts the connection first, so that the client cannot know the outcome.
	Lose
)

// Mutations lists the calls that took effect, oldest first. The switches of this package add none.
func (f *Fleet) Mutations() []Mutation {
	return read(f, func() []Mutation { return slices.Clone(f.mutations) })
}

// OnMutation has decide called between each mutation and its reply, in place of any earlier function.
// It may use the fleet. Nil removes it.
func (f *Fleet) OnMutation(decide func(Mutation) Reply) { f.apply(func() { f.onMutation = decide }) }

// Violations describes the harm that mutations have done: quorum lost among several etcd members, no API server
// ready among several control planes, a forked etcd, Talos or EPHEMERAL wiped, both boot entries overwritten,
// a node locked or cut off, an address or a hostname claimed twice, or an upgrade with Force or Preserve.
func (f *Fleet) Violations() []string {
	return read(f, func() []string { return slices.Clone(f.violations) })
}

// MostDown is the largest number of members that were dead, restarting or being reset at one time.
// A node's first boot does not count.
func (c *Cluster) MostDown() int { return read(c.fleet, func() int { return c.mostDown }) }

// QuorumHeld reports whether no mutation ever cost etcd its quorum. The restart of a lone member does not count.
func (c *Cluster) QuorumHeld() bool { return read(c.fleet, func() bool { return !c.lostQuorum }) }

func (c *Cluster) countDown(n *Node) {
	if n.alive() && (n.phase == phaseUp || n.boots == n.joinedAtBoot) && n.stopping == 0 {
		delete(c.down, n)

		return
	}
	c.down[n] = struct{}{}
	c.mostDown = max(c.mostDown, len(c.down))
}

func (f *Fleet) violate(format string, args ...any) {
	f.violations = append(f.violations, fmt.Sprintf(format, args...))
}

// effect is what a call did. The zero value is nothing.
type effect struct {
	detail string
	// then is the sequence that starts once the reply is on its way.
	then []step
}

// mutate runs act on the call's node under the fleet's lock, and records its effect.
func mutate(ctx context.Context, act func(*Node) (effect, error)) error {
	c := callOf(ctx)
	n, f := c.node, c.node.fleet
	method, _ := grpc.Method(ctx)

	var (
		done   effect
		err    error
		m      Mutation
		decide func(Mutation) Reply
	)
	f.apply(func() {
		if !n.alive() || n.boots != c.boot {
			err = status.Error(codes.Unavailable, "error reading from server: EOF")

			return
		}
		n.transition(func() { done, err = act(n) })
		if err != nil || done.detail == "" {
			return
		}
		m, decide = Mutation{Node: n, Method: path.Base(method), Detail: done.detail}, f.onMutation
		f.mutations = append(f.mutations, m)
		if len(done.then) > 0 {
			n.runAfterReply(ctx, done.then)
		}
	})
	if decide != nil && decide(m) == Lose {
		_ = c.conn.Close()
	}

	return err
}

// transition is an edit that a client brought about, and so is blamed for.
func (n *Node) transition(edit func()) {
	c, name := n.cluster, n.hostname
	hadQuorum := c != nil && c.etcd.hasQuorum()
	hadAPIServer := c != nil && c.hasReadyAPIServer()
	wasCutOff, hadOwnName := !n.onTrial && n.cutOff() != "", !n.nameTaken
	edit()
	n.settle()
	if why := n.cutOff(); why != "" && !n.onTrial && !wasCutOff {
		n.fleet.violate("%s is cut off: %s", n.label(), why)
	}
	if hadOwnName && n.nameTaken {
		n.fleet.violate("%s was given the hostname %s, which is in use", n.addresses[0], n.hostname)
	}
	if c == nil {
		return
	}
	c.settle()
	if hadQuorum && !c.etcd.hasQuorum() && c.etcd.voters() > 1 {
		c.lostQuorum = true
		n.fleet.violate("etcd of %q lost quorum through %s", c.name, name)
	}
	// Lost quorum is a violation of its own, and the last control planes of a cluster that is being destroyed have to go.
	staying := c.etcd.count(func(m *etcdMember) bool {
		return m.node != nil && m.node.stopping != runtime.MachineStageResetting && !m.learner
	})
	if hadAPIServer && !c.hasReadyAPIServer() && c.etcd.hasQuorum() && staying > 1 {
		n.fleet.violate("no API server of %q was ready once that of %s had stopped", c.name, name)
	}
}
