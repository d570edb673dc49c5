package preflight_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
)

func matchesIn(pattern, text string) []intent.Code {
	var codes []intent.Code
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		codes = append(codes, intent.Code(match[1]))
	}

	return codes
}

func TestTheManualListsEveryCodeAndWhichCanBeAccepted(t *testing.T) {
	t.Parallel()

	const row = "(?m)^\\| `([a-z_]+)` \\|"

	source, err := os.ReadFile("../../../../../collections/intent/codes.go")
	require.NoError(t, err)

	page, err := os.ReadFile("../../../../../docs/patches.md")
	require.NoError(t, err)

	_, acceptable, _ := strings.Cut(string(page), "## Dangers that you can accept\n")
	acceptable, _, _ = strings.Cut(acceptable, "\n## ")

	assert.ElementsMatch(t, matchesIn(`\bCode = "(\w+)"`, string(source)), matchesIn(row, string(page)))
	assert.ElementsMatch(t, intent.AcceptableCodes(), matchesIn(row, acceptable))
}
