package collections

import (
	"github.com/pocketbase/pocketbase/core"
)

// RunKind tells scans from syncs.
type RunKind string

// Values of a run's kind.
const (
	KindScan RunKind = "scan"
	KindSync RunKind = "sync"
)

// RunState says whether a run has ended, and how.
type RunState string

// Values of a run's state.
const (
	RunRunning RunState = "running"
	RunDone    RunState = "done"
	RunFailed  RunState = "failed"
)

// Outcome is what a run concluded about one machine.
type Outcome string

// Outcomes of a scan.
const (
	OutcomeNew         Outcome = "new"
	OutcomeMoved       Outcome = "moved"
	OutcomeChanged     Outcome = "changed"
	OutcomeUnchanged   Outcome = "unchanged"
	OutcomeUnreachable Outcome = "unreachable"
)

// Outcomes of a sync.
const (
	OutcomeCreated     Outcome = "created"
	OutcomeAssigned    Outcome = "assigned"
	OutcomeAlreadyHere Outcome = "already_here"
	OutcomeMissing     Outcome = "missing"
	OutcomeElsewhere   Outcome = "elsewhere"
	OutcomeStale       Outcome = "stale"
)

// Outcomes lists those that a run of this kind counts.
func (k RunKind) Outcomes() []Outcome {
	if k == KindScan {
		return []Outcome{OutcomeNew, OutcomeMoved, OutcomeChanged, OutcomeUnchanged, OutcomeUnreachable}
	}

	return []Outcome{OutcomeCreated, OutcomeAssigned, OutcomeAlreadyHere, OutcomeMissing, OutcomeElsewhere, OutcomeStale}
}

// TargetField is the field in which a run of this kind names what it looks at.
func (k RunKind) TargetField() string {
	if k == KindScan {
		return FieldNetwork
	}

	return FieldCluster
}

// Result is one line of a run's report.
type Result struct {
	Outcome  Outcome `json:"outcome"`
	Machine  string  `json:"machine"` // an id; empty when the run has no record to point to
	Address  string  `json:"address"`
	Hostname string  `json:"hostname"`
	Detail   string  `json:"detail"`
}

// Run is one scan of a network or one sync of a cluster.
type Run struct{ core.BaseRecordProxy }

// AsRun wraps a record of the runs collection.
func AsRun(record *core.Record) *Run { return wrap[Run](record) }

// NewRun returns a run that is not saved yet.
func NewRun(app core.App) (*Run, error) { return blank[Run](app, Runs) }

// FindRun loads a run by id.
func FindRun(app core.App, id string) (*Run, error) { return find[Run](app, Runs, id) }

// Kind is the run's kind.
func (r *Run) Kind() RunKind { return RunKind(r.GetString(FieldKind)) }

// State is the run's state.
func (r *Run) State() RunState { return RunState(r.GetString(FieldState)) }

// Results is the run's report.
func (r *Run) Results() []Result { return jsonField[[]Result](r.Record, FieldResults) }

// Counts says how often each outcome occurred.
func (r *Run) Counts() map[Outcome]int { return jsonField[map[Outcome]int](r.Record, FieldCounts) }

// SetResults stores the report and counts its outcomes.
func (r *Run) SetResults(results []Result) {
	counts := map[Outcome]int{}
	for _, outcome := range r.Kind().Outcomes() {
		counts[outcome] = 0
	}

	for _, result := range results {
		counts[result.Outcome]++
	}

	r.Set(FieldCounts, counts)
	r.Set(FieldResults, orEmpty(results))
}
