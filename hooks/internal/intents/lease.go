package intents

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/runners"
)

// lease is a row of the leases table.
type lease struct {
	Cluster, ID, Intent, Runner string
}

// leases times the rows of the leases table. Who holds a cluster is stored, and
// changes in transactions. Since when is kept here, on the monotonic clock, and
// after a restart every stored lease gets a whole term: its runner may still be at work.
type leases struct {
	term time.Duration

	mu      sync.Mutex
	started time.Time
	renewed map[string]time.Time // by cluster
}

func newLeases(term time.Duration) *leases {
	l := &leases{term: term}
	l.restart()
	return l
}

func (l *leases) restart() {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.started, l.renewed = time.Now(), map[string]time.Time{}
}

func (l *leases) renew(clusterID string) {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.renewed[clusterID] = time.Now()
}

// live returns the lease on the intent's cluster, or nil if there is none or it has run out.
func (l *leases) live(w *work) (*lease, error) {
	var held lease
	err := w.app.DB().Select().From(collections.Leases).Where(inCluster(w.cluster.Id)).One(&held)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	l.mu.Lock()
	defer l.mu.Unlock()

	if time.Since(cmp.Or(l.renewed[held.Cluster], l.started)) > l.term {
		return nil, nil
	}
	return &held, nil
}

// demand is a 409 unless id is the live lease for this intent.
func (l *leases) demand(w *work, id string) error {
	held, err := l.live(w)
	if err == nil && (held == nil || held.ID != id || held.Intent != w.Id) {
		return conflict("This runner does not hold the lease for the intent, which is %s. Stop, and take a new one.", w.state())
	}
	return err
}

func dropLease(w *work) error {
	_, err := w.app.DB().Delete(collections.Leases, dbx.HashExp{collections.FieldIntent: w.Id}).Execute()
	return err
}

// Lease makes the caller the cluster's only runner for a term, or renews its lease.
func (s *Service) Lease(r Request) (intent.Lease, error) {
	granted := intent.Lease{ID: r.Body.Lease, Seconds: s.leases.term.Seconds()}
	err := s.transact(r, operate, func(w *work) (err error) {
		if granted.ID != "" {
			err = s.leases.demand(w, granted.ID)
		} else {
			granted.ID, err = s.take(w, runnerName(r))
		}
		if err == nil {
			s.leases.renew(w.cluster.Id)
			s.Runners.NoteWork(w.cluster.Id, w.GetString(collections.FieldRunner))
		}
		return err
	})
	return granted, err
}

func runnerName(r Request) string { return runners.Name(r.Body.Runner, r.Caller) }

func (s *Service) take(w *work, runner string) (string, error) {
	if err := s.checkNotWaiting(w); err != nil {
		return "", err
	}
	if w.state() != intent.Approved && w.state() != intent.Running {
		return "", conflict("Only an approved or running intent can be run, and this one is %s.", w.state())
	}
	if held, err := s.leases.live(w); err != nil {
		return "", err
	} else if held != nil {
		return "", conflict("The runner %q holds this cluster, for the intent %s.", held.Runner, held.Intent)
	}
	if err := w.checkTurn(); err != nil {
		return "", err
	}

	if _, err := w.app.DB().Delete(collections.Leases, inCluster(w.cluster.Id)).Execute(); err != nil {
		return "", err
	}
	id := rand.Text()
	_, err := w.app.DB().Insert(collections.Leases, dbx.Params{
		collections.FieldCluster: w.cluster.Id, collections.FieldID: id, collections.FieldIntent: w.Id, collections.FieldRunner: runner,
	}).Execute()
	if err != nil || w.GetString(collections.FieldRunner) == runner {
		return id, err
	}
	w.Set(collections.FieldRunner, runner)
	return id, w.save(w.Record)
}

// checkTurn keeps a cluster for the intent that has started on it.
func (w *work) checkTurn() error {
	holder, err := w.holder()
	if err != nil || holder == nil {
		return err
	}
	return conflict("The %s has started, and holds this cluster until it is done or cancelled.", describe(holder))
}

// holder is the started intent that keeps this one from running, or nil. One that is halted lets repairs through.
func (w *work) holder() (*core.Record, error) {
	others, err := w.glanceAt(hasStarted(), dbx.In(collections.FieldState, intent.Approved, intent.Running, intent.Paused, intent.Failed))
	if err != nil {
		return nil, err
	}
	repair := w.kind().repairs != nil && w.kind().repairs(w)
	for _, other := range others {
		// An intent that is retried during a repair waits for it, or each would wait for the other.
		waits := isHalted(other) || w.hasStarted() && stateOf(other) == intent.Approved
		if !repair || !waits {
			return other, nil
		}
	}
	return nil, nil
}

// Release gives a lease up early. One that has ended is no error, so the call can be repeated.
func (s *Service) Release(r Request) error {
	return s.transact(r, operate, func(w *work) error {
		_, err := w.app.DB().Delete(collections.Leases, dbx.HashExp{collections.FieldIntent: w.Id, collections.FieldID: r.Body.Lease}).Execute()
		return err
	})
}

// leased is transact for the calls that only the runner with the lease may make.
func (s *Service) leased(r Request, do func(*work) error) error {
	return s.transact(r, operate, func(w *work) error {
		if err := s.leases.demand(w, r.Body.Lease); err != nil {
			return err
		}
		return do(w)
	})
}
