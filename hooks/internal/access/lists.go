package access

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// shareFields maps each collection that can be shared to the field by which shares
// and machines name its records.
var shareFields = map[string]string{
	collections.Networks: collections.FieldNetwork,
	collections.Clusters: collections.FieldCluster,
}

// bindAccessLists keeps the lists that API rules read equal to what owners,
// shares and teams say, within the transaction that changes any of those.
func bindAccessLists(app core.App) {
	for collection := range shareFields {
		beforeSave(app, collection, deriveLists)
	}
	app.OnRecordCreate(collections.Shares).BindFunc(savehook.After(refreshShared))
	app.OnRecordUpdate(collections.Shares).BindFunc(savehook.After(refreshShared))
	app.OnRecordDelete(collections.Shares).BindFunc(savehook.After(refreshShared))
	app.OnRecordUpdate(collections.Teams).BindFunc(savehook.After(refreshTeam))

	// Repairs the lists after changes that ran no hooks, such as SQL.
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		if err := e.App.RunInTransaction(refreshAll); err != nil {
			return fmt.Errorf("rebuild the access lists: %w", err)
		}
		return e.Next()
	})
}

// deriveLists sets the access lists of a network or cluster, without saving it.
func deriveLists(txApp core.App, resource *core.Record) error {
	viewers := []string{resource.GetString(collections.FieldOwner)}
	editors := slices.Clone(viewers)
	viewers = append(viewers, resource.GetStringSlice(collections.FieldOperators)...)

	var shares []*core.Record
	if !resource.IsNew() {
		var err error
		shares, err = txApp.FindAllRecords(collections.Shares, dbx.HashExp{shareFields[resource.Collection().Name]: resource.Id})
		if err != nil {
			return err
		}
	}
	for _, share := range shares {
		users, err := grantees(txApp, share)
		if err != nil {
			return err
		}
		viewers = append(viewers, users...)
		if share.GetString(collections.FieldLevel) == collections.LevelEditor {
			editors = append(editors, users...)
		}
	}
	resource.Set(collections.FieldACLView, joinIDs(viewers))
	resource.Set(collections.FieldACLEdit, joinIDs(editors))
	return nil
}

func grantees(txApp core.App, share *core.Record) ([]string, error) {
	if user := share.GetString(collections.FieldUser); user != "" {
		return []string{user}, nil
	}
	team, err := txApp.FindRecordById(collections.Teams, share.GetString(collections.FieldTeam))
	if err != nil {
		return nil, ignoreMissing(err)
	}
	return team.GetStringSlice(collections.FieldMembers), nil
}

func joinIDs(ids []string) string {
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), ",")
}

// ignoreMissing is for cascades, which delete a record before its shares.
func ignoreMissing(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// refresh stores the lists with SQL, so that sharing does not count as an edit of the resource.
func refresh(txApp core.App, resource *core.Record) error {
	if err := deriveLists(txApp, resource); err != nil {
		return err
	}
	_, err := txApp.DB().Update(resource.Collection().Name, dbx.Params{
		collections.FieldACLView: resource.GetString(collections.FieldACLView),
		collections.FieldACLEdit: resource.GetString(collections.FieldACLEdit),
	}, dbx.HashExp{collections.FieldID: resource.Id}).Execute()
	return err
}

// refreshShared refreshes the network or cluster of a share, both before and after the save.
func refreshShared(txApp core.App, share *core.Record) error {
	for collection, field := range shareFields {
		resources, err := txApp.FindRecordsByIds(collection, []string{share.GetString(field), share.Original().GetString(field)})
		if err != nil {
			return err
		}
		if err := forEach(txApp, resources, refresh); err != nil {
			return err
		}
	}
	return nil
}

func refreshTeam(txApp core.App, team *core.Record) error {
	shares, err := txApp.FindAllRecords(collections.Shares, dbx.HashExp{collections.FieldTeam: team.Id})
	if err != nil {
		return err
	}
	return forEach(txApp, shares, refreshShared)
}

func refreshAll(txApp core.App) error {
	for collection := range shareFields {
		resources, err := txApp.FindAllRecords(collection)
		if err != nil {
			return err
		}
		if err := forEach(txApp, resources, refresh); err != nil {
			return err
		}
	}
	return nil
}

func forEach(txApp core.App, records []*core.Record, step savehook.Step) error {
	for _, record := range records {
		if err := step(txApp, record); err != nil {
			return err
		}
	}
	return nil
}
