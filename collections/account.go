package collections

import "github.com/pocketbase/pocketbase/core"

// APITokens is the collection of users' API tokens, which holds their hashes only.
const APITokens = "api_tokens"

// Fields of users.
const (
	FieldDisabled = "disabled"
	FieldService  = "service"
)

// Fields of API tokens.
const (
	FieldExpires  = "expires"
	FieldLastUsed = "last_used"
	FieldPrefix   = "prefix"
	FieldHash     = "hash"
)

// IsDisabled reports whether an admin has shut user out.
func IsDisabled(user *core.Record) bool {
	return user != nil && user.GetBool(FieldDisabled)
}

// IsService reports whether user is a service account, which acts through API tokens alone.
func IsService(user *core.Record) bool {
	return user != nil && user.GetBool(FieldService)
}
