package clustersync

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"talos-manager/talosx"
)

const (
	// maxTriedAddresses is how many of a member's addresses are asked before it counts as unreachable.
	maxTriedAddresses = 4
	// nextAddressDelay is how long each address is given before the next is tried too.
	nextAddressDelay = time.Second
)

// question is the request to one target. Each target is asked once, however many lists name it.
type question struct {
	done   chan struct{}
	answer Answer
	err    error
}

func endpointKey(endpoint string) string { return "endpoint " + talosx.EndpointAddress(endpoint) }

func (o *observer) askEndpoint(endpoint string) *question {
	return o.ask(endpointKey(endpoint), Answer{Target: endpoint, Endpoint: true}, o.askDirectly)
}

// askNode goes through a control plane. Workers forward nothing, so if only
// they answer as endpoints, the node is dialled itself.
func (o *observer) askNode(node string) *question {
	return o.ask(node, Answer{Target: node}, func(q *question) {
		<-o.gatewayKnown

		o.asking <- struct{}{}
		defer func() { <-o.asking }()

		if o.gateway == nil {
			o.askDirectly(q)
		} else {
			o.askThroughGateway(q)
		}
	})
}

func (o *observer) ask(key string, answer Answer, send func(*question)) *question {
	o.mu.Lock()
	defer o.mu.Unlock()

	if q := o.questions[key]; q != nil {
		return q
	}

	q := &question{done: make(chan struct{}), answer: answer}
	o.questions[key] = q

	o.tasks.Go(func() {
		defer close(q.done)

		send(q)
	})

	return q
}

func (o *observer) askThroughGateway(q *question) {
	client := o.gateway.Via(q.answer.Target)

	ctx, stop := o.untilDead(q.answer.Target)
	o.identify(ctx, q, client)
	stop()

	if q.err != nil && errors.Is(context.Cause(ctx), errDead) {
		q.fail(errDead)
	} else if q.mayBeBlank() {
		release, _ := o.sockets.Acquire(o.ctx) // if the sync has ended, the probe fails at once
		o.probeBlank(q)
		release()
	}

	o.addAnswer(q, client)
}

// askDirectly keeps its connection only if more is to be read over it.
func (o *observer) askDirectly(q *question) {
	release, _ := o.sockets.Acquire(o.ctx) // if the sync has ended, the call below reports that
	defer release()

	client, err := talosx.Connect(o.Options, o.Credential, q.answer.Target)
	if err != nil {
		q.fail(err)
		o.addAnswer(q, nil)

		return
	}

	if o.identify(o.ctx, q, client); q.mayBeBlank() {
		_ = client.Close() // it has failed
		o.probeBlank(q)
	}

	isGateway := q.answer.Endpoint && q.answer.Node != nil && q.answer.Node.Role == talosx.ControlPlane && o.chooseGateway(client)
	if inUse := o.addAnswer(q, client); !inUse && !isGateway {
		_ = client.Close() // nothing is in flight

		return
	}

	o.mu.Lock()
	defer o.mu.Unlock()

	o.clients = append(o.clients, client)
}

func (o *observer) identify(ctx context.Context, q *question, client *talosx.Client) {
	node, snapshot, err := client.Inspect(ctx)
	if err == nil {
		q.answer.Node, q.answer.Snapshot = node, snapshot

		return
	}

	if q.fail(err); errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		o.cancel(err)
	}
}

func (q *question) fail(err error) { q.err, q.answer.Error = err, err.Error() }

func (q *question) mayBeBlank() bool {
	return slices.Contains([]talosx.Failure{talosx.InMaintenance, talosx.WrongCA, talosx.WrongAddress, talosx.Other}, talosx.FailureOf(q.err))
}

// probeBlank looks for a node that was reset: it shows no certificate of the
// cluster, so it must be dialled directly and without one.
func (o *observer) probeBlank(q *question) {
	target, err := netip.ParseAddrPort(talosx.EndpointAddress(q.answer.Target))
	if err != nil {
		return
	}

	if host, err := talosx.Probe(o.ctx, o.Options, target); err == nil {
		q.answer.Blank = host.Node
	}
}

// addAnswer stores an answer. It reports whether it began to read the node's member lists through client.
func (o *observer) addAnswer(q *question, client *talosx.Client) (inUse bool) {
	o.mu.Lock()
	defer o.mu.Unlock()

	o.seen.Answers = append(o.seen.Answers, q.answer)

	if node := q.answer.Node; node != nil && !o.answered[nodeKey(node)] {
		o.answered[nodeKey(node)] = true
		inUse = o.readLists(client, node, q.answer.Snapshot)
	}

	if o.Progress != nil {
		o.Progress(len(o.answered), max(len(o.answered), len(o.listed), len(o.Recorded)))
	}

	return inUse
}

// askMember asks a listed member at one address after another until it answers.
func (o *observer) askMember(member entry) {
	addresses := slices.DeleteFunc(slices.Clone(member.addresses), func(address netip.Addr) bool {
		return slices.Contains(o.VIPs, address)
	})

	rank := func(address netip.Addr) int {
		if slices.Contains(o.Recorded, address) {
			return -1
		}

		return remoteness(address)
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return cmp.Compare(rank(a), rank(b)) })

	for _, address := range addresses[:min(len(addresses), maxTriedAddresses)] {
		q := o.answeredAsEndpoint(address)
		if q == nil {
			q = o.askNode(address.String())
		}

		select {
		case <-q.done:
			if q.answer.Node != nil && member.isAt(nodeEntry(q.answer.Node)) {
				return
			}
		case <-time.After(nextAddressDelay):
		case <-o.ctx.Done():
			return
		}
	}
}

// answeredAsEndpoint returns the question that a node has answered directly at an address of its
// own, if there is one. Asking it again through the gateway would add nothing.
func (o *observer) answeredAsEndpoint(address netip.Addr) *question {
	o.mu.Lock()
	q := o.questions[endpointKey(address.String())]
	o.mu.Unlock()

	if q == nil {
		return nil
	}

	select {
	case <-q.done:
		if q.answer.Node != nil && slices.Contains(q.answer.Node.Addresses, address) {
			return q
		}
	default:
	}

	return nil
}
