package collections

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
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

func TestOpenAPIListsTheActionsOfTheTable(t *testing.T) {
	t.Parallel()

	raw, err := os.ReadFile("../docs/openapi.yaml")
	require.NoError(t, err)

	var document struct {
		Components struct {
			Schemas struct{ FindingAction struct{ Enum []string } }
		}
	}
	require.NoError(t, yaml.Unmarshal(raw, &document))

	var actions []string

	for _, finding := range findingTemplates {
		if finding.Action != "" && !slices.Contains(actions, finding.Action) {
			actions = append(actions, finding.Action)
		}
	}

	assert.ElementsMatch(t, actions, document.Components.Schemas.FindingAction.Enum)
}
