package httpguard

import (
	"cmp"
	"net/http"
	"path"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// nouns are what a record is called, where that is not its collection's name less the "s".
var nouns = map[string]string{
	collections.Patches:           "patch",
	collections.APITokens:         "API token",
	collections.WebhookDeliveries: "delivery",
	core.CollectionNameSuperusers: "dashboard account",
}

// createRuleMessages puts each collection's create rule in words, for a member whom it refused.
var createRuleMessages = map[string]string{
	collections.Intents:  "Requesting a change needs editor access to an existing cluster. Being its operator allows only approving and running.",
	collections.Patches:  "Adding a patch needs editor access to an existing cluster.",
	collections.Machines: "Adding a machine needs editor access to an existing network.",
	collections.Shares:   "Only its owner or an admin shares a network or a cluster, and it must still exist.",
	collections.Users:    "Only admins add users.",
	collections.Webhooks: "Only admins add webhooks.",
}

// collection returns the collection that the request's path names, or nil.
func (f failure) collection() *core.Collection {
	name := f.Request.PathValue("collection")
	if before, _, named := strings.Cut(f.Request.Pattern, "/{id}"); named && name == "" {
		name = path.Base(before)
	}
	collection, err := f.App.FindCachedCollectionByNameOrId(name)
	if err != nil {
		return nil
	}
	return collection
}

func (f failure) noun() string {
	collection := f.collection()
	if collection == nil {
		return "record"
	}
	return cmp.Or(nouns[collection.Name], strings.TrimSuffix(collection.Name, "s"))
}

func (f failure) explainCreateRule() string {
	switch {
	case f.Auth == nil:
		return signIn
	case f.Auth.GetString(collections.FieldRole) == collections.RoleViewer:
		return "Your account has the viewer role, which creates nothing, whatever is shared with it. An admin can make you a member."
	default:
		return cmp.Or(createRuleMessages[f.collection().Name], "Only an admin may create a "+f.noun()+" for someone else.")
	}
}

// explainNotFound gives the same message for a deleted record and for one that is not shared. PocketBase
// also answers 404 when a rule refuses a write, which is explained to a caller who sees the record.
func (f failure) explainNotFound() string {
	id := f.Request.PathValue("id")
	switch {
	case id == "":
		return "The server has nothing at this address."
	case f.Auth == nil:
		return signIn
	case f.Request.PathValue("collection") == "" || !f.canView(id):
		return "This " + f.noun() + " has been deleted, or is not shared with you."
	case f.Request.Method == http.MethodDelete:
		return "You may see this " + f.noun() + ", but not delete it."
	default:
		return "You may see this " + f.noun() + ", but not make this change to it."
	}
}

func (f failure) canView(id string) bool {
	collection := f.collection()
	if collection == nil {
		return false
	}
	record, err := f.App.FindRecordById(collection, id)
	if err != nil {
		return false
	}
	visible, err := f.App.CanAccessRecord(record, &core.RequestInfo{Auth: f.Auth, Context: core.RequestInfoContextDefault}, collection.ViewRule)
	return err == nil && visible
}
