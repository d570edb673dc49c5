package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

const apiTokensID = "talos_api_tokens" //nolint:gosec // A collection's id, not a credential.

func init() { migrations.Register(createAPITokens, drop(apiTokensID)) }

func createAPITokens(app core.App) error {
	tokens := core.NewBaseCollection("api_tokens", apiTokensID)
	tokens.Fields.Add(
		&core.RelationField{Name: "user", CollectionId: usersID, Required: true, MaxSelect: 1, CascadeDelete: true},
		nameField(),
		&core.DateField{Name: "expires", Required: true},
		&core.DateField{Name: "last_used"},
		&core.TextField{Name: "prefix", Required: true},
		&core.TextField{Name: "hash", Required: true, Hidden: true},
	)
	tokens.AddIndex("idx_api_tokens_hash", true, "hash", "")
	tokens.AddIndex("idx_api_tokens_user", false, "user", "")

	const holds = `user = @request.auth.id`
	setReadRule(tokens, adminsOr(holds))
	tokens.DeleteRule = adminsOr(holds)
	return create(app, tokens)
}
