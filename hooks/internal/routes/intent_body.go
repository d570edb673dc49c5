package routes

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

// decisionKeys are the keys of the routes that people call. The others are a runner's, and share one body.
var decisionKeys = map[string][]string{
	"approve": {"hash"}, "answer": {collections.FieldParams}, "retry": {}, "cancel": {}, "pause": {},
}

func runnerKeys() (keys []string) {
	for field := range reflect.TypeFor[intent.Call]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	return keys
}

// bindIntentBody refuses a key that the route does not read: a mistyped hash would approve whatever plan there is.
func bindIntentBody(e *core.RequestEvent, into any) error {
	given := map[string]any{}
	if e.BindBody(&given) != nil || e.BindBody(into) != nil {
		// The cause is left out: it would be logged, and may quote a talosconfig.
		return e.BadRequestError("The body is not the JSON object that this route takes.", nil)
	}
	route := path.Base(e.Request.URL.Path)
	known, isDecision := decisionKeys[route]
	if !isDecision {
		known = runnerKeys()
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		// The decoder ignores case too.
		if slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, key) }) {
			continue
		}
		takes := "none"
		if len(known) > 0 {
			takes = strings.Join(known, ", ")
		}
		return apierr.Invalid(fmt.Sprintf("%.40s", key), "The route %s has no key %.40q. It takes: %s.", route, key, takes)
	}
	return nil
}
