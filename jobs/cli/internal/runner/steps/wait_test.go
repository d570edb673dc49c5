package steps_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs/cli/internal/runner/steps"
)

type lastMessage struct {
	steps.Journal
	text string
}

func (m *lastMessage) SayWaiting(_ context.Context, message string) { m.text = message }

func TestAWaitShowsItsFirstReasonsAndEndsWithAll(t *testing.T) {
	t.Parallel()

	for reasons, shown := range map[string]string{"a; b; c; d": "a; b; c; d", "a; b; c; d; e": "a; b; c; and 2 more"} {
		journal := &lastMessage{}
		exec := &steps.Execution{Journal: journal, Timing: steps.Timing{Poll: time.Millisecond}}

		require.NoError(t, exec.WaitUntil(t.Context(), time.Minute, func() (string, error) {
			if journal.text != "" {
				return "", nil
			}

			return reasons, nil
		}))
		assert.Equal(t, "Waiting: "+shown, journal.text)
		assert.ErrorContains(t, exec.WaitUntil(t.Context(), 0, func() (string, error) { return reasons, nil }), reasons)
	}
}
