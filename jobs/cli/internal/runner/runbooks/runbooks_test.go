package runbooks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
)

func TestEveryKindHasARunbook(t *testing.T) {
	t.Parallel()

	require.NotEmpty(t, intent.Kinds())

	for _, kind := range intent.Kinds() {
		runbook, err := of(kind)
		if assert.NoError(t, err) {
			assert.NotNil(t, runbook.Plan, kind)
			assert.NotEmpty(t, runbook.Actions, kind)
		}
	}

	_, err := of("paint_nodes")
	assert.ErrorContains(t, err, `"paint_nodes"`)
}
