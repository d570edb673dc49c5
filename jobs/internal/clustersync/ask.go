package clustersync

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"talos-manager/talosx"
)

const (
	// maxTriedAddresses is how many of a member's addresses are asked before it counts as silent.
	maxTriedAddresses = 4
	// nextAddressDelay is the head start that each of them gets.
	nextAddressDelay = time.Second
)

// question is the asking of one target, which happens once however many lists name it.
type question struct {
	done   chan struct{}
	answer Answer
	err    error
}

func (o *observer) askEndpoint(endpoint string) *question {
	return o.ask("endpoint "+talosx.EndpointAddress(endpoint), Answer{Target: endpoint, Endpoint: true}, func() (*talosx.Client, error) {
		return o.connect(endpoint)
	})
}

// askNode goes through a control plane. Workers forward nothing, so if only
// they answer as endpoints, the node is dialled itself.
func (o *observer) askNode(node string) *question {
	return o.ask(node, Answer{Target: node}, func() (*talosx.Client, error) {
		<-o.gatewayKnown

		if o.gateway == nil {
			return o.connect(node)
		}

		return o.gateway.Via(node), nil
	})
}

func (o *observer) connect(endpoint string) (*talosx.Client, error) {
	client, err := talosx.Connect(o.Options, o.Credential, endpoint)
	if err != nil {
		return nil, err
	}

	o.mu.Lock()
	defer o.mu.Unlock()

	o.clients = append(o.clients, client)

	return client, nil
}

func (o *observer) ask(key string, answer Answer, open func() (*talosx.Client, error)) *question {
	o.mu.Lock()
	defer o.mu.Unlock()

	if q := o.questions[key]; q != nil {
		return q
	}

	q := &question{done: make(chan struct{}), answer: answer}
	o.questions[key] = q

	o.tasks.Go(func() {
		defer close(q.done)

		client, err := open()
		if err == nil {
			err = o.identify(client, &q.answer)
		}

		if q.err = err; err != nil {
			q.answer.Error = err.Error()
		}

		o.note(q, client)
	})

	return q
}

func (o *observer) identify(client *talosx.Client, answer *Answer) (err error) {
	// Endpoints are few, and waiting nodes must not hold them up.
	if !answer.Endpoint {
		o.asking <- struct{}{}
		defer func() { <-o.asking }()
	}

	if answer.Node, answer.Snapshot, err = client.Inspect(o.ctx); err == nil {
		return nil
	}

	answer.Node, answer.Snapshot = nil, nil

	switch talosx.FailureOf(err) {
	case talosx.CannotLook:
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			o.cancel(err)
		}
	case talosx.InMaintenance, talosx.WrongCA, talosx.WrongAddress, talosx.Other:
		answer.Blank = o.probeBlank(answer)
	}

	return err
}

// probeBlank looks for a node that was reset: it shows no certificate of the
// cluster, so it must be dialled directly and without one.
func (o *observer) probeBlank(answer *Answer) *talosx.Node {
	target, err := netip.ParseAddrPort(talosx.EndpointAddress(answer.Target))
	if err != nil {
		return nil
	}

	host, err := talosx.Probe(o.ctx, o.Options, target)
	if err != nil {
		return nil
	}

	return host.Node
}

// note files an answer, and reads the lists of a node that is met for the first time.
func (o *observer) note(q *question, client *talosx.Client) {
	node := q.answer.Node
	if node != nil && node.Role == talosx.ControlPlane && q.answer.Endpoint {
		o.chooseGateway(client)
	}

	o.mu.Lock()
	defer o.mu.Unlock()

	o.seen.Answers = append(o.seen.Answers, q.answer)

	if node != nil && !o.met[nodeKey(node)] {
		o.met[nodeKey(node)] = true
		o.readLists(client, node, q.answer.Snapshot)
	}

	if o.Progress != nil {
		o.Progress(len(o.met), max(len(o.met), len(o.listed), len(o.Recorded)))
	}
}

// reach asks a listed member at one address after another until it answers.
func (o *observer) reach(member entry) {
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
		q := o.askNode(address.String())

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
