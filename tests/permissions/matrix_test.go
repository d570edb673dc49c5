package permissions_test

import (
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // thousands of small requests would otherwise keep the collector busy
	m.Run()
}

func TestEveryoneReadsExactlyTheirShare(t *testing.T) {
	t.Parallel()

	forEachRole(t, func(t *testing.T, w *world) {
		stored := w.load()
		for name, check := range map[string]func(*testing.T, sight){
			"list": checkLists, "view": checkViews, "expand": checkExpand, "filter and sort": checkQueries, "overview": checkOverview,
		} {
			t.Run(name, func(t *testing.T) {
				w.column(t, func(t *testing.T, p *person) { check(t, w.sightOf(p, stored)) })
			})
		}
		t.Run("realtime", func(t *testing.T) { checkRealtime(t, w) })
	})
}

func TestEveryoneWritesExactlyTheirShare(t *testing.T) {
	t.Parallel()

	forEachRole(t, func(t *testing.T, w *world) { w.checkRows(t, writes) })
}

func TestEveryRouteAdmitsExactlyThoseItShould(t *testing.T) {
	t.Parallel()

	forEachRole(t, func(t *testing.T, w *world) { w.checkRows(t, slices.Concat(routes, stockRoutes)) })
}

func forEachRole(t *testing.T, check func(*testing.T, *world)) {
	for _, role := range roles {
		t.Run("role "+role, func(t *testing.T) {
			t.Parallel()
			check(t, newWorld(t, role))
		})
	}
}

func (w *world) checkRows(t *testing.T, rows []row) {
	for _, r := range rows {
		// Slashes would keep -run from selecting a row.
		t.Run(strings.TrimSpace(strings.ReplaceAll(r.route, "/", " ")+" "+r.about), func(t *testing.T) {
			for _, p := range w.people {
				if !r.throttled || p.guest || p.everyRole {
					r.check(t, w, p)
				}
			}
		})
	}
}
