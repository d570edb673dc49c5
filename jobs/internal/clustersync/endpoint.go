package clustersync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sourcegraph/conc"

	"talos-manager/talosx"
)

// WithEndpoint dials the endpoints and recorded control planes at once, and calls use with the first
// control plane that answers. If only workers answer, it is called with one of them.
func (r Request) WithEndpoint(ctx context.Context, use func(*talosx.Client, *talosx.Node) error) error {
	type attempt struct {
		client *talosx.Client
		node   *talosx.Node
		err    error
	}

	var tasks conc.WaitGroup
	defer tasks.Wait()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	endpoints := slices.Concat(r.Endpoints, r.ControlPlanes)
	attempts := make(chan attempt, len(endpoints))
	share := r.Sockets.Share(maxDialling)

	var sawWorker atomic.Bool

	for _, endpoint := range endpoints {
		tasks.Go(func() {
			release, _ := share.Acquire(ctx) // if ctx has ended, the call below reports that
			defer release()

			client, err := talosx.Connect(r.Options, r.Credential, endpoint)
			if err != nil {
				attempts <- attempt{err: err}

				return
			}
			defer client.Close()

			node, err := client.Node(ctx)
			if err != nil || node.Role != talosx.ControlPlane && sawWorker.Swap(true) {
				attempts <- attempt{err: err}

				return
			}

			attempts <- attempt{client: client, node: node}

			<-ctx.Done()
		})
	}

	var (
		failures []error
		worker   attempt
	)

	for range endpoints {
		switch a := <-attempts; {
		case a.err != nil:
			failures = append(failures, a.err)
		case a.client == nil: // one worker is enough
		case a.node.Role == talosx.ControlPlane:
			return use(a.client, a.node)
		default:
			worker = a
		}
	}

	if worker.client == nil {
		return noEndpointError(failures)
	}

	return use(worker.client, worker.node)
}

// noEndpointError sums up why none of a cluster's endpoints answered. A refusal
// of the credential comes first, since it says more than silence.
func noEndpointError(failures []error) error {
	if len(failures) == 0 {
		return errors.New("the cluster has no endpoints: add the addresses of its control planes")
	}

	rank := func(err error) int {
		return -slices.Index([]talosx.Failure{talosx.NotYetValid, talosx.Expired, talosx.WrongCA, talosx.Denied}, talosx.FailureOf(err))
	}
	slices.SortStableFunc(failures, func(a, b error) int { return rank(a) - rank(b) })

	err := fmt.Errorf("no endpoint answered: %w", failures[0])
	for _, failure := range failures[1:min(len(failures), 5)] {
		err = fmt.Errorf("%w; %s", err, failure.Error())
	}

	return err
}
