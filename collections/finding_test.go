package collections

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualListsEachFindingAsTheTableDefinesIt(t *testing.T) {
	t.Parallel()

	type row struct {
		code, severity, action string
		unverified             bool
	}

	page, err := os.ReadFile("../docs/findings.md")
	require.NoError(t, err)

	var (
		defined, documented []row
		heading             string
	)

	for _, finding := range findingTemplates {
		defined = append(defined, row{finding.Code, string(finding.Severity), finding.Action, finding.Unverified()})
	}

	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "## ") {
			heading = strings.TrimSpace(line)
		} else if strings.HasPrefix(line, "| `") {
			cells := strings.Split(strings.NewReplacer("`", "", " ", "").Replace(line), "|")
			for code := range strings.SplitSeq(cells[1], ",") {
				documented = append(documented, row{code, cells[2], cells[4], heading == "## Not verified"})
			}
		}
	}

	assert.ElementsMatch(t, defined, documented)
}
