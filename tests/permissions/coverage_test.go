package permissions_test

import (
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/hooks"
	"talos-manager/jobs"
	"talos-manager/tests/internal/harness"
)

func TestTheMatrixCoversEveryCollectionAndVerb(t *testing.T) {
	t.Parallel()

	stored := newServer(t).load()
	assert.ElementsMatch(t, slices.Collect(maps.Keys(stored.records)), slices.Collect(maps.Keys(readers)), "collections against readers")
	for name := range stored.records {
		one := harness.Records(name, "{id}")
		assert.Subset(t, covered(writes), []string{"POST " + harness.Records(name), "PATCH " + one, "DELETE " + one}, "rows in writes")
	}
}

func TestTheMatrixCoversEveryRoute(t *testing.T) {
	t.Parallel()

	assert.ElementsMatch(t, addedRoutes(t), covered(routes), "the router against routes")
}

// addedRoutes lists the routes that the plugins add to PocketBase's own.
func addedRoutes(t *testing.T) []string {
	t.Helper()

	// The harness keeps its router to itself, so this serves the same data once more.
	w := newServer(t)
	w.Stop()
	app := core.NewBaseApp(core.BaseAppConfig{DataDir: w.DataDir})
	service, err := jobs.Register(app, jobs.Config{Dial: w.Fleet.Dial, Lookup: w.Fleet.Lookup, ScanCron: jobs.CronOff, SyncCron: jobs.CronOff})
	require.NoError(t, err)
	require.NoError(t, hooks.Register(app, hooks.Config{Jobs: service, Output: io.Discard}))
	require.NoError(t, app.Bootstrap())
	t.Cleanup(func() {
		assert.NoError(t, app.OnTerminate().Trigger(&core.TerminateEvent{App: app}))
		assert.NoError(t, app.ResetBootstrapState())
	})

	router, err := apis.NewRouter(app)
	require.NoError(t, err)
	stock := routesOf(reflect.ValueOf(router.RouterGroup), "")
	require.NoError(t, app.OnServe().Trigger(&core.ServeEvent{App: app, Router: router, Server: &http.Server{}}))

	added := slices.DeleteFunc(routesOf(reflect.ValueOf(router.RouterGroup), ""), func(route string) bool {
		return slices.Contains(stock, route) || strings.HasPrefix(route, "GET /_/extensions") // the dashboard's files
	})
	assert.Subset(t, stock, []string{"GET /api/health"}, "the router was read")

	return added
}

// covered lists the rows' routes as the router spells them.
func covered(rows []row) []string {
	patterns := map[string]bool{}
	for _, r := range rows {
		pattern, _, _ := strings.Cut(r.route, "?")
		patterns[pattern] = true
	}

	return slices.Sorted(maps.Keys(patterns))
}

// routesOf walks a group or route of PocketBase's router, which offers no list of them.
func routesOf(pointer reflect.Value, prefix string) []string {
	node := pointer.Elem()
	children := node.FieldByName("children")
	if !children.IsValid() {
		return []string{node.FieldByName("Method").String() + " " + prefix + node.FieldByName("Path").String()}
	}
	var found []string
	for i := range children.Len() {
		found = append(found, routesOf(children.Index(i).Elem(), prefix+node.FieldByName("Prefix").String())...)
	}

	return found
}
