package intents

import (
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// archiveIntents precedes a cluster's deletion. Its intents stay, for those who can read
// them now, and their events for its owner. SQL spares saving and announcing each.
func archiveIntents(txApp core.App, cluster *core.Record) error {
	trusted := append(cluster.GetStringSlice(collections.FieldOperators), cluster.GetString(collections.FieldACLEdit))
	_, err := txApp.DB().Update(collections.Intents, dbx.Params{
		collections.FieldCluster: "", collections.FieldClusterName: cluster.GetString(collections.FieldName),
		collections.FieldACLView: cluster.GetString(collections.FieldACLView), collections.FieldACLEdit: strings.Join(trusted, ","),
	}, inCluster(cluster.Id)).Execute()
	if err != nil {
		return err
	}
	_, err = txApp.DB().Update(collections.Events, dbx.Params{collections.FieldUser: cluster.GetString(collections.FieldOwner)},
		dbx.HashExp{collections.FieldCluster: cluster.Id, collections.FieldSubject: collections.Intents}).Execute()
	return err
}

// isArchived reports whether the intent's cluster has been deleted.
func isArchived(record *core.Record) bool {
	return record.GetString(collections.FieldClusterName) != ""
}

func presentArchived(record, user *core.Record) {
	record.WithCustomData(true).Load(map[string]any{
		collections.FieldMay:     map[string]bool{"approve": false, "cancel": false, "pause": false, "retry": false},
		collections.FieldWaiting: false, collections.FieldWaitsFor: []any{}, collections.FieldBarredAs: "",
	})
	showPlan(record, collections.CanEdit(user, record))
}
