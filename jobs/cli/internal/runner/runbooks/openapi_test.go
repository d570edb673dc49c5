package runbooks

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// The web interface groups a rollout's steps by their actions, and takes the names from the OpenAPI description.
func TestOpenAPIListsEveryStepAction(t *testing.T) {
	t.Parallel()

	text, err := os.ReadFile("../../../../../docs/openapi.yaml")
	require.NoError(t, err)

	var description struct {
		Components struct {
			Schemas struct{ StepAction struct{ Enum []string } }
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &description))

	actions := map[string]steps.Action{}

	for _, kind := range intent.Kinds() {
		runbook, err := of(kind)
		require.NoError(t, err)
		maps.Copy(actions, runbook.Actions)
	}

	assert.ElementsMatch(t, slices.Collect(maps.Keys(actions)), description.Components.Schemas.StepAction.Enum)
}
