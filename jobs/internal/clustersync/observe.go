package clustersync

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc"

	"talos-manager/jobs/internal/sockets"
	"talos-manager/talosx"
)

const (
	// maxMembers is Kubernetes's own limit. A longer list cannot come from a real cluster.
	maxMembers = 5000
	// maxAsking bounds the nodes of one cluster that are being asked at once.
	maxAsking = 128
	// maxDialling bounds the hosts of one cluster that are being dialled directly at once.
	maxDialling = 64
	// maxControlPlanes bounds the control planes that are used as endpoints or asked for their lists. etcd advises seven at most.
	maxControlPlanes = 16
)

// Request says which cluster to look at, and what is known of it.
type Request struct {
	Credential         *talosx.Credential `json:"-"`
	Options            talosx.Options     `json:"-"`
	Sockets            *sockets.Limiter   `json:"-"` // nil for a limit of its own
	Endpoints          []string           `json:"endpoints"`
	Nodes              []string           `json:"nodes"`
	KubernetesEndpoint string             `json:"kubernetes_endpoint"`

	// ControlPlanes are the recorded control planes, which are used as endpoints too.
	ControlPlanes []string `json:"control_planes"`
	// Recorded are the addresses of the cluster's machines. They are preferred
	// to a member's other addresses, and asked if no list covers the workers.
	Recorded []netip.Addr `json:"recorded"`
	VIPs     []netip.Addr `json:"vips"`

	// Progress, if set, is called as nodes are found and answer, one call at a time.
	Progress func(done, total int) `json:"-"`

	// skipListed asks only Nodes and the endpoints, not the members that the lists name.
	skipListed bool
	// skipControlPlanes skips the checks of static pods and API servers.
	skipControlPlanes bool
}

// observer sends every request as early as it can, so that all dead nodes
// together cost one timeout rather than one each.
type observer struct {
	Request
	ctx     context.Context
	cancel  context.CancelCauseFunc
	tasks   conc.WaitGroup
	asking  chan struct{}
	sockets *sockets.Share

	// gateway is the first control plane that answered directly; other nodes are asked through it.
	// It is set, or known not to exist, once gatewayKnown is closed.
	gateway      *talosx.Client
	gatewayKnown chan struct{}
	chooseOnce   sync.Once

	mu            sync.Mutex
	clients       []*talosx.Client
	questions     map[string]*question
	answered      map[string]bool
	controlPlanes []*talosx.Node
	// controlPlaneClients stay open until the end.
	controlPlaneClients map[*talosx.Node]*talosx.Client
	sawWorker           bool
	listed              map[string]bool
	kubernetes          kubernetesAccess
	seen                Observation
}

// Observe reads a cluster's members from every source, and asks each who it is.
func Observe(ctx context.Context, request Request) (Observation, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	o := &observer{
		Request: request, ctx: ctx, cancel: cancel,
		asking: make(chan struct{}, maxAsking), sockets: request.Sockets.Share(maxDialling), gatewayKnown: make(chan struct{}),
		questions: map[string]*question{}, answered: map[string]bool{}, listed: map[string]bool{},
		controlPlaneClients: map[*talosx.Node]*talosx.Client{},
	}
	defer o.closeClients()

	endpoints := o.askEndpoints()
	for _, node := range o.Nodes {
		o.askNode(node)
	}

	o.tasks.Wait()

	if ctx.Err() == nil && len(o.answered) == 0 {
		failures := make([]error, len(endpoints))
		for i, q := range endpoints {
			failures[i] = q.err
		}

		return Observation{}, noEndpointError(failures)
	}

	o.retryKubernetes()
	o.tasks.Wait()

	if !o.seen.Kubernetes.Read {
		for _, address := range o.Recorded {
			o.askNode(address.String())
		}

		o.tasks.Wait()
	}

	if !o.skipControlPlanes {
		o.readControlPlanes()
	}

	if err := errors.Join(o.checkGateway(), context.Cause(ctx)); err != nil {
		return Observation{}, err
	}

	// The result must not depend on the order in which the answers arrived.
	slices.SortFunc(o.seen.Answers, func(a, b Answer) int { return strings.Compare(a.Target, b.Target) })

	return o.seen, nil
}

func (o *observer) askEndpoints() []*question {
	var questions []*question

	for _, endpoint := range slices.Concat(o.Endpoints, o.ControlPlanes[:min(len(o.ControlPlanes), maxControlPlanes)]) {
		if q := o.askEndpoint(endpoint); !slices.Contains(questions, q) {
			questions = append(questions, q)
		}
	}

	o.tasks.Go(func() {
		for _, q := range questions {
			<-q.done
		}

		o.chooseGateway(nil)
	})

	return questions
}

// chooseGateway sets the gateway on its first call only, and reports whether this was that call.
func (o *observer) chooseGateway(client *talosx.Client) (chosen bool) {
	o.chooseOnce.Do(func() {
		o.gateway, chosen = client, true
		close(o.gatewayKnown)
	})

	return chosen
}

// checkGateway fails the sync if the gateway has died, since the nodes behind it would wrongly seem dead too.
func (o *observer) checkGateway() error {
	silent := slices.ContainsFunc(o.seen.Answers, func(a Answer) bool { return !a.Endpoint && a.Error != "" })
	if o.gateway == nil || !silent || o.ctx.Err() != nil {
		return nil
	}

	if _, err := o.gateway.Node(o.ctx); err != nil {
		return fmt.Errorf("the endpoint stopped answering during the sync: %w", err)
	}

	return nil
}

func (o *observer) closeClients() {
	for _, client := range o.clients {
		_ = client.Close() // nothing is in flight
	}
}
