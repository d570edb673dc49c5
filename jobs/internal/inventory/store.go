package inventory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
)

// batchSize keeps other writers from waiting more than a moment.
const batchSize = 100

// Contact is how a run heard from a machine.
type Contact int

// Ways in which a run heard from a machine.
const (
	NoContact      Contact = iota
	ThroughCluster         // it answered a sync
	Direct                 // it answered a scan
)

// Change is what a run concluded about one record.
type Change struct {
	Before  *Machine // nil for a new machine
	After   Machine
	Absorbs []string // ids of younger records of the same host
	Contact Contact
	Reading *Reading // nil if the run did not try to take a snapshot
}

func (c Change) altersRecord() bool {
	return c.Before == nil || len(c.Absorbs) > 0 || c.After.Differs(c.Before)
}

// Store writes what runs conclude.
type Store struct {
	app core.App
	mu  sync.Mutex
}

// NewStore returns the store of app, which must have only one.
func NewStore(app core.App) *Store { return &Store{app: app} }

// Update calls decide and writes its changes as those of the run with this
// sequence number. Calls are serialised, or two runs could both create one host.
func (s *Store) Update(ctx context.Context, sequence int64, decide func() ([]Change, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	if err := ctx.Err(); err != nil {
		return err
	}

	changes, err := decide()
	if err != nil {
		return err
	}

	for batch := range slices.Chunk(changes, batchSize) {
		if err := ctx.Err(); err != nil {
			return err
		}

		if err := s.app.RunInTransaction(func(tx core.App) error { return writeBatch(tx, sequence, batch, Poster(ctx)) }); err != nil {
			return err
		}
	}

	return flagDuplicates(s.app, changes)
}

// Refresh writes what was read of one machine outside any run. It is dropped
// if a run has changed the machine since it was loaded.
func (s *Store) Refresh(ctx context.Context, change Change) error {
	return s.Update(ctx, 0, func() ([]Change, error) {
		record, err := collections.FindMachine(s.app, change.Before.ID)
		if err != nil || machineOf(record).Differs(change.Before) {
			return nil, err
		}

		return []Change{change}, nil
	})
}

func writeBatch(tx core.App, sequence int64, batch []Change, poster *core.Record) error {
	now := types.NowDateTime()
	ids := map[Contact][]string{}

	for _, change := range batch {
		ids[change.Contact] = append(ids[change.Contact], change.After.ID)

		if !change.altersRecord() {
			continue
		}

		if err := write(tx, change, now, poster); err != nil {
			return fmt.Errorf("save machine %s: %w", change.After.Label(), err)
		}
	}

	// Plain SQL, so that an unchanged fleet sends no realtime events.
	for contact, ids := range ids {
		values := dbx.Params{
			collections.FieldLastRun: dbx.NewExp("MAX([["+collections.FieldLastRun+"]], {:sequence})", dbx.Params{"sequence": sequence}),
		}

		if contact != NoContact {
			values[collections.FieldLastSeen] = now.String()
		}

		if contact == Direct {
			values[collections.FieldLastProbed] = now.String()
		}

		if _, err := tx.DB().Update(collections.Machines, values, AnyOf(collections.FieldID, ids)).Execute(); err != nil {
			return fmt.Errorf("record when machines were seen: %w", err)
		}
	}

	return writeReadings(tx, batch, now, poster)
}

// write reloads the record and sets only what the run changed, so that what a
// person did to it in the meantime stays.
func write(tx core.App, change Change, now types.DateTime, poster *core.Record) error {
	record, err := recordFor(tx, change)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // deleted meanwhile; the next run finds the host again
	} else if err != nil {
		return err
	}

	var before map[string]any

	if change.Before != nil {
		if machineOf(record).Membership != change.Before.Membership {
			change.After.Membership = change.Before.Membership
		}

		before = change.Before.fields()
	}

	for field, value := range change.After.fields() {
		if !reflect.DeepEqual(value, before[field]) {
			record.Set(field, value)
		}
	}

	for _, id := range change.Absorbs {
		if err := absorb(tx, record, id, poster); err != nil {
			return err
		}
	}

	if change.Contact != NoContact {
		record.Set(collections.FieldLastSeen, now)

		if record.GetDateTime(collections.FieldFirstSeen).IsZero() {
			record.Set(collections.FieldFirstSeen, now)
		}
	}

	if change.After.Lifecycle == collections.Unknown { // see Machine.ResetToImported: the host that answered was another one
		for _, field := range []string{collections.FieldFirstSeen, collections.FieldLastSeen, collections.FieldLastProbed} {
			record.Set(field, "")
		}
	}

	Attribute(record.Record, poster)

	return tx.Save(record)
}

func recordFor(tx core.App, change Change) (*collections.Machine, error) {
	if change.Before != nil {
		return collections.FindMachine(tx, change.Before.ID)
	}

	record, err := collections.NewMachine(tx)
	if err != nil {
		return nil, err
	}

	record.Id = change.After.ID

	return record, nil
}
