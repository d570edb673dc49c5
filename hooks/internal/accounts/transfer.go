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

// newOwnerKey names the new owner in a transfer's body.
const newOwnerKey = "to"

// Transfer makes the user with the id to the owner of everything that from owns, in one
// transaction. It returns how many records of each collection were transferred.
func Transfer(app core.App, actor, from *core.Record, to string) (map[string]int, error) {
	counts := map[string]int{}
	err := app.RunInTransaction(func(txApp core.App) error {
		newOwner, err := findNewOwner(txApp, from, to)
		if err != nil {
			return err
		}
		total := 0
		for _, collection := range []string{collections.Networks, collections.Clusters, collections.Teams} {
			if counts[collection], err = transferCollection(txApp, collection, actor, from, newOwner); err != nil {
				return err
			}
			total += counts[collection]
		}
		if total == 0 {
			return nil
		}
		return history.Record(txApp, history.Entry{
			Action:  "user.transferred",
			Message: "had all that they owned transferred to " + cmp.Or(newOwner.GetString(collections.FieldName), newOwner.Email()),
			Actor:   actor,
			Subject: from,
			Before:  counts,
			After:   map[string]string{collections.FieldOwner: newOwner.Id},
		})
	})
	return counts, err
}

func findNewOwner(txApp core.App, from *core.Record, id string) (*core.Record, error) {
	newOwner, err := txApp.FindRecordById(collections.Users, id)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, apierr.Invalid(newOwnerKey, "There is no such user: give the new owner's id.")
	case err != nil:
		return nil, err
	case newOwner.Id == from.Id:
		return nil, apierr.Invalid(newOwnerKey, "Choose someone other than the present owner.")
	case collections.IsDisabled(newOwner):
		return nil, apierr.Invalid(newOwnerKey, "That account is disabled: choose another, or enable it first.")
	default:
		return newOwner, nil
	}
}

func transferCollection(txApp core.App, collection string, actor, from, newOwner *core.Record) (int, error) {
	owned, err := txApp.FindAllRecords(collection, dbx.HashExp{collections.FieldOwner: from.Id})
	if err != nil {
		return 0, err
	}
	for _, record := range owned {
		record.Set(collections.FieldOwner, newOwner.Id)
		history.By(actor, record)
		if err := txApp.Save(record); err != nil {
			return 0, fmt.Errorf("transfer %q: %w", record.GetString(collections.FieldName), err)
		}
	}
	return len(owned), nil
}
