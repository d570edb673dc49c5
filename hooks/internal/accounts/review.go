package accounts

import (
	"net/http"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
)

// dashboardAccount is a superuser, as admins see it.
type dashboardAccount struct {
	ID    string `json:"id"`
	Email string `json:"email"`
	// User is the id of the linked user, if any.
	User   string `json:"user"`
	Closed bool   `json:"closed"`
}

// Review is the route that tells admins what the users collection does not:
// who else can open the dashboard, and which users share an email address.
func Review(e *core.RequestEvent) error {
	if !collections.IsAdmin(e.Auth) {
		return e.ForbiddenError("Only admins review accounts.", nil)
	}
	var users, superusers []*core.Record
	if err := e.App.RecordQuery(collections.Users).OrderBy(core.FieldNameEmail).All(&users); err != nil {
		return err
	}
	if err := e.App.RecordQuery(core.CollectionNameSuperusers).OrderBy(core.FieldNameEmail).All(&superusers); err != nil {
		return err
	}
	dashboard := make([]dashboardAccount, len(superusers))
	for i, superuser := range superusers {
		dashboard[i] = dashboardAccount{ID: superuser.Id, Email: superuser.Email()}
		user, err := userOf(e.App, superuser)
		if err != nil {
			return err
		}
		if user != nil {
			dashboard[i].User, dashboard[i].Closed = user.Id, blocksDashboard(user)
		}
	}
	return e.JSON(http.StatusOK, map[string]any{"dashboard": dashboard, "same_email": sharedEmails(users)})
}

// sharedEmails lists the addresses that differ from another only in case.
func sharedEmails(users []*core.Record) []string {
	holders := map[string]int{}
	for _, user := range users {
		holders[access.EmailKey(user.Email())]++
	}
	shared := []string{}
	for _, user := range users {
		if user.Email() != "" && holders[access.EmailKey(user.Email())] > 1 {
			shared = append(shared, user.Email())
		}
	}
	return shared
}
