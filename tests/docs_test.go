package tests

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`) // one with a colon leaves the repository
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func prose(t *testing.T, page string) string {
	t.Helper()

	text, err := fs.ReadFile(root, page)
	require.NoError(t, err)

	return codeBlock.ReplaceAllString(strings.ReplaceAll(string(text), "\r", ""), "")
}

func anchors(text string) []string {
	var found []string
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}

	return found
}

func readmes(t *testing.T) (found []string) {
	t.Helper()

	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.Name() == "README.md":
			found = append(found, name)
		}

		return nil
	}))

	return found
}

func TestTheManualIsIndexedAndItsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()

	pages, err := fs.Glob(root, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	readme := prose(t, "README.md")
	for _, page := range pages {
		assert.True(t, strings.Contains(readme, "]("+page+")"), "the README does not list %s", page)
	}

	for _, page := range append(pages, readmes(t)...) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			_, err := fs.Stat(root, target)
			if assert.NoError(t, err, "in %s", page) && anchor != "" {
				assert.Contains(t, anchors(prose(t, target)), anchor, "%s links to %s", page, match[1])
			}
		}
	}
}
