// Package temporal carries out intents as Temporal workflows, with one activity for each step. It runs in the worker
// command. The runner package does the work, and Temporal sees only ids and states.
package temporal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner"
)

const (
	// restartInterval is how soon an open intent gets a new workflow after someone has terminated the old one.
	restartInterval = time.Minute
	// stopTimeout is the time that an interrupted step gets to give up its lease.
	stopTimeout = 10 * time.Second
)

// taskQueue names a cluster's own queue, so that a worker gets only work that it has credentials for.
func taskQueue(clusterID string) string { return "talos-manager-" + clusterID }

// service holds the state of one worker process.
type service struct {
	runner   *runner.Runner
	temporal sdk.Client

	mu sync.Mutex
	// states are those of the open intents at the last poll. All waiting activities share them.
	states map[string]intent.State
}

// Work serves the clusters that r is bound to, until ctx ends or the server refuses
// the token. It calls ready once it takes work. Other errors go to r.Warn, and are tried again.
func Work(ctx context.Context, r *runner.Runner, connection Connection, ready func()) error {
	s := &service{runner: r}

	defer r.Announce(ctx, runner.ModeWorker, nil)()

	var err error
	if s.temporal, err = connection.dial(ctx, r.Name, r.Warn); err != nil {
		s.reportTemporal(ctx, err)

		return err
	}
	defer s.temporal.Close()

	working, fail := context.WithCancelCause(ctx)

	var stopping sync.WaitGroup
	defer stopping.Wait()
	defer fail(nil)

	for _, clusterID := range r.Clusters() {
		w := s.newWorker(clusterID, fail)
		if err := w.Start(); err != nil {
			return connection.explain(err)
		}

		stopping.Go(func() {
			<-working.Done()
			w.Stop()
		})
	}

	ready()

	if err := s.dispatch(working); err != nil || ctx.Err() != nil {
		return err
	}

	return connection.explain(context.Cause(working))
}

func (s *service) newWorker(clusterID string, fail func(error)) worker.Worker {
	w := worker.New(s.temporal, taskQueue(clusterID), worker.Options{
		WorkerStopTimeout: stopTimeout, MaxHeartbeatThrottleInterval: heartbeatInterval, OnFatalError: fail,
	})
	w.RegisterWorkflowWithOptions(intentWorkflow, workflow.RegisterOptions{Name: workflowName})
	w.RegisterDynamicActivity(s.activity, activity.DynamicRegisterOptions{})

	return w
}

// dispatch starts a workflow for each open intent that does not wait for an earlier one.
func (s *service) dispatch(ctx context.Context) error {
	started := map[string]time.Time{}

	for {
		open, err := s.runner.OpenIntents(ctx, "")
		if errors.Is(err, client.ErrBadToken) {
			return err
		}

		if s.runner.WarnOnce(ctx, "server", err); err == nil {
			s.setStates(open)
			started, err = s.startWorkflows(ctx, open, started)
			s.reportTemporal(ctx, err)
			s.runner.WarnOnce(ctx, "Temporal", err)
		}

		if !client.Sleep(ctx, s.runner.Timing.Poll) {
			return nil
		}
	}
}

// startWorkflows takes and returns the times at which intents were last known to have a workflow.
func (s *service) startWorkflows(ctx context.Context, open []runner.OpenIntent, before map[string]time.Time) (map[string]time.Time, error) {
	started := map[string]time.Time{}

	var failure error

	for _, candidate := range open {
		if at := before[candidate.ID]; time.Since(at) < restartInterval {
			started[candidate.ID] = at

			continue
		}

		// It is not an error if another worker was first, or if the workflow has completed since the list was read.
		_, err := s.temporal.ExecuteWorkflow(ctx, sdk.StartWorkflowOptions{
			ID: candidate.ID, TaskQueue: taskQueue(candidate.Cluster),
			WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
		}, workflowName, candidate.ID)
		if err != nil {
			failure = fmt.Errorf("starting the workflow of intent %s: %w", candidate.ID, err)
		} else {
			started[candidate.ID] = time.Now()
		}
	}

	return started, failure
}

// reportTemporal puts into the runner's status whether Temporal accepts this worker's calls.
func (s *service) reportTemporal(ctx context.Context, err error) {
	if err == nil {
		s.runner.SetTrouble("")
	} else if ctx.Err() == nil {
		s.runner.SetTrouble(intent.TroubleTemporal)
	}
}

func (s *service) setStates(open []runner.OpenIntent) {
	states := map[string]intent.State{}
	for _, candidate := range open {
		states[candidate.ID] = candidate.State
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	s.states = states
}

// lastState is empty for an intent that was not open.
func (s *service) lastState(intentID string) intent.State {
	s.mu.Lock()
	defer s.mu.Unlock()

	return s.states[intentID]
}
