package overview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/runners"
	"talos-manager/jobs"
)

// maxReason is how many characters of an intent's error its finding repeats.
const maxReason = 300

var kindWords = strings.NewReplacer("_", " ", "talosconfig", "talosconfig", "talos", "Talos", "kubernetes", "Kubernetes")

// halted is an intent that is paused, has failed, or is running with no runner.
type halted struct {
	ID, Cluster, Kind, Reason string
	State                     intent.State
}

// Bind completes a cluster's findings when its record is read, so that its page and `check` have what the overview has.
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
func clusterFindings(stored, overdue []collections.Finding, intents []halted) []collections.Finding {
	all, more := slices.Clone(stored), slices.Clone(overdue)
	for _, h := range intents {
		more = append(more, h.finding())
	}
	for _, finding := range more {
		if !slices.Contains(all, finding) { // one record can be read twice
			all = append(all, finding)
		}
	}
	slices.SortStableFunc(all, collections.WorstFirst)
	return all
}

func loadHalted(app core.App, conditions ...dbx.Expression) (intents []halted, err error) {
	reason := fmt.Sprintf("substr([[%s]], 1, %d) AS reason", collections.FieldError, maxReason+1)
	err = app.DB().Select(collections.FieldID, collections.FieldCluster, collections.FieldKind, collections.FieldState, reason).
		From(collections.Intents).
		Where(dbx.And(append(conditions, dbx.In(collections.FieldState, intent.Paused, intent.Failed, intent.Running))...)).
		OrderBy(collections.FieldCreated, collections.FieldID).All(&intents)
	if err != nil {
		return nil, fmt.Errorf("load the paused and failed intents: %w", err)
	}
	return slices.DeleteFunc(intents, func(h halted) bool { return h.State == intent.Running && runners.In(app).AtWork(h.Cluster) }), nil
}

func (h halted) finding() collections.Finding {
	finding := collections.Finding{Action: "open_intent", Intent: h.ID}
	what := fmt.Sprintf("The intent “%s”", kindWords.Replace(h.Kind))
	switch h.State {
	case intent.Running:
		finding.Code, finding.Severity, what = "intent_abandoned", collections.SeverityError, what+" has lost its runner"
		finding.Remedy = "Open the intent, and start a runner as it shows. A node may be cordoned or half done."
	case intent.Failed:
		finding.Code, finding.Severity, what = "intent_failed", collections.SeverityError, what+" has failed"
		finding.Remedy = "Open the intent, and retry or cancel it. Other changes may be waiting for it."
	default:
		finding.Code, finding.Severity, what = "intent_paused", collections.SeverityWarning, what+" is paused"
		finding.Remedy = "Open the intent, and continue or cancel it. Until then only repairs run in this cluster."
	}
	switch reason := []rune(h.Reason); {
	case len(reason) == 0:
		finding.Message = what + "."
	case len(reason) > maxReason:
		finding.Message = what + ": " + string(reason[:maxReason]) + "…"
	default:
		finding.Message = what + ": " + h.Reason
	}
	return finding
}
