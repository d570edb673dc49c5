package intents

import (
	"slices"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

func isHalted(record *core.Record) bool {
	state := stateOf(record)
	return state == intent.Paused || state == intent.Failed
}

// Retry hands a failed or paused intent back to the runners, under its approval.
func (s *Service) Retry(r Request) error {
	return s.transact(r, operate, func(w *work) error {
		if w.state() == intent.Approved && w.hasStarted() {
			return nil
		}
		if !isHalted(w.Record) {
			return conflict("Only a failed or paused intent can be retried, and this one is %s.", w.state())
		}
		if err := w.checkAllowed(); err != nil {
			return err
		}
		w.setState(intent.Approved)
		w.Load(map[string]any{collections.FieldError: "", collections.FieldFinished: ""})
		return w.save(w.Record)
	})
}

// Pause asks the runner to stop where no node is half done.
func (s *Service) Pause(r Request) error {
	return s.transact(r, halt, func(w *work) error {
		switch {
		case w.state() == intent.Paused:
			return nil
		case w.state() != intent.Running:
			return conflict("Only a running intent can be paused, and this one is %s.", w.state())
		case w.GetString(collections.FieldStop) == string(intent.Cancelled):
			return conflict("This intent is being cancelled.")
		}
		w.Set(collections.FieldStop, string(intent.Paused))
		return w.save(w.Record)
	})
}

// Cancel ends an intent, or asks its runner to if one is at work.
func (s *Service) Cancel(r Request) error {
	return s.transact(r, halt, func(w *work) error {
		if w.state() == intent.Cancelled {
			return nil
		}
		if w.state() == intent.Done {
			return conflict("This intent is done, so it cannot be cancelled.")
		}
		held, err := s.leases.live(w)
		if err != nil {
			return err
		}
		if w.state() == intent.Running && held != nil && held.Intent == w.Id {
			w.Set(collections.FieldStop, string(intent.Cancelled))
			return w.save(w.Record)
		}
		return w.cancel()
	})
}

// end saves the state in which a runner's work on the intent is over, and frees the lease.
func (w *work) end(state intent.State) error {
	w.setState(state)
	w.Set(collections.FieldStop, "")
	if state != intent.Paused {
		w.Set(collections.FieldFinished, types.NowDateTime())
	}
	// A step that a crash cut off would otherwise show as running for ever.
	steps := decoded[[]intent.Progress](w.Record, collections.FieldSteps)
	for i := range steps {
		if steps[i].State == intent.Running && !state.Open() {
			steps[i].State = intent.Pending
		}
	}
	w.Set(collections.FieldSteps, listOf(steps))
	if err := w.save(w.Record); err != nil {
		return err
	}
	return dropLease(w)
}

// cancel ends the intent and those that wait for it, and takes their marks off the machines.
func (w *work) cancel() error {
	if err := w.end(intent.Cancelled); err != nil {
		return err
	}
	if err := w.cancelLater(); err != nil {
		return err
	}
	if err := w.undoOwnPatch(); err != nil {
		return err
	}
	return w.unmark()
}

func (w *work) unmark() error {
	if w.kind().marks == "" {
		return nil
	}
	machines, err := w.held()
	if err != nil {
		return err
	}
	for _, machine := range machines {
		// A merge can leave a machine with two intents.
		if others, err := findOpen(w.app, holding(machine.Id)); err != nil {
			return err
		} else if len(others) > 0 {
			continue
		}
		if machine.Status() == collections.Pending && !w.hasStarted() {
			machine.Release()
		} else {
			machine.Set(collections.FieldStatus, string(w.statusWithout(machine)))
		}
		if err := w.save(machine.Record); err != nil {
			return err
		}
	}
	return nil
}

// statusWithout is a member's status once the intent's mark is off. After the
// start anything may have happened to it, and it is not ready until a sync says so.
func (w *work) statusWithout(machine *collections.Machine) collections.MachineStatus {
	ready := slices.Contains(decoded[[]origin](w.Record, collections.FieldOrigins), origin{Machine: machine.Id, Status: collections.Ready})
	if seen, found := w.lastSeen(machine); found {
		ready = seen.Ready
	}
	if ready && !w.hasStarted() {
		return collections.Ready
	}
	return collections.NotReady
}
