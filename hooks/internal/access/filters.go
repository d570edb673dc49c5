package access

import (
	"slices"
	"strings"

	"github.com/ganigeorgiev/fexpr"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/search"
	"github.com/pocketbase/pocketbase/tools/subscriptions"

	"talos-manager/collections"
)

const (
	backRelation        = "_via_"
	backRelationRefusal = "Filtering and sorting by back-relations (_via_) is for superusers only."
	capacityRefusal     = `Only admins filter and sort clusters' machines by CPU, memory or disk. Add && cluster = "" to the filter.`
)

// bindFilterGuard refuses the filters and sorts whose results would reveal
// data that is not shared with the caller.
func bindFilterGuard(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.BindFunc(guardQuery)
		return e.Next()
	})
	app.OnRealtimeSubscribeRequest().BindFunc(guardSubscriptions)
}

func guardQuery(e *core.RequestEvent) error {
	query := e.Request.URL.Query()
	if err := checkQuery(e, query.Get(search.FilterQueryParam), query.Get(search.SortQueryParam)); err != nil {
		return err
	}
	return e.Next()
}

func guardSubscriptions(e *core.RealtimeSubscribeRequestEvent) error {
	// A throwaway client decodes the options exactly as the real one will.
	decoder := subscriptions.NewDefaultClient()
	decoder.Subscribe(e.Subscriptions...)
	for _, options := range decoder.Subscriptions() {
		if err := checkQuery(e.RequestEvent, options.Query[search.FilterQueryParam], ""); err != nil {
			return err
		}
	}
	return e.Next()
}

func checkQuery(e *core.RequestEvent, filter, sort string) error {
	uses := func(marker string) bool { return strings.Contains(sort, marker) || filterUses(filter, marker) }

	if !e.HasSuperuserAuth() && uses(backRelation) {
		return e.ForbiddenError(backRelationRefusal, nil)
	}
	for _, field := range capacityFields {
		// Through a relation, the filter's cluster would not be the machine's.
		if uses(field) && !collections.IsAdmin(e.Auth) && (uses("."+field) || !excludesMembers(filter)) {
			return e.ForbiddenError(capacityRefusal, nil)
		}
	}
	return nil
}

// parseFilter returns nil for a filter that is too long or malformed.
func parseFilter(filter string) []fexpr.ExprGroup {
	if len(filter) > search.MaxFilterLength {
		return nil
	}
	groups, err := fexpr.Parse(filter)
	if err != nil {
		return nil
	}
	return groups
}

// filterUses reports whether a field name in the filter contains marker. Quoted text does not count.
func filterUses(filter, marker string) bool {
	if !strings.Contains(filter, marker) {
		return false
	}
	groups := parseFilter(filter)
	return groups == nil || mentionsField(groups, marker)
}

func mentionsField(node any, marker string) bool {
	switch node := node.(type) {
	case []fexpr.ExprGroup:
		return slices.ContainsFunc(node, func(group fexpr.ExprGroup) bool { return mentionsField(group.Item, marker) })
	case fexpr.ExprGroup:
		return mentionsField(node.Item, marker)
	case fexpr.Expr:
		return mentionsField([]fexpr.Token{node.Left, node.Right}, marker)
	case []fexpr.Token:
		return slices.ContainsFunc(node, func(token fexpr.Token) bool {
			// Meta holds a function's arguments.
			return mentionsField(token.Meta, marker) || token.Type != fexpr.TokenText && strings.Contains(token.Literal, marker)
		})
	default:
		return false
	}
}

// unassignedValues holds the values of fields that only machines in no cluster have.
var unassignedValues = map[string]string{collections.FieldCluster: "", collections.FieldStatus: string(collections.Unassigned)}

// excludesMembers reports whether a filter requires one of the unassignedValues, and has no top-level ||.
func excludesMembers(filter string) bool {
	excludes := false
	for _, group := range parseFilter(filter) {
		if group.Join == fexpr.JoinOr {
			return false
		}
		expr, ok := group.Item.(fexpr.Expr)
		if !ok || expr.Op != fexpr.SignEq || expr.Left.Type != fexpr.TokenIdentifier || expr.Right.Type != fexpr.TokenText {
			continue
		}
		if value, ok := unassignedValues[expr.Left.Literal]; ok && expr.Right.Literal == value {
			excludes = true
		}
	}
	return excludes
}
