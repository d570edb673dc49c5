package accounts

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/history"
)

// heirKey names the new owner in a transfer's body.
const heirKey = "to"

// Transfer gives all that from owns to the user with the id to, or nothing if
// it fails. It returns how many records of each collection changed hands.
func Transfer(app core.App, actor, from *core.Record, to string) (map[string]int, error) {
	counts := map[string]int{}
	err := app.RunInTransaction(func(txApp core.App) error {
		heir, err := findHeir(txApp, from, to)
		if err != nil {
			return err
		}
		total := 0
		for _, collection := range []string{collections.Networks, collections.Clusters, collections.Teams} {
			if counts[collection], err = handOver(txApp, collection, actor, from, heir); err != nil {
				return err
			}
			total += counts[collection]
		}
		if total == 0 {
			return nil
		}
		return history.Record(txApp, history.Entry{
			Action:  "user.transferred",
			Message: "had all that they owned transferred to " + cmp.Or(heir.GetString(collections.FieldName), heir.Email()),
			Actor:   actor,
			Subject: from,
			Before:  counts,
			After:   map[string]string{collections.FieldOwner: heir.Id},
		})
	})
	return counts, err
}

func findHeir(txApp core.App, from *core.Record, id string) (*core.Record, error) {
	heir, err := txApp.FindRecordById(collections.Users, id)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, apierr.Invalid(heirKey, "There is no such user: give the new owner's id.")
	case err != nil:
		return nil, err
	case heir.Id == from.Id:
		return nil, apierr.Invalid(heirKey, "Choose someone other than the present owner.")
	case collections.IsDisabled(heir):
		return nil, apierr.Invalid(heirKey, "That account is disabled: choose another, or enable it first.")
	default:
		return heir, nil
	}
}

func handOver(txApp core.App, collection string, actor, from, heir *core.Record) (int, error) {
	owned, err := txApp.FindAllRecords(collection, dbx.HashExp{collections.FieldOwner: from.Id})
	if err != nil {
		return 0, err
	}
	for _, record := range owned {
		record.Set(collections.FieldOwner, heir.Id)
		history.By(actor, record)
		if err := txApp.Save(record); err != nil {
			return 0, fmt.Errorf("transfer %q: %w", record.GetString(collections.FieldName), err)
		}
	}
	return len(owned), nil
}
