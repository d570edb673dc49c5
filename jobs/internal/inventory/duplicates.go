package inventory

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// flagDuplicates updates the duplicate_uuid flag of every machine that
// has one of the UUIDs that the changed machines have, or had before.
func flagDuplicates(app core.App, changes []Change) error {
	var uuids []string

	for _, change := range changes {
		uuids = append(uuids, change.After.Hardware.UUID)
		if change.Before != nil && change.Before.Hardware.UUID != change.After.Hardware.UUID {
			uuids = append(uuids, change.Before.Hardware.UUID)
		}
	}

	var rows []struct {
		ID      string `db:"id"`
		UUID    string `db:"uuid"`
		Flagged bool   `db:"flagged"`
	}

	err := app.DB().
		Select(collections.FieldID, collections.FieldUUID, collections.FieldDuplicateUUID+" AS flagged").
		From(collections.Machines).
		Where(AnyOf(collections.FieldUUID, uuids)).
		All(&rows)
	if err != nil {
		return fmt.Errorf("look for duplicate UUIDs: %w", err)
	}

	holders := map[string]int{}
	for _, row := range rows {
		holders[row.UUID]++
	}

	for _, row := range rows {
		duplicate := holders[row.UUID] > 1 && talosx.UsableUUID(row.UUID)
		if duplicate == row.Flagged {
			continue
		}

		if err := setDuplicate(app, row.ID, duplicate); err != nil {
			return fmt.Errorf("flag the duplicate UUID %s: %w", row.UUID, err)
		}
	}

	return nil
}

func setDuplicate(app core.App, id string, duplicate bool) error {
	return app.RunInTransaction(func(tx core.App) error {
		machine, err := collections.FindMachine(tx, id)
		if errors.Is(err, sql.ErrNoRows) {
			return nil // deleted meanwhile
		} else if err != nil {
			return err
		}

		machine.Set(collections.FieldDuplicateUUID, duplicate)

		return tx.Save(machine)
	})
}
