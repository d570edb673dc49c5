// Package tests holds the rules about the source tree. Whole-program tests are in its folders.
package tests

import (
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var root = os.DirFS("..")

// parseTree reads every Go file, whatever its build tags. It does so in this process, not
// through `go list`, so that the test cache notices a change.
func parseTree(t *testing.T) map[string]*ast.File {
	t.Helper()

	files := map[string]*ast.File{}
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains([]string{"node_modules", "testdata", "pb_data", "dist"}, entry.Name())):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		files[name], err = parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments|parser.SkipObjectResolution)

		return err
	}))

	return files
}

func TestTheTopLevelIsFixed(t *testing.T) {
	t.Parallel()

	allowed := slices.Concat(layers, []string{".*", "docs", "go.mod", "go.sum", "main.go", "main_test.go", "README.md", "LICENSE"})
	ignored, err := fs.ReadFile(root, ".gitignore")
	require.NoError(t, err)
	for line := range strings.Lines(string(ignored)) {
		allowed = append(allowed, strings.Trim(line, "/\r\n"))
	}

	entries, err := fs.ReadDir(root, ".")
	require.NoError(t, err)
	for _, entry := range entries {
		assert.True(t, slices.ContainsFunc(allowed, func(pattern string) bool {
			matches, _ := path.Match(pattern, entry.Name()) // a malformed pattern allows nothing

			return matches
		}), "%s does not belong at the top level", entry.Name())
	}
}

// CI selects the tagged tests by name, so one without the prefix would never run.
func TestTaggedTestsAreNamedIntegration(t *testing.T) {
	t.Parallel()

	tagged := 0
	for name, file := range parseTree(t) {
		if !needsIntegrationTag(file) {
			continue
		}
		for _, declaration := range file.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if ok && function.Recv == nil && strings.HasPrefix(function.Name.Name, "Test") && function.Name.Name != "TestMain" {
				tagged++
				assert.Regexp(t, "^TestIntegration", function.Name.Name, "in %s", name)
			}
		}
	}
	assert.NotZero(t, tagged)
}

func needsIntegrationTag(file *ast.File) bool {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if constraint.IsGoBuild(comment.Text) {
				return strings.Contains(strings.ReplaceAll(comment.Text, "!integration", ""), "integration")
			}
		}
	}

	return false
}
