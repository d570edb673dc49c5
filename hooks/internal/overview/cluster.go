package overview

import (
	"fmt"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/runners"
	"talos-manager/jobs"
)

// maxReason is how many characters of an intent's error its finding repeats.
const maxReason = 300

// haltedIntent is an intent that is paused, has failed, or is running with no runner.
type haltedIntent struct {
	ID, Cluster, Reason string
	Kind                intent.Kind
	State               intent.State
}

// Bind adds an overdue sync and halted intents to a cluster's findings whenever its record is read,
// so that its page and `check` show what the overview shows.
func Bind(app core.App, service *jobs.Service) {
	app.OnRecordEnrich(collections.Clusters).BindFunc(func(e *core.RecordEnrichEvent) error {
		cluster := collections.AsCluster(e.Record)
		intents, err := loadHalted(e.App, dbx.HashExp{collections.FieldCluster: cluster.Id})
		if err != nil {
			return err
		}
		var late []collections.Finding
		if finding, overdue := service.SyncOverdue(cluster); overdue {
			late = append(late, finding)
		}
		if len(late)+len(intents) > 0 {
			cluster.SetFindings(clusterFindings(cluster.Findings(), late, intents))
		}
		return e.Next()
	})
}

// clusterFindings adds to a cluster's stored findings those that no sync writes.
func clusterFindings(stored, overdue []collections.Finding, intents []haltedIntent) []collections.Finding {
	all, more := slices.Clone(stored), slices.Clone(overdue)
	for _, h := range intents {
		more = append(more, h.finding())
	}
	for _, finding := range more {
		if !slices.Contains(all, finding) { // the hook can run twice on one record
			all = append(all, finding)
		}
	}
	slices.SortStableFunc(all, collections.WorstFirst)
	return all
}

func loadHalted(app core.App, conditions ...dbx.Expression) (intents []haltedIntent, err error) {
	reason := fmt.Sprintf("substr([[%s]], 1, %d) AS reason", collections.FieldError, maxReason+1)
	err = app.DB().Select(collections.FieldID, collections.FieldCluster, collections.FieldKind, collections.FieldState, reason).
		From(collections.Intents).
		Where(dbx.And(append(conditions, dbx.In(collections.FieldState, intent.Paused, intent.Failed, intent.Running))...)).
		OrderBy(collections.FieldCreated, collections.FieldID).All(&intents)
	if err != nil {
		return nil, fmt.Errorf("load the paused and failed intents: %w", err)
	}
	return slices.DeleteFunc(intents, func(h haltedIntent) bool { return h.State == intent.Running && runners.In(app).AtWork(h.Cluster) }), nil
}

func (h haltedIntent) finding() collections.Finding {
	code, state := collections.FindingIntentPaused, "is paused"
	switch h.State {
	case intent.Running:
		code, state = collections.FindingIntentAbandoned, "has lost its runner"
	case intent.Failed:
		code, state = collections.FindingIntentFailed, "has failed"
	}
	ending := ": " + h.Reason
	if reason := []rune(h.Reason); len(reason) == 0 {
		ending = "."
	} else if len(reason) > maxReason {
		ending = ": " + string(reason[:maxReason]) + "…"
	}
	finding := code.New("", fmt.Sprintf("The intent “%s” %s%s", h.Kind.Words(), state, ending))
	finding.Intent = h.ID
	return finding
}
