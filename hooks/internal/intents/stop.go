package intents

import (
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// Retry hands a failed or paused intent back to the runners, under its approval.
func (s *Service) Retry(r Request) error {
	return s.transact(r, operate, func(op *operation) error {
		if op.State() == intent.Approved && op.HasStarted() {
			return nil
		}
		if !op.IsHalted() {
			return conflict("Only a failed or paused intent can be retried, and this one is %s.", op.State())
		}
		if err := op.checkAllowed(); err != nil {
			return err
		}
		op.SetState(intent.Approved)
		op.Load(map[string]any{collections.FieldError: "", collections.FieldFinished: ""})
		return op.save(op.Record)
	})
}

// Pause asks the runner to stop where no node is half done.
func (s *Service) Pause(r Request) error {
	return s.transact(r, halt, func(op *operation) error {
		switch {
		case op.State() == intent.Paused:
			return nil
		case op.State() != intent.Running:
			return conflict("Only a running intent can be paused, and this one is %s.", op.State())
		case op.GetString(collections.FieldStop) == string(intent.Cancelled):
			return conflict("This intent is being cancelled.")
		}
		op.Set(collections.FieldStop, string(intent.Paused))
		return op.save(op.Record)
	})
}

// Cancel ends an intent, or asks its runner to if one is at work.
func (s *Service) Cancel(r Request) error {
	return s.transact(r, halt, func(op *operation) error {
		if op.State() == intent.Cancelled {
			return nil
		}
		if op.State() == intent.Done {
			return conflict("This intent is done, so it cannot be cancelled.")
		}
		held, err := s.liveLease(op)
		if err != nil {
			return err
		}
		if op.State() == intent.Running && held != nil && held.Intent == op.Id {
			op.Set(collections.FieldStop, string(intent.Cancelled))
			return op.save(op.Record)
		}
		return op.cancel()
	})
}

// end saves the state in which a runner's work on the intent is over, and frees the lease.
func (op *operation) end(state intent.State) error {
	op.SetState(state)
	op.Set(collections.FieldStop, "")
	if state != intent.Paused {
		op.Set(collections.FieldFinished, types.NowDateTime())
	}
	// A step that a crash cut off would otherwise show as running for ever.
	steps := op.Steps()
	for i := range steps {
		if steps[i].State == intent.Running && !state.Open() {
			steps[i].State = intent.Pending
		}
	}
	op.Set(collections.FieldSteps, steps)
	if err := op.save(op.Record); err != nil {
		return err
	}
	_, err := op.app.DB().Delete(collections.Leases, dbx.HashExp{collections.FieldIntent: op.Id}).Execute()
	return err
}

// cancel ends the intent and those that wait for it, and undoes what requesting them did to machines and patches.
func (op *operation) cancel() error {
	if err := op.end(intent.Cancelled); err != nil {
		return err
	}
	if err := op.cancelLater(); err != nil {
		return err
	}
	if err := op.undoOwnPatch(); err != nil {
		return err
	}
	return op.unmark()
}

// unmark undoes mark.
func (op *operation) unmark() error {
	if traits := op.Kind().Traits(); !traits.AddsMachines && !traits.RemovesMachine {
		return nil
	}
	machines, err := op.held()
	if err != nil {
		return err
	}
	for _, machine := range machines {
		// A merge can leave a machine with two intents.
		if others, err := collections.FindOpenIntents(op.app, holding(machine.Id)); err != nil {
			return err
		} else if len(others) > 0 {
			continue
		}
		if machine.Status() == collections.Pending && !op.HasStarted() {
			machine.Release()
		} else {
			machine.Set(collections.FieldStatus, string(op.statusWithout(machine)))
		}
		if err := op.save(machine.Record); err != nil {
			return err
		}
	}
	return nil
}

// statusWithout is a member's status once it is no longer pending or leaving. After the
// start anything may have happened to it, so it is not ready until a sync says so.
func (op *operation) statusWithout(machine *collections.Machine) collections.MachineStatus {
	ready := slices.Contains(decoded[[]origin](op.Record, collections.FieldOrigins), origin{Machine: machine.Id, Status: collections.Ready})
	if seen, found := op.lastSeen(machine); found {
		ready = seen.Ready
	}
	if ready && !op.HasStarted() {
		return collections.Ready
	}
	return collections.NotReady
}
