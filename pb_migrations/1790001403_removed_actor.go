package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

const removedActorIndex = "idx_events_removed_actor"

func init() { migrations.Register(addRemovedActor, dropRemovedActor) }

// addRemovedActor also gives users who were removed earlier their events back, by each
// name that the history knows them under, unless another removed user bore it too.
func addRemovedActor(app core.App) error {
	events, err := app.FindCollectionByNameOrId(eventsID)
	if err != nil {
		return err
	}
	events.Fields.Add(&core.TextField{Name: "removed_actor"})
	events.AddIndex(removedActorIndex, false, "removed_actor, created", "")
	if err := app.Save(events); err != nil {
		return err
	}
	_, err = app.DB().NewQuery(`
		UPDATE events SET removed_actor = removed.id FROM (
			SELECT subject_name AS name, min(subject_id) AS id FROM events
			WHERE subject = 'users' AND subject_id NOT IN (SELECT id FROM users)
			GROUP BY subject_name HAVING count(DISTINCT subject_id) = 1
		) removed
		WHERE events.actor = '' AND events.actor_name = removed.name`).Execute()
	return err
}

func dropRemovedActor(app core.App) error {
	events, err := app.FindCollectionByNameOrId(eventsID)
	if err != nil {
		return err
	}
	events.RemoveIndex(removedActorIndex)
	events.Fields.RemoveByName("removed_actor")
	return app.Save(events)
}
