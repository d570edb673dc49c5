package collections

import "github.com/pocketbase/pocketbase/core"

// APITokens is the collection of users' API tokens, which holds their hashes only.
const APITokens = "api_tokens"

// EndedSessions is a plain table of the sessions that were signed out before they expired.
const EndedSessions = "ended_sessions"

// Fields of users.
const (
	FieldDisabled         = "disabled"
	FieldService          = "service"
	FieldSecondFactor     = "second_factor"
	FieldDashboardAccount = "dashboard_account"
)

// FieldRemovedActor is where an event keeps its actor's id once that user is removed.
const FieldRemovedActor = "removed_actor"

// Fields of API tokens.
const (
	FieldExpires  = "expires"
	FieldLastUsed = "last_used"
	FieldPrefix   = "prefix"
	FieldHash     = "hash"
)

// IsDisabled reports whether an admin has disabled user.
func IsDisabled(user *core.Record) bool {
	return user != nil && user.GetBool(FieldDisabled)
}

// IsService reports whether user is a service account, which acts through API tokens alone.
func IsService(user *core.Record) bool {
	return user != nil && user.GetBool(FieldService)
}
