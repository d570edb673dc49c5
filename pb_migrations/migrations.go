// Package pb_migrations holds the schema: collections, indexes and API rules.
// Importing it registers the migrations, which PocketBase applies in the order
// of their file names. A released migration never changes; add another.
package pb_migrations

import (
	"fmt"

	"github.com/pocketbase/pocketbase/core"
)

// Fixed ids let a relation name its target without a lookup.
const (
	usersID     = "_pb_users_auth_"
	teamsID     = "talos_teams"
	sharesID    = "talos_shares"
	networksID  = "talos_networks"
	clustersID  = "talos_clusters"
	machinesID  = "talos_machines"
	runsID      = "talos_runs"
	snapshotsID = "talos_snapshots"
	eventsID    = "talos_events"
)

const (
	maxName     = 100
	maxProse    = 20_000
	maxErrorLog = 1 << 20
	maxPeople   = 10_000
	maxACL      = 1 << 24
)

// create saves a new collection, with the dates that every record carries.
func create(app core.App, collection *core.Collection) error {
	collection.Fields.Add(
		&core.AutodateField{Name: "created", OnCreate: true},
		&core.AutodateField{Name: "updated", OnCreate: true, OnUpdate: true},
	)
	if err := app.Save(collection); err != nil {
		return fmt.Errorf("create collection %s: %w", collection.Name, err)
	}
	return nil
}

// drop returns the migration that undoes create.
func drop(id string) func(core.App) error {
	return func(app core.App) error {
		collection, err := app.FindCollectionByNameOrId(id)
		if err != nil {
			return err
		}
		return app.Delete(collection)
	}
}

func nameField() core.Field {
	return &core.TextField{Name: "name", Required: true, Presentable: true, Max: maxName}
}

func ownerField() core.Field {
	return &core.RelationField{Name: "owner", CollectionId: usersID, Required: true, MaxSelect: 1}
}

func peopleField(name string) core.Field {
	return &core.RelationField{Name: name, CollectionId: usersID, MaxSelect: maxPeople}
}

func portField() core.Field {
	return &core.NumberField{Name: "port", OnlyInt: true, Min: new(1.0), Max: new(65535.0)}
}

func choiceField(name string, values ...string) *core.SelectField {
	return &core.SelectField{Name: name, Values: values, MaxSelect: 1}
}

// parentField is an optional relation whose record goes when its target does.
func parentField(name, collectionID string) core.Field {
	return &core.RelationField{Name: name, CollectionId: collectionID, MaxSelect: 1, CascadeDelete: true}
}

// accessListFields hold comma-separated user ids, which hooks derive from the
// owner, shares and teams. Rules that join those tables instead are too slow.
func accessListFields() []core.Field {
	return []core.Field{
		&core.TextField{Name: "acl_view", Hidden: true, Max: maxACL},
		&core.TextField{Name: "acl_edit", Hidden: true, Max: maxACL},
	}
}
