package intents

import (
	"crypto/rand"
	"database/sql"
	"errors"

	"github.com/pocketbase/dbx"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/runners"
)

// lease is a row of the leases table, which says who holds a cluster. When it was last renewed is in the runners' roster.
type lease struct {
	Cluster, ID, Intent, Runner string
}

// liveLease returns the lease on the intent's cluster, or nil if there is none or it has expired.
func (s *Service) liveLease(op *operation) (*lease, error) {
	var held lease
	switch err := op.app.DB().Select().From(collections.Leases).Where(inCluster(op.cluster.Id)).One(&held); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil, s.Runners.LeaseExpired(held.Cluster):
		return nil, err
	}
	return &held, nil
}

// checkLease is a 409 unless id is the live lease for this intent.
func (s *Service) checkLease(op *operation, id string) error {
	held, err := s.liveLease(op)
	if err == nil && (held == nil || held.ID != id || held.Intent != op.Id) {
		return conflict("This runner does not hold the lease for the intent, which is %s. Stop, and take a new one.", op.State())
	}
	return err
}

// Lease makes the caller the cluster's only runner for a term, or renews its lease.
func (s *Service) Lease(r Request) (intent.Lease, error) {
	granted := intent.Lease{ID: r.Body.Lease, Seconds: s.Runners.LeaseTerm().Seconds()}
	err := s.transact(r, operate, func(op *operation) (err error) {
		if granted.ID != "" {
			err = s.checkLease(op, granted.ID)
		} else {
			granted.ID, err = s.takeLease(op, runnerName(r))
		}
		if err == nil {
			s.Runners.NoteRenewal(op.cluster.Id, op.GetString(collections.FieldRunner))
		}
		return err
	})
	return granted, err
}

func runnerName(r Request) string { return runners.Name(r.Body.Runner, r.Caller) }

func (s *Service) takeLease(op *operation, runner string) (string, error) {
	if err := s.checkNotWaiting(op); err != nil {
		return "", err
	}
	if op.State() != intent.Approved && op.State() != intent.Running {
		return "", conflict("Only an approved or running intent can be run, and this one is %s.", op.State())
	}
	if held, err := s.liveLease(op); err != nil {
		return "", err
	} else if held != nil {
		return "", conflict("The runner %q holds this cluster, for the intent %s.", held.Runner, held.Intent)
	}
	if holder, err := op.holder(); err != nil {
		return "", err
	} else if holder != nil {
		return "", conflict("The %s has started, and holds this cluster until it is done or cancelled.", holder.Label())
	}

	if _, err := op.app.DB().Delete(collections.Leases, inCluster(op.cluster.Id)).Execute(); err != nil {
		return "", err
	}
	id := rand.Text()
	_, err := op.app.DB().Insert(collections.Leases, dbx.Params{
		collections.FieldCluster: op.cluster.Id, collections.FieldID: id, collections.FieldIntent: op.Id, collections.FieldRunner: runner,
	}).Execute()
	if err != nil || op.GetString(collections.FieldRunner) == runner {
		return id, err
	}
	op.Set(collections.FieldRunner, runner)
	return id, op.save(op.Record)
}

// holder is the started intent that keeps this one from running, or nil. A halted one does not keep out repairs.
func (op *operation) holder() (*collections.Intent, error) {
	others, err := op.otherIntents(started(), dbx.In(collections.FieldState, intent.Approved, intent.Running, intent.Paused, intent.Failed))
	if err != nil {
		return nil, err
	}
	repair := op.IsRepair()
	for _, other := range others {
		// An intent that is retried during a repair waits for it, or each would wait for the other.
		waits := other.IsHalted() || op.HasStarted() && other.State() == intent.Approved
		if !repair || !waits {
			return other, nil
		}
	}
	return nil, nil
}

// Release gives a lease up early. Releasing one that has ended is not an error, so the call can be repeated.
func (s *Service) Release(r Request) error {
	return s.transact(r, operate, func(op *operation) error {
		_, err := op.app.DB().Delete(collections.Leases, dbx.HashExp{collections.FieldIntent: op.Id, collections.FieldID: r.Body.Lease}).Execute()
		return err
	})
}

// transactWithLease is transact for the calls that only the runner with the lease may make.
func (s *Service) transactWithLease(r Request, do func(*operation) error) error {
	return s.transact(r, operate, func(op *operation) error {
		if err := s.checkLease(op, r.Body.Lease); err != nil {
			return err
		}
		return do(op)
	})
}
