// Package intents takes a requested change through its life, on the server: request, plan, approval,
// lease, progress and completion. It reaches no node, since runners do that, and it validates no
// params: the table of kinds in collections/intent does.
package intents

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/bounds"
	"talos-manager/hooks/internal/runners"
	"talos-manager/jobs"
)

const defaultLeaseTerm = 15 * time.Second

// Service answers the calls of people and runners about intents.
type Service struct {
	// Runners knows which runners serve each cluster.
	Runners *runners.Roster

	app     core.App
	jobs    *jobs.Service
	checker *bounds.Checker
	// resyncing has as keys the ids of the intents whose result is being scanned and synced.
	resyncing sync.Map
}

// Request is one call about an intent that the caller can see.
type Request struct {
	IntentID string
	Caller   *core.Record
	Body     struct {
		intent.Call
		// Hash is that of the plan which the approver has read.
		Hash string `json:"hash" form:"hash"`
	}
}

// Bind attaches the package's hooks to app. Call it after Bind of access, history and patches.
func Bind(app core.App, service *jobs.Service, checker *bounds.Checker, leaseTerm time.Duration) *Service {
	s := &Service{Runners: runners.Bind(app, cmp.Or(leaseTerm, defaultLeaseTerm)), app: app, jobs: service, checker: checker}

	bindRequests(app)
	bindGuards(app)
	bindRestore(app)
	bindSecondApproval(app)
	bindVoiding(app)
	afterRun(app, "Could not complete the intents that a run found done", completeSeen)
	s.bindResync()
	afterRun(app, "Could not note the rollbacks that a sync found", reopenSeenRolledBack)
	app.OnRecordEnrich(collections.Intents).BindFunc(s.present)
	return s
}

// permission is what a caller needs on the intent's cluster.
type permission struct {
	granted func(user, cluster *core.Record) bool
	refusal string
}

var (
	operate = permission{collections.CanOperate, "Only the cluster's owner, its operators and admins approve, retry and run intents."}
	halt    = permission{
		func(user, cluster *core.Record) bool {
			return collections.CanEdit(user, cluster) || collections.CanOperate(user, cluster)
		},
		"Cancelling and pausing need editor access to the cluster, or being one of its operators.",
	}
)

// transact calls do with the request's intent, in a transaction, if the caller has the permission.
func (s *Service) transact(r Request, needed permission, do func(*operation) error) error {
	return s.app.RunInTransaction(func(txApp core.App) error {
		op, err := authorize(txApp, r, needed)
		if err != nil {
			return err
		}
		return do(op)
	})
}

func authorize(app core.App, r Request, needed permission) (*operation, error) {
	record, err := app.FindRecordById(collections.Intents, r.IntentID)
	if err != nil {
		return nil, err
	}
	op, err := newOperation(app, record, r.Caller)
	if err != nil {
		return nil, err
	}
	if !needed.granted(r.Caller, op.cluster.Record) {
		return nil, router.NewForbiddenError(needed.refusal, nil)
	}
	return op, nil
}

// conflict is a 409: the state of the intent or of its cluster does not allow the call.
func conflict(format string, args ...any) error {
	return router.NewApiError(http.StatusConflict, fmt.Sprintf(format, args...), nil)
}
