// Package runner plans intents and carries them out. It runs in the run and worker commands, never in the server. It takes
// a lease from the server, performs one step after another, and uses its own credentials.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/conversion"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner/runbooks"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
)

// Errors that callers tell apart with errors.Is.
var (
	// ErrBusy means that another runner or another intent holds the cluster. Try again later.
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
	// KeepSnapshots is how many stay for each cluster. The default is steps.DefaultKeepSnapshots.
	KeepSnapshots int
	Options       talosx.Options
	// Timing's zero fields get those of DefaultTiming.
	Timing steps.Timing
	// Name shows on the intents that it runs. The default is the host's name.
	Name string
	// Report, if set, is called when a step starts, has a new message, or ends.
	Report func(intentID string, step intent.Progress)
	// Changed, if set, is called when this runner has planned, started or finished an intent.
	Changed func(intent.Record)
	// Warn, if set, is called with errors that do not stop the runner.
	Warn func(error)
}

// DefaultCallTimeout is longer than a scan's or sync's, since a node replies to a change only after applying it.
const DefaultCallTimeout = 30 * time.Second

const (
	// snapshotsFolder is the subfolder of a cluster's folder that holds its etcd snapshots.
	snapshotsFolder = "snapshots"
	// maxPlanners limits how many plans are made at once, as when a whole rack is added.
	maxPlanners = 4
)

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
	// running holds the ids of the intents that it is running, until their result has been synced.
	running sync.Map
	// lastDone maps the id of each unfinished intent to that of the last step which this runner did.
	lastDone sync.Map
	// warnings maps each subject of WarnOnce to the last error that was reported for it.
	warnings sync.Map
	planners *semaphore.Weighted
	status   status
}

// New returns a runner that serves any cluster. Serve limits it to some.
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

	if cfg.Warn == nil {
		cfg.Warn = func(error) {}
	}

	return &Runner{Config: cfg, planners: semaphore.NewWeighted(maxPlanners), status: status{changed: make(chan struct{}, 1), cas: map[string]string{}}}
}

// WarnOnce passes err to Warn, unless the last error for subject was the same. A nil err clears that memory.
func (r *Runner) WarnOnce(ctx context.Context, subject string, err error) {
	if err == nil || ctx.Err() != nil {
		r.warnings.Delete(subject)
	} else if last, _ := r.warnings.Swap(subject, err.Error()); last != err.Error() {
		r.Warn(fmt.Errorf("%s: %w", subject, err))
	}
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

// Draft plans an intent without posting the plan. For a started intent it returns the stored plan.
func (r *Runner) Draft(ctx context.Context, intentID string) (*intent.Plan, error) {
	briefing, err := r.Briefing(ctx, intentID)
	if err != nil {
		return nil, err
	}

	if briefing.Intent.Waiting {
		return nil, fmt.Errorf("there is no plan yet, since %w", WaitReason(briefing.Intent))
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

// Plan plans an intent and posts the plan, if that differs from the stored one. A plan with another hash voids an
// approval. An intent that has started, or waits for another, is left alone. Plan returns the updated intent.
func (r *Runner) Plan(ctx context.Context, intentID string) (intent.Record, error) {
	if err := r.planners.Acquire(ctx, 1); err != nil {
		return intent.Record{}, err
	}
	defer r.planners.Release(1)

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

// planEquality treats a nil list or map as an empty one, since the trip through the server does not keep them apart.
var planEquality = conversion.EqualitiesOrDie(func(a, b netip.Addr) bool { return a == b })

// samePlan compares more than the hash does: the order and the wording count too.
func samePlan(a, b *intent.Plan) bool { return planEquality.DeepEqual(a, b) }

func (r *Runner) postPlan(ctx context.Context, record intent.Record, plan *intent.Plan) (intent.Record, error) {
	if record.Plan != nil && record.State != intent.Pending && samePlan(record.Plan, plan) {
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

// loadExecution reads the intent from the server, and adds the runner's credential, folders and settings.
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

	if exec.Credential == nil && !briefing.Intent.Kind.Traits().CreatesCluster {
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
