package tests

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module     = "talos-manager/"
	pocketBase = "github.com/pocketbase"
	temporal   = "go.temporal.io"
)

var (
	// layers is the top level in import order. Tests come first because they import anything.
	layers = []string{"tests", "main", "hooks", "jobs", "collections", "talosx", "kubex", "pb_migrations", "pb_public"}

	simulators = []string{"talosx/talossim", "kubex/kubesim"}
	writers    = []string{"talosx/talosops", "kubex/kubeops"}
)

// graph maps each of our packages to what its non-test files import. Ours go by their folder.
type graph map[string][]string

// importRules give, for each rule, the import chains that break it, and a graph that does.
var importRules = []struct {
	name       string
	violations func(graph) []string
	broken     graph
}{
	{
		"imports point down the layout",
		graph.upward,
		graph{"collections/vault": {"jobs"}},
	},
	{
		"the server reaches no writer, simulator or Temporal",
		func(g graph) []string {
			return g.chains([]string{"hooks", "jobs"}, slices.Concat(writers, simulators, []string{temporal}))
		},
		graph{"hooks": {"jobs/internal/runs"}, "jobs/internal/runs": {"talosx/talosops"}},
	},
	{
		"talosx and kubex never reach PocketBase",
		func(g graph) []string { return g.chains(g.under("talosx", "kubex"), []string{pocketBase}) },
		graph{"kubex/kubesim": {"pb_migrations"}, "pb_migrations": {pocketBase + "/dbx"}},
	},
	{
		"migrations import nothing of ours",
		func(g graph) []string { return g.chains(g.under("pb_migrations"), layers) },
		graph{"pb_migrations": {"pb_public"}},
	},
	{
		"only the demo, simulators and tests import a simulator",
		func(g graph) []string {
			return g.importersExcept(slices.Concat(simulators, []string{"jobs/cli/internal/demo", "kubex/kubetest", "tests"}), simulators)
		},
		graph{"jobs/cli": {"talosx/talossim"}},
	},
	{
		"only tests import test helpers",
		func(g graph) []string { return g.importersExcept([]string{"tests"}, []string{"kubex/kubetest"}) },
		graph{"kubex/kubeops": {"kubex/kubetest"}},
	},
	{
		"Temporal has one importer",
		func(g graph) []string {
			return g.importersExcept([]string{"jobs/cli/internal/runner/temporal", "tests"}, []string{temporal})
		},
		graph{"jobs/cli": {temporal + "/sdk/client"}},
	},
}

func TestImportRules(t *testing.T) {
	t.Parallel()

	imports := importGraph(t)
	require.Contains(t, imports["collections"], "pb_migrations", "the graph was not read")
	for _, rule := range importRules {
		t.Run(rule.name, func(t *testing.T) {
			assert.Empty(t, rule.violations(imports))
			assert.NotEmpty(t, rule.violations(rule.broken), "the rule misses a known violation")
		})
	}
}

func importGraph(t *testing.T) graph {
	imports := graph{}
	for name, file := range parseTree(t) {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		pkg := path.Dir(name)
		if pkg == "." {
			pkg = "main"
		}
		for _, spec := range file.Imports {
			imports[pkg] = append(imports[pkg], strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module))
		}
	}

	return imports
}

// within reports whether pkg is one of the trees, or lies beneath one.
func within(pkg string, trees []string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(pkg+"/", tree+"/") })
}

func (g graph) under(trees ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g)), func(pkg string) bool { return !within(pkg, trees) })
}

// upward lists the imports of an earlier layer by a later one.
func (g graph) upward() []string {
	var found []string
	for i, layer := range layers {
		found = append(found, g.edges(g.under(layer), layers[:i])...)
	}

	return found
}

// importersExcept lists the imports of the guarded trees from outside the allowed ones.
func (g graph) importersExcept(allowed, guarded []string) []string {
	return g.edges(slices.DeleteFunc(g.under(layers...), func(pkg string) bool { return within(pkg, allowed) }), guarded)
}

func (g graph) edges(from, forbidden []string) []string {
	var found []string
	for _, pkg := range from {
		for _, imported := range g[pkg] {
			if within(imported, forbidden) {
				found = append(found, pkg+" → "+imported)
			}
		}
	}

	return found
}

// chains lists how the given packages reach the forbidden trees, directly or through ours.
func (g graph) chains(from, forbidden []string) []string {
	var found []string
	seen := map[string]bool{}
	var walk func(pkg, chain string)
	walk = func(pkg, chain string) {
		if seen[pkg] {
			return
		}
		seen[pkg] = true
		for _, imported := range g[pkg] {
			if within(imported, forbidden) {
				found = append(found, chain+" → "+imported)
			} else {
				walk(imported, chain+" → "+imported)
			}
		}
	}
	for _, pkg := range from {
		walk(pkg, pkg)
	}

	return found
}
