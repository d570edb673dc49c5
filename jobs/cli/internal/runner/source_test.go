package runner

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
)

// kindsNamedIn lists the kinds that Go source names, by their constant, their params type or their text.
func kindsNamedIn(t *testing.T, source string) (named []intent.Kind) {
	t.Helper()

	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	require.NoError(t, err)

	for _, kind := range intent.Kinds() {
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.ValueSpec:
				// The actions "reboot" and "uncordon" are spelt like kinds.
				return !strings.HasPrefix(node.Names[0].Name, "Action")
			case *ast.BasicLit:
				if node.Value == strconv.Quote(string(kind)) {
					named = append(named, kind)
				}
			case *ast.SelectorExpr:
				name := strings.TrimSuffix(node.Sel.Name, "Params")
				if pkg, ok := node.X.(*ast.Ident); ok && pkg.Name == "intent" && strings.EqualFold(name, strings.ReplaceAll(string(kind), "_", "")) {
					named = append(named, kind)
				}
			}

			return true
		})
	}

	return named
}

func TestOnlyRunbooksNameAKind(t *testing.T) {
	t.Parallel()

	for _, folder := range []string{".", "console", "preflight", "steps", "temporal"} {
		names, err := filepath.Glob(filepath.Join(folder, "*.go"))
		require.NoError(t, err)
		require.NotEmpty(t, names, folder)

		for _, name := range names {
			source, err := os.ReadFile(name)
			require.NoError(t, err)

			if !strings.HasSuffix(name, "_test.go") {
				assert.Empty(t, kindsNamedIn(t, string(source)), "%s must ask Kind.Traits() instead", name)
			}
		}
	}
}

func TestTheCheckForNamedKindsFindsEveryForm(t *testing.T) {
	t.Parallel()

	const bad = `package steps
		var a, b = kind == intent.Rollback, kind == "add_node"
		var c intent.UpgradeTalosParams`

	assert.ElementsMatch(t, []intent.Kind{intent.Rollback, intent.AddNode, intent.UpgradeTalos}, kindsNamedIn(t, bad))

	table, err := os.ReadFile("runbooks/runbooks.go")
	require.NoError(t, err)
	assert.ElementsMatch(t, intent.Kinds(), kindsNamedIn(t, string(table)))
}
