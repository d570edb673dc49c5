// Package intents keeps the changes that people ask for, from the request
// through approval to what a runner reports, and the patches that they apply.
// It reaches no node: runners do.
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
	"talos-manager/hooks/internal/runners"
	"talos-manager/jobs"
)

const defaultLeaseTerm = 15 * time.Second

// Service answers the calls of people and runners about intents.
type Service struct {
	// Runners knows which runners serve each cluster.
	Runners *runners.Roster

	app    core.App
	jobs   *jobs.Service
	leases *leases
	// settling has as keys the ids of the intents whose result is being scanned and synced.
	settling sync.Map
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

// Bind attaches the package's hooks to app, after those of access and history.
func Bind(app core.App, service *jobs.Service, leaseTerm time.Duration) *Service {
	leaseTerm = cmp.Or(leaseTerm, defaultLeaseTerm)
	s := &Service{Runners: runners.Bind(app, leaseTerm), app: app, jobs: service, leases: newLeases(leaseTerm)}

	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		s.leases.restart()
		return e.Next()
	})
	bindCreation(app)
	bindPatches(app)
	bindSafeguards(app)
	bindGuards(app)
	bindVoiding(app)
	bindCompletion(app)
	s.bindAftermath()
	bindRollbacks(app)
	app.OnRecordEnrich(collections.Intents).BindFunc(s.present)
	return s
}

// right is what a caller needs on the intent's cluster.
type right struct {
	held    func(user, cluster *core.Record) bool
	refusal string
}

var (
	operate = right{collections.CanOperate, "Only the cluster's owner, its operators and admins approve, retry and run intents."}
	halt    = right{
		func(user, cluster *core.Record) bool {
			return collections.CanEdit(user, cluster) || collections.CanOperate(user, cluster)
		},
		"Cancelling and pausing need editor access to the cluster, or being one of its operators.",
	}
)

// transact loads the request's intent and hands it to do, if the caller has the right.
func (s *Service) transact(r Request, needed right, do func(*work) error) error {
	return s.app.RunInTransaction(func(txApp core.App) error {
		w, err := admit(txApp, r, needed)
		if err != nil {
			return err
		}
		return do(w)
	})
}

func admit(app core.App, r Request, needed right) (*work, error) {
	record, err := app.FindRecordById(collections.Intents, r.IntentID)
	if err != nil {
		return nil, err
	}
	w, err := workOn(app, record, r.Caller)
	if err != nil {
		return nil, err
	}
	if !needed.held(r.Caller, w.cluster.Record) {
		return nil, router.NewForbiddenError(needed.refusal, nil)
	}
	return w, nil
}

// conflict is a 409: the call does not fit where the intent or its cluster stands.
func conflict(format string, args ...any) error {
	return router.NewApiError(http.StatusConflict, fmt.Sprintf(format, args...), nil)
}
