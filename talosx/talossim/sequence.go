package talossim

import (
	"context"
	"slices"
	"time"
)

const (
	defaultPace = 20 * time.Millisecond
	// replyGrace lets a reply out before the node goes down, for which a real one takes seconds.
	replyGrace = 30 * time.Millisecond
)

// phase is where a machine is between power on and power off.
type phase int

const (
	phaseUp      phase = iota
	phaseOff           // refuses connections
	phaseBooting       // the Talos API answers; etcd and the kubelet do not run yet
	phaseDark          // off for good
)

// step is one part of a sequence. It is done some paces, one by default, after its condition, if it has one, came true.
type step struct {
	paces int
	when  func() bool
	do    func()
}

func (s step) ready() bool { return s.when == nil || s.when() }

// sequence is what is left of some steps of a node.
type sequence struct {
	node   *Node
	wanted func() bool
	steps  []step
}

func (s sequence) current() bool {
	return s.wanted() && !s.node.unplugged && !s.node.fleet.closed
}

// replaceSequence ends whatever the node was in the middle of.
func (n *Node) replaceSequence(steps ...step) sequence {
	n.sequences++
	number := n.sequences

	return sequence{node: n, wanted: func() bool { return n.sequences == number }, steps: steps}
}

// meanwhile runs steps beside the node's own sequence, for as long as they are wanted.
func (n *Node) meanwhile(wanted func() bool, steps ...step) {
	sequence{node: n, wanted: wanted, steps: steps}.schedule()
}

// thisBoot makes a condition that holds until the node goes down.
func (n *Node) thisBoot() func() bool {
	boot := n.boots

	return func() bool { return n.boots == boot && n.phase != phaseOff && n.phase != phaseDark }
}

func (n *Node) run(steps ...step) { n.replaceSequence(steps...).schedule() }

func (n *Node) runAfterReply(call context.Context, steps []step) {
	s := n.replaceSequence(steps...)
	context.AfterFunc(call, func() {
		time.AfterFunc(replyGrace, func() { n.fleet.apply(s.schedule) })
	})
}

// schedule holds no timer for a step that has to wait.
func (s sequence) schedule() {
	f := s.node.fleet
	switch {
	case len(s.steps) == 0 || !s.current():
	case s.steps[0].ready():
		time.AfterFunc(time.Duration(max(1, s.steps[0].paces))*f.pace, func() { f.apply(s.advance) })
	default:
		f.waiting = append(f.waiting, s)
	}
}

func (s sequence) advance() {
	if s.current() && s.steps[0].ready() {
		s.node.transition(s.steps[0].do)
		s.steps = s.steps[1:]
	}
	s.schedule()
}

// wake looks again at every sequence that waits.
func (f *Fleet) wake() {
	waiting := slices.Clone(f.waiting)
	f.waiting = f.waiting[:0]
	for _, s := range waiting {
		s.schedule()
	}
}
