package access

import (
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// levels lists the access levels from lowest to highest.
var levels = []string{"", collections.LevelViewer, collections.LevelEditor, collections.LevelOwner}

// bindLevels tells clients what they may do with each record, so that pages
// offer only permitted actions.
func bindLevels(app core.App) {
	app.OnRecordEnrich(collections.Networks, collections.Clusters).BindFunc(func(e *core.RecordEnrichEvent) error {
		e.Record.WithCustomData(true).Set(collections.FieldAccess, Level(e.RequestInfo.Auth, e.Record))
		return e.Next()
	})
	app.OnRecordEnrich(collections.Clusters).BindFunc(func(e *core.RecordEnrichEvent) error {
		e.Record.WithCustomData(true).Set(collections.FieldCanOperate, collections.CanOperate(e.RequestInfo.Auth, e.Record))
		return e.Next()
	})
	app.OnRecordEnrich(collections.Machines).BindFunc(addMachineLevels)
}

// Level is the access that user has to a network or cluster; "" is none.
func Level(user, resource *core.Record) string {
	switch {
	case user == nil:
		return ""
	case collections.IsAdmin(user) || resource.GetString(collections.FieldOwner) == user.Id:
		return collections.LevelOwner
	case collections.CanEdit(user, resource):
		return collections.LevelEditor
	case collections.CanView(user, resource):
		return collections.LevelViewer
	default:
		return ""
	}
}

func addMachineLevels(e *core.RecordEnrichEvent) error {
	network, err := inheritedLevel(e, collections.Networks)
	if err != nil {
		return err
	}
	cluster, err := inheritedLevel(e, collections.Clusters)
	if err != nil {
		return err
	}
	level := levels[max(slices.Index(levels, network), slices.Index(levels, cluster))]
	switch {
	case collections.IsAdmin(e.RequestInfo.Auth):
		level = collections.LevelOwner // also of a machine in no network and no cluster
	case level != "" && e.Record.GetString(collections.FieldCluster) != "" && (cluster == "" || cluster == collections.LevelViewer):
		level = collections.LevelViewer // a member is edited only through its cluster
	}
	e.Record.WithCustomData(true)
	e.Record.Set(collections.FieldAccess, level)
	e.Record.Set(collections.FieldClusterAccess, cluster)
	maskCapacity(e.Record, cluster)
	return e.Next()
}

// inheritedLevel is the caller's access to a machine's network or cluster.
func inheritedLevel(e *core.RecordEnrichEvent, collection string) (string, error) {
	id := e.Record.GetString(shareFields[collection])
	if id == "" {
		return "", nil
	}
	if collections.IsAdmin(e.RequestInfo.Auth) {
		return collections.LevelOwner, nil
	}
	resource, err := e.App.FindRecordById(collection, id, onlyAccessFields)
	if err != nil {
		return "", ignoreMissing(err)
	}
	return Level(e.RequestInfo.Auth, resource), nil
}

// onlyAccessFields avoids loading a cluster's findings for each machine of a page.
func onlyAccessFields(query *dbx.SelectQuery) error {
	query.Select(collections.FieldID, collections.FieldOwner, collections.FieldACLView, collections.FieldACLEdit)
	return nil
}
