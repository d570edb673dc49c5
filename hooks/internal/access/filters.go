package access

import (
	"slices"
	"strings"

	"github.com/ganigeorgiev/fexpr"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/search"
	"github.com/pocketbase/pocketbase/tools/subscriptions"
)

const (
	backRelation        = "_via_"
	backRelationRefusal = "Filtering and sorting by back-relations (_via_) is for superusers only."
)

// bindFilterGuard refuses back-relations in filters and sorts. Whether one
// matches tells a caller about records that were never shared with them.
func bindFilterGuard(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.BindFunc(guardQuery)
		return e.Next()
	})
	app.OnRealtimeSubscribeRequest().BindFunc(guardSubscriptions)
}

func guardQuery(e *core.RequestEvent) error {
	query := e.Request.URL.Query()
	if !e.HasSuperuserAuth() &&
		(usesBackRelation(query.Get(search.FilterQueryParam)) || strings.Contains(query.Get(search.SortQueryParam), backRelation)) {
		return e.ForbiddenError(backRelationRefusal, nil)
	}
	return e.Next()
}

func guardSubscriptions(e *core.RealtimeSubscribeRequestEvent) error {
	// A throwaway client decodes the options exactly as the real one will.
	decoder := subscriptions.NewDefaultClient()
	decoder.Subscribe(e.Subscriptions...)
	for _, options := range decoder.Subscriptions() {
		if !e.HasSuperuserAuth() && usesBackRelation(options.Query[search.FilterQueryParam]) {
			return e.ForbiddenError(backRelationRefusal, nil)
		}
	}
	return e.Next()
}

// usesBackRelation lets the marker pass in quoted text, which people search for.
func usesBackRelation(filter string) bool {
	if !strings.Contains(filter, backRelation) {
		return false
	}
	if len(filter) > search.MaxFilterLength {
		return true
	}
	groups, err := fexpr.Parse(filter)
	return err != nil || namesBackRelation(groups)
}

func namesBackRelation(node any) bool {
	switch node := node.(type) {
	case []fexpr.ExprGroup:
		return slices.ContainsFunc(node, func(group fexpr.ExprGroup) bool { return namesBackRelation(group.Item) })
	case fexpr.ExprGroup:
		return namesBackRelation(node.Item)
	case fexpr.Expr:
		return namesBackRelation([]fexpr.Token{node.Left, node.Right})
	case []fexpr.Token:
		return slices.ContainsFunc(node, func(token fexpr.Token) bool {
			// Meta holds a function's arguments.
			return namesBackRelation(token.Meta) || token.Type != fexpr.TokenText && strings.Contains(token.Literal, backRelation)
		})
	default:
		return false
	}
}
