package collections

import (
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"
)

// Values of a user's role.
const (
	RoleAdmin  = "admin"
	RoleMember = "member"
	RoleViewer = "viewer"
)

// Levels of access. A share gives the first two.
const (
	LevelViewer = "viewer"
	LevelEditor = "editor"
	LevelOwner  = "owner"
)

// IsAdmin reports whether user is an admin or a dashboard superuser.
func IsAdmin(user *core.Record) bool {
	return user != nil && (user.IsSuperuser() || user.GetString(FieldRole) == RoleAdmin)
}

// CanView reports whether user may see a network or cluster.
func CanView(user, resource *core.Record) bool {
	return onAccessList(user, resource, FieldACLView)
}

// CanEdit reports whether user may edit a network or cluster.
func CanEdit(user, resource *core.Record) bool {
	return onAccessList(user, resource, FieldACLEdit)
}

func onAccessList(user, resource *core.Record, field string) bool {
	if user == nil || resource == nil {
		return false
	}

	return IsAdmin(user) || slices.Contains(strings.Split(resource.GetString(field), ","), user.Id)
}
