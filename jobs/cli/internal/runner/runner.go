// Package runner plans intents and carries them out, one step after another,
// under a lease from the server and with credentials of its own.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner/runbooks"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
)

// Errors that callers tell apart with errors.Is.
var (
	// ErrBusy means that another runner, or another intent, holds the cluster. It passes.
	ErrBusy = errors.New("the cluster is busy")
	// ErrLeaseLost means that the runner stopped because another may have taken over.
	ErrLeaseLost = errors.New("this runner lost its lease, and stopped")
	// ErrNotServed means that the intent is for a cluster that this runner does not serve.
	ErrNotServed = errors.New("this runner does not serve the intent's cluster")
)

// Config describes a runner.
type Config struct {
	Server *client.Client
	// Talosconfig may be nil if the runner serves only clusters that it creates.
	Talosconfig *talosx.Talosconfig
	// SecretsDir has a folder for each cluster, named by the cluster's id.
	SecretsDir string
	// SnapshotDir has such folders too, for etcd snapshots. The default is SecretsDir.
	SnapshotDir string
	// KeepSnapshots is how many stay for each cluster. The default is kit.DefaultKeepSnapshots.
	KeepSnapshots int
	Options       talosx.Options
	// Timing's zero fields get those of DefaultTiming.
	Timing steps.Timing
	// Name shows on the intents that it runs. The default is the host's name.
	Name string
	// Report, if set, is told of each step as it starts, has news and ends.
	Report func(intentID string, step intent.Progress)
	// Changed, if set, is told of an intent that this runner has planned, started or finished.
	Changed func(intent.Record)
	// Warn, if set, is told of trouble that does not stop the runner.
	Warn func(error)
}

// DefaultCallTimeout is longer than a reader's, since a node answers a change only once it has taken it.
const DefaultCallTimeout = 30 * time.Second

// snapshotsFolder is where in a cluster's folder its etcd snapshots are.
const snapshotsFolder = "snapshots"

// DefaultTiming suits real machines.
func DefaultTiming() steps.Timing {
	return steps.Timing{Poll: time.Second, Reboot: 15 * time.Minute, Drain: 10 * time.Minute, Gate: 10 * time.Minute}
}

// Runner carries out intents. It is safe for concurrent use.
type Runner struct {
	Config

	mu sync.Mutex
	// served maps the ids of the only clusters served to their CAs. Nil means any cluster.
	served map[string]string
	// running has as keys the ids of the intents that it is running, until their result is synced.
	running sync.Map
	// lastDone maps the id of each unfinished intent to that of the last step which this runner did.
	lastDone sync.Map
	status   status
}

// New returns a runner for any intent that it is handed. Serve narrows that.
func New(cfg Config) *Runner {
	host, _ := os.Hostname()
	cfg.Name = cmp.Or(cfg.Name, host, "runner")
	cfg.Options.CallTimeout = cmp.Or(cfg.Options.CallTimeout, DefaultCallTimeout)
	defaults := DefaultTiming()
	cfg.Timing = steps.Timing{
		Poll:   cmp.Or(cfg.Timing.Poll, defaults.Poll),
		Reboot: cmp.Or(cfg.Timing.Reboot, defaults.Reboot),
		Drain:  cmp.Or(cfg.Timing.Drain, defaults.Drain),
		Gate:   cmp.Or(cfg.Timing.Gate, defaults.Gate),
	}

	return &Runner{Config: cfg, status: status{changed: make(chan struct{}, 1), cas: map[string]string{}}}
}

func callPath(intentID, call string) string {
	return "/api/talos/intents/" + url.PathEscape(intentID) + "/" + call
}

// Briefing reads an intent and all that belongs to it.
func (r *Runner) Briefing(ctx context.Context, intentID string) (intent.Briefing, error) {
	var briefing intent.Briefing

	err := r.Server.Do(ctx, http.MethodGet, callPath(intentID, "briefing"), nil, &briefing)

	return briefing, err
}

// Draft plans an intent that has not started, and tells the server nothing.
func (r *Runner) Draft(ctx context.Context, intentID string) (*intent.Plan, error) {
	briefing, err := r.Briefing(ctx, intentID)
	if err != nil {
		return nil, err
	}

	if briefing.Intent.Waiting {
		return nil, fmt.Errorf("there is no plan yet, since %w", Waiting(briefing.Intent))
	}

	exec, err := r.newExecution(briefing)
	if err != nil {
		return nil, err
	}

	if exec.Intent.Started != "" {
		return exec.Intent.Plan, nil
	}

	return runbooks.Plan(ctx, exec)
}

// Plan plans an intent that has not started and does not wait, and posts the plan, if it is news.
// A plan with another hash voids an approval. It returns the intent as it is then.
func (r *Runner) Plan(ctx context.Context, intentID string) (intent.Record, error) {
	briefing, err := r.Briefing(ctx, intentID)
	if err != nil {
		return intent.Record{}, err
	}

	// This comes before the credentials, which an earlier intent may be about to make.
	if record := briefing.Intent; (record.Waiting || !record.State.Open()) && r.serves(record.Cluster) {
		return record, nil
	}

	exec, err := r.newExecution(briefing)
	if err != nil {
		return intent.Record{}, err
	}

	if exec.Intent.Started != "" {
		return exec.Intent, nil
	}

	plan, err := runbooks.Plan(ctx, exec)
	if err != nil {
		return exec.Intent, err
	}

	record, err := r.postPlan(ctx, exec.Intent, plan)
	if err == nil {
		r.syncAtSite(ctx, record)
	}

	return record, err
}

// Approve approves the plan with that hash as the token's user. Only a person's command calls it.
func (r *Runner) Approve(ctx context.Context, intentID, hash string) (intent.Record, error) {
	return r.call(ctx, intentID, "approve", map[string]string{"hash": hash})
}

// Retry lets a failed or paused intent go on. Only a person's command calls it.
func (r *Runner) Retry(ctx context.Context, intentID string) (intent.Record, error) {
	return r.call(ctx, intentID, "retry", struct{}{})
}

func (r *Runner) warn(err error) {
	if r.Warn != nil {
		r.Warn(err)
	}
}

func (r *Runner) postPlan(ctx context.Context, record intent.Record, plan *intent.Plan) (intent.Record, error) {
	// The wording counts too, so that people read this runner's words. Printed, a nil list is an empty one.
	if record.Plan != nil && record.State != intent.Pending && fmt.Sprint(*record.Plan) == fmt.Sprint(*plan) {
		return record, nil
	}

	return r.call(ctx, record.ID, "plan", intent.Call{Runner: r.Name, Plan: plan})
}

func (r *Runner) call(ctx context.Context, intentID, name string, body any) (intent.Record, error) {
	var record intent.Record

	err := r.Server.Do(ctx, http.MethodPost, callPath(intentID, name), body, &record)
	if err == nil && r.Changed != nil && (name == "plan" || name == "start" || name == "finish") {
		r.Changed(record)
	}

	return record, err
}

// exec gathers what a runbook works with.
func (r *Runner) loadExecution(ctx context.Context, intentID string) (*steps.Execution, error) {
	briefing, err := r.Briefing(ctx, intentID)
	if err != nil {
		return nil, err
	}

	return r.newExecution(briefing)
}

func (r *Runner) newExecution(briefing intent.Briefing) (exec *steps.Execution, err error) {
	exec = &steps.Execution{Briefing: briefing, Options: r.Options, Timing: r.Timing, KeepSnapshots: r.KeepSnapshots}

	if exec.SecretsDir, err = clusterFolder(r.SecretsDir, briefing.Cluster.ID); err != nil {
		return nil, err
	}

	if exec.SnapshotDir, err = clusterFolder(cmp.Or(r.SnapshotDir, r.SecretsDir), briefing.Cluster.ID, snapshotsFolder); err != nil {
		return nil, err
	}

	if r.serves(briefing.Cluster.ID) {
		r.status.setCA(briefing.Cluster.ID, briefing.Cluster.CAFingerprint)
	}

	if exec.Credential, err = r.credentialFor(briefing.Cluster.ID, briefing.Cluster.CAFingerprint); err != nil {
		r.status.wake()

		return nil, fmt.Errorf("cluster %q: %w", briefing.Cluster.Name, err)
	}

	if exec.Credential == nil && briefing.Intent.Kind != intent.CreateCluster {
		return nil, fmt.Errorf("cluster %q has never had a talosconfig, so its CA is unknown: provide one first", briefing.Cluster.Name)
	}

	return exec, nil
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status
	}

	return 0
}
