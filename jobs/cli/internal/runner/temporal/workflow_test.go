package temporal

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func replay(t *testing.T, code any, file string) error {
	t.Helper()

	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(code, workflow.RegisterOptions{Name: workflowName})

	return replayer.ReplayWorkflowHistoryFromJSONFile(silent, file)
}

func TestRecordedHistoriesReplay(t *testing.T) {
	t.Parallel()

	files, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)

	changed := func(ctx workflow.Context, intentID string) (intent.State, error) {
		_ = workflow.Sleep(ctx, pauseAfterFailure)

		return intentWorkflow(ctx, intentID)
	}

	for _, file := range files {
		assert.NoError(t, replay(t, intentWorkflow, file), file)
		assert.Error(t, replay(t, changed, file), "the replay of %s misses a change to the workflow", file)
	}
}

type activityFunc = func(context.Context, converter.EncodedValues) (position, error)

// newEnvironment runs workflows on a clock that skips ahead.
func newEnvironment(every activityFunc) *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite

	suite.SetLogger(silent)
	env := suite.NewTestWorkflowEnvironment()
	env.RegisterWorkflowWithOptions(intentWorkflow, workflow.RegisterOptions{Name: workflowName})
	env.RegisterDynamicActivity(every, activity.DynamicRegisterOptions{})

	return env
}

func TestLongWaitContinuesAsNew(t *testing.T) {
	t.Parallel()

	env := newEnvironment(func(context.Context, converter.EncodedValues) (position, error) {
		return position{Intent: "one", State: intent.Planned, Move: moveAwait}, nil
	})
	waits := 0

	env.SetOnActivityCompletedListener(func(*activity.Info, converter.EncodedValue, error) {
		waits++
		env.SetCurrentHistoryLength(waits * maxHistory / 4)
	})
	env.ExecuteWorkflow(workflowName, "one")

	assert.True(t, workflow.IsContinueAsNewError(env.GetWorkflowError()), env.GetWorkflowError())
	assert.Equal(t, 5, waits)
}

func TestOutageIsOutlastedAndItsDetailOnlyLogged(t *testing.T) {
	t.Parallel()

	const detail = "hunter2"

	var (
		warnings, failures []error
		asked              atomic.Int32
	)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case path.Base(request.URL.Path) != "briefing":
			_, _ = w.Write([]byte("{}"))
		case asked.Add(1) <= maxAttempts+1:
			http.Error(w, `{"status":500,"message":"`+detail+`"}`, http.StatusInternalServerError)
		default:
			http.Error(w, `{"status":404,"message":"missing"}`, http.StatusNotFound)
		}
	}))
	defer server.Close()

	api, err := client.New(client.Config{Server: server.URL, Token: "token"})
	require.NoError(t, err)

	s := &service{runner: runner.New(runner.Config{Server: api, Warn: func(err error) { warnings = append(warnings, err) }})}
	env := newEnvironment(s.activity)
	env.SetOnActivityCompletedListener(func(_ *activity.Info, _ converter.EncodedValue, err error) { failures = append(failures, err) })
	env.ExecuteWorkflow(workflowName, "one")

	require.ErrorContains(t, env.GetWorkflowError(), failureGone)
	require.Len(t, warnings, maxAttempts+1)
	assert.ErrorContains(t, warnings[0], detail)
	require.Len(t, failures, 2, "one activity used up its attempts, and the next found the intent gone")
	assert.NotContains(t, failures[0].Error(), detail)
}
