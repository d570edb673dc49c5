package pb_public_test

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var localImport = regexp.MustCompile(`(?:from |import |import\()"(@/|\.)([^"]+)"`)

func TestImportsBetweenFeaturesFormNoCycle(t *testing.T) {
	t.Parallel()

	imports := readImports(t, os.DirFS("src"))
	require.Contains(t, imports["features/clusters"], "features/machines", "the imports were read")
	assert.Empty(t, findCycle(imports))
}

func TestACycleOfImportsIsFound(t *testing.T) {
	t.Parallel()

	for statement, want := range map[string][]string{
		`import { A } from "@/features/a/A";`:     {"features/a", "features/b", "shared", "features/a"},
		`import type { B } from "../features/b";`: {"features/b", "shared", "features/b"},
		`import "@/features/b/b.css";`:            {"features/b", "shared", "features/b"},
		`import { plural } from "@/lib/text";`:    nil,
	} {
		source := fstest.MapFS{
			"features/a/A.tsx":      {Data: []byte(`import { B } from "../b/deep/B";`)},
			"features/b/deep/B.tsx": {Data: []byte(`import { Page } from "@/ui/Page";`)},
			"ui/Page.tsx":           {Data: []byte(statement)},
		}
		assert.Equal(t, want, findCycle(readImports(t, source)), statement)
	}
}

// partOf names the part of the source that a file is in: its feature, the shell, or what all features share.
func partOf(file string) string {
	switch folders := strings.Split(file, "/"); folders[0] {
	case "features":
		return path.Join(folders[:2]...)
	case "api", "lib", "ui":
		return "shared"
	default:
		return "app"
	}
}

// readImports lists the other parts that each part imports.
func readImports(t *testing.T, source fs.FS) map[string][]string {
	t.Helper()

	imports := map[string][]string{}
	require.NoError(t, fs.WalkDir(source, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(source, file)
		for _, match := range localImport.FindAllStringSubmatch(string(text), -1) {
			imported := match[2]
			if match[1] == "." {
				imported = path.Join(path.Dir(file), "."+imported)
			}
			if from, to := partOf(file), partOf(imported); from != to && !slices.Contains(imports[from], to) {
				imports[from] = append(imports[from], to)
			}
		}

		return err
	}))

	return imports
}

// findCycle returns a chain of imports that ends where it starts, or nil.
func findCycle(imports map[string][]string) []string {
	var follow func(chain, next []string) []string
	follow = func(chain, next []string) []string {
		for _, part := range next {
			if start := slices.Index(chain, part); start >= 0 {
				return append(chain[start:], part)
			}
			if cycle := follow(append(chain, part), imports[part]); cycle != nil {
				return cycle
			}
		}

		return nil
	}

	return follow(nil, slices.Sorted(maps.Keys(imports)))
}
