package pb_migrations

import (
	"strings"

	"github.com/pocketbase/pocketbase/core"
)

// The fragments from which API rules are composed. Rules say who may touch a
// record; hooks say which of its fields, because they can explain a refusal.
const (
	signedIn = `@request.auth.id != ""`
	isAdmin  = `@request.auth.role = "admin"`
	isMember = `@request.auth.role = "member"`
	isSelf   = `id = @request.auth.id`

	owns    = `owner = @request.auth.id`
	noOwner = `owner = ""`
	views   = `acl_view ~ @request.auth.id`
	edits   = `acl_edit ~ @request.auth.id`

	viewsNetwork = "network." + views
	editsNetwork = "network." + edits
	ownsNetwork  = "network." + owns
	noNetwork    = `network = ""`

	viewsCluster = "cluster." + views
	editsCluster = "cluster." + edits
	ownsCluster  = "cluster." + owns
	noCluster    = `cluster = ""`

	viewsMachine = "(machine." + viewsNetwork + " || machine." + viewsCluster + ")"
)

func allOf(conditions ...string) string { return "(" + strings.Join(conditions, " && ") + ")" }
func anyOf(conditions ...string) string { return "(" + strings.Join(conditions, " || ") + ")" }

// keeps holds when a request leaves the field out or sends its stored value.
func keeps(field string) string { return "@request.body." + field + ":changed = false" }

// only makes a rule of conditions that must all hold. It demands a sign-in,
// since a guest's empty id equals every empty relation.
func only(conditions ...string) *string {
	return new(allOf(append([]string{signedIn}, conditions...)...))
}

// adminsOr makes a rule that admins pass, and others if all conditions hold.
func adminsOr(conditions ...string) *string {
	return only(anyOf(isAdmin, allOf(conditions...)))
}

// createsOwn lets members create records; a hook fills in a blank owner.
func createsOwn() *string { return adminsOr(isMember, anyOf(noOwner, owns)) }

func setReadRule(collection *core.Collection, rule *string) {
	collection.ListRule, collection.ViewRule = rule, new(*rule)
}

// setSharedRules gives a collection with access lists its rules.
func setSharedRules(collection *core.Collection) {
	setReadRule(collection, adminsOr(views))
	collection.CreateRule = createsOwn()
	collection.UpdateRule = adminsOr(edits, keeps("owner"))
	collection.DeleteRule = adminsOr(owns)
}

// viewsParent is the read rule of records that belong to a network or a cluster.
func viewsParent() *string { return adminsOr(anyOf(viewsNetwork, viewsCluster)) }
