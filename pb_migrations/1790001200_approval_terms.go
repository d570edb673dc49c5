package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(addApprovalTerms, dropApprovalTerms) }

// approvalTerms are the fields that say what an approval is for and who may give it, by collection.
func approvalTerms() map[string][]core.Field {
	return map[string][]core.Field{
		intentsID: {
			&core.BoolField{Name: "second_approval"},
			&core.JSONField{Name: "plan_orders", Hidden: true, MaxSize: 16 << 20},
			&core.JSONField{Name: "patch_before", Hidden: true, MaxSize: 16 << 20},
		},
		patchesID: {&core.JSONField{Name: "authors", Hidden: true}},
	}
}

const bindWaitingRequests = `
	UPDATE intents SET second_approval = TRUE
	WHERE started = '' AND state NOT IN ('done', 'cancelled') AND cluster IN (SELECT id FROM clusters WHERE require_second_approval)`

// The history knows who wrote a patch. What an intent has since applied to all its nodes no longer counts.
const findPatchAuthors = `
	WITH written AS (
		SELECT p.id, json_group_array(DISTINCT e.actor) AS actors FROM events e JOIN patches p ON p.id = e.subject_id
		WHERE e.action IN ('patch.created', 'patch.updated') AND e.actor != '' AND NOT EXISTS (
			SELECT 1 FROM intents i WHERE i.cluster = p.cluster AND i.machine IN ('', p.machine)
			AND i.kind IN ('apply_config', 'add_node', 'create_cluster') AND i.state = 'done' AND i.started >= e.created)
		GROUP BY p.id)
	UPDATE patches SET authors = written.actors FROM written WHERE written.id = patches.id`

func addApprovalTerms(app core.App) error {
	for id, fields := range approvalTerms() {
		collection, err := app.FindCollectionByNameOrId(id)
		if err != nil {
			return err
		}
		collection.Fields.Add(fields...)
		if err := app.Save(collection); err != nil {
			return err
		}
	}
	for _, query := range []string{bindWaitingRequests, findPatchAuthors} {
		if _, err := app.DB().NewQuery(query).Execute(); err != nil {
			return err
		}
	}
	return nil
}

func dropApprovalTerms(app core.App) error {
	for id, fields := range approvalTerms() {
		collection, err := app.FindCollectionByNameOrId(id)
		if err != nil {
			return err
		}
		for _, field := range fields {
			collection.Fields.RemoveByName(field.GetName())
		}
		if err := app.Save(collection); err != nil {
			return err
		}
	}
	return nil
}
