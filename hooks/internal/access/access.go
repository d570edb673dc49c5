// Package access holds the server's rules for records: the access lists that API rules read, the fields
// that people may write, validation, If-Match, and what a deletion refuses or takes along. API rules decide
// who may touch a record. The rules here apply to everyone, including the dashboard's superusers.
package access

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// Bind attaches the package's hooks to app.
func Bind(app core.App) {
	written := []string{
		collections.Teams, collections.Networks, collections.Clusters, collections.Machines, collections.Webhooks,
		collections.Intents, collections.Patches,
	}
	app.OnRecordCreateRequest(written...).BindFunc(checkRequest)
	app.OnRecordUpdateRequest(written...).BindFunc(checkRequest)
	// Users are reloaded before a save too, or a rename could re-enable a user who was disabled meanwhile.
	app.OnRecordUpdateRequest(collections.Users).BindFunc(attachRequest)

	beforeSave(app, collections.Users, prepareUser)
	beforeSave(app, collections.Teams, prepareTeam)
	beforeSave(app, collections.Shares, checkShare)
	beforeSave(app, collections.Networks, prepareNetwork)
	beforeSave(app, collections.Clusters, prepareCluster)
	beforeSave(app, collections.Machines, prepareMachine)

	beforeDelete(app, collections.Users, guardUserDeletion)
	beforeDelete(app, collections.Networks, guardNetworkDeletion)
	beforeDelete(app, collections.Clusters, releaseMachines)

	bindAccessLists(app)
	bindAnnouncements(app)
	bindMuting(app)
	bindCoverage(app)
	bindLevels(app)
	bindSnapshots(app)
	bindFilterGuard(app)
}

func beforeSave(app core.App, collection string, step savehook.Step) {
	app.OnRecordCreate(collection).BindFunc(savehook.Before(step))
	app.OnRecordUpdate(collection).BindFunc(savehook.Before(step))
}

func beforeDelete(app core.App, collection string, step savehook.Step) {
	app.OnRecordDelete(collection).BindFunc(savehook.Before(step))
}
