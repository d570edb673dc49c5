package sheet

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

const (
	maxListed          = 500 // rows, and errors, that a report lists
	maxErrorsInMessage = 20
	// maxChangesWhileRunning is few enough to be written before a runner's lease expires, even on a slow machine.
	maxChangesWhileRunning = 2000
)

// Options say who imports, and where to.
type Options struct {
	Request *core.RequestInfo
	// Network (an id) and Site limit the import to one network or site. Either may be empty.
	Network, Site string
	DryRun        bool
}

// Report is what an import did, or would do.
type Report struct {
	DryRun    bool      `json:"dry_run"`
	Encoding  string    `json:"encoding"`
	Delimiter string    `json:"delimiter"`
	Columns   []Column  `json:"columns"`
	Counts    Counts    `json:"counts"`
	Rows      []Change  `json:"rows"`
	Errors    []Problem `json:"errors"`
	// ErrorCount includes the errors that are not listed.
	ErrorCount int `json:"error_count"`
}

// Counts counts the rows that have no error, by outcome.
type Counts struct {
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
}

// Change is a row that adds or changes a machine. Network is a name, and Machine an id.
type Change struct {
	Row      int      `json:"row"`
	Action   string   `json:"action"`
	Address  string   `json:"address"`
	Hostname string   `json:"hostname"`
	Network  string   `json:"network"`
	Machine  string   `json:"machine"`
	Changes  []string `json:"changes"`
}

// Import writes all of the sheet in one transaction, or none of it.
func (s *Sheet) Import(ctx context.Context, app core.App, options Options) (*Report, error) {
	if options.DryRun {
		report, _, err := s.plan(app, options)
		return report, err
	}
	var report *Report
	err := app.RunInTransaction(func(txApp core.App) (err error) {
		var edits []*edit
		if report, edits, err = s.plan(txApp, options); err != nil {
			return err
		}
		if report.ErrorCount > 0 {
			return report.asError()
		}
		if err := checkRunningIntents(txApp, len(edits)); err != nil {
			return err
		}
		if err := write(ctx, txApp, options.Request, edits); err != nil {
			return err
		}
		for i := range report.Rows {
			report.Rows[i].Machine = edits[i].machine.ID
		}
		return nil
	})
	return report, err
}

// checkRunningIntents refuses an import whose transaction could keep a runner from renewing its lease,
// which would stop a rollout half way.
func checkRunningIntents(txApp core.App, changes int) error {
	if changes <= maxChangesWhileRunning {
		return nil
	}
	running, err := txApp.CountRecords(collections.Intents, dbx.HashExp{collections.FieldState: string(intent.Running)})
	if err != nil || running == 0 {
		return err
	}
	return router.NewApiError(http.StatusConflict, fmt.Sprintf(
		"Nothing was imported. An intent is running, and %d changes at once would hold up its runner. Wait for it, or import up to %d at a time.",
		changes, maxChangesWhileRunning), nil)
}

func (s *Sheet) plan(app core.App, options Options) (*Report, []*edit, error) {
	visible, err := loadView(app, options.Request, nil)
	if err != nil {
		return nil, nil, err
	}
	matcher, err := newMatcher(visible, options, s.entries)
	if err != nil {
		return nil, nil, err
	}
	p := planner{matcher: matcher, visible: visible, exported: s.exported, claimed: map[string]*edit{}}
	report := &Report{
		DryRun: options.DryRun, Encoding: s.encoding, Delimiter: s.delimiter,
		Columns: append([]Column{}, s.columns...), Rows: []Change{}, Errors: append([]Problem{}, s.problems...),
	}

	var edits []*edit
	for _, e := range s.entries {
		switch ed, err := p.decide(p.chooseAddress(e)); {
		case err != nil:
			report.Errors = append(report.Errors, Problem{Row: e.row, Message: err.Error()})
		case ed == nil:
			report.Counts.Unchanged++
		default:
			edits = append(edits, ed)
			report.add(ed)
		}
	}
	slices.SortFunc(report.Errors, func(a, b Problem) int { return cmp.Compare(a.Row, b.Row) })
	report.ErrorCount = len(report.Errors)
	report.Errors = report.Errors[:min(report.ErrorCount, maxListed)]
	return report, edits, nil
}

type planner struct {
	*matcher
	visible  *view
	exported bool
	// claimed holds the first edit of each machine id and of each new address, to find rows that conflict.
	claimed map[string]*edit
}

// decide returns the edit that a row asks for, or nil if the row changes nothing.
func (p *planner) decide(e entry) (*edit, error) {
	m, err := p.find(e)
	if err != nil {
		return nil, err
	}
	ed, err := p.edit(e, m)
	if err != nil {
		return nil, err
	}
	m = ed.machine
	for _, claim := range []string{m.ID, ed.to.String()} {
		switch first := p.claimed[claim]; {
		case claim == "":
		case first == nil:
			p.claimed[claim] = ed
		case first.sameAs(ed):
			return nil, nil
		default:
			return nil, fmt.Errorf("Row %d is about %s too, and differs. Merge the two rows.", first.row, cmp.Or(ed.to.address, m.String()))
		}
	}

	cluster := p.visible.clusters[m.ClusterID]
	switch {
	case m.ID != "" && len(ed.changes) == 0:
		return nil, nil
	case m.ClusterID != "" && (cluster == nil || !collections.CanEditMachine(p.options.Request.Auth, nil, cluster)):
		return nil, fmt.Errorf("You may not edit %s: that needs editor access to its cluster.", m)
	case !collections.CanEditMachine(p.options.Request.Auth, p.visible.networks[m.NetworkID], cluster):
		return nil, fmt.Errorf("You may not edit %s.", m)
	default:
		return ed, ed.checkSize()
	}
}

// edit applies a row to its machine, or to a new one if m is nil.
func (p *planner) edit(e entry, m *machine) (*edit, error) {
	var to place
	if m == nil || p.moving[m] && e.address.IsValid() && e.address.String() != m.Address {
		target, err := p.targetNetwork(e)
		if err != nil {
			return nil, err
		}
		to = place{network: target, address: e.address.String(), port: cmp.Or(e.port, target.port)}
	}
	if m == nil {
		m = &machine{Address: to.address, NetworkID: to.network.id, Network: to.network.name, Lifecycle: string(collections.Unknown)}
	}
	ed := newEdit(e, m, p.exported)
	ed.moveTo(to)
	return &ed, nil
}

func (r *Report) add(ed *edit) {
	action := "update"
	if ed.machine.ID == "" {
		action = "create"
		r.Counts.Created++
	} else {
		r.Counts.Updated++
	}
	if len(r.Rows) < maxListed {
		network := ed.machine.Network
		if ed.to.network != nil {
			network = ed.to.network.name
		}
		r.Rows = append(r.Rows, Change{
			Row: ed.row, Action: action, Address: cmp.Or(ed.to.address, ed.machine.Address), Hostname: ed.hostname,
			Network: network, Machine: ed.machine.ID, Changes: append([]string{}, ed.changes...),
		})
	}
	ed.changes = nil // a large import holds every edit until it ends
}

func (r *Report) asError() error {
	lines := []string{"Nothing was imported."}
	for _, problem := range r.Errors[:min(len(r.Errors), maxErrorsInMessage)] {
		lines = append(lines, fmt.Sprintf("Row %d: %s", problem.Row, problem.Message))
	}
	if more := r.ErrorCount - maxErrorsInMessage; more > 0 {
		lines = append(lines, fmt.Sprintf("And %d more.", more))
	}
	return apierr.Refusal("%s", strings.Join(lines, "\n"))
}
