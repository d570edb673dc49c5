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

// step is one part of a sequence. It is done one pace after its condition, if it has one, came true.
type step struct {
	when func() bool
	do   func()
}

func (s step) ready() bool { return s.when == nil || s.when() }

// sequence is what is left of a node's steps. It ends when the node starts another.
type sequence struct {
	node   *Node
	number int
	steps  []step
}

func (s sequence) current() bool {
	return s.number == s.node.sequences && !s.node.unplugged && !s.node.fleet.closed
}

// replaceSequence ends whatever the node was in the middle of.
func (n *Node) replaceSequence(steps ...step) sequence {
	n.sequences++

	return sequence{node: n, number: n.sequences, steps: steps}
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
		time.AfterFunc(f.pace, func() { f.apply(s.advance) })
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
