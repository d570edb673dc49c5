package temporal

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"talos-manager/collections/intent"
)

// These names are in the histories of open workflows, so they must stay.
const (
	workflowName = "intent"

	moveLook   = "look"
	movePlan   = "plan"
	moveAwait  = "await"
	moveStart  = "start"
	moveFinish = "finish"

	failureGone    = "IntentGone"
	failureStopped = "Interrupted"
	failureOther   = "RunnerError"
)

const (
	// heartbeatTimeout outlasts a lease, so the worker that takes over finds the cluster free.
	heartbeatTimeout = 20 * time.Second
	// waitLimit is how long one activity waits for people or for a busy cluster.
	waitLimit = time.Hour
	// stepLimit is a last resort: each step has the runner's own, shorter timeouts.
	stepLimit   = 24 * time.Hour
	maxAttempts = 8
	// pauseAfterFailure is the pause once an activity has used up its attempts.
	pauseAfterFailure = time.Minute
	// maxHistory is the number of events after which a workflow continues as new.
	maxHistory = 1000
)

// position is an intent's state and its next move. Nothing else enters Temporal's history.
type position struct {
	Intent string       `json:"intent"`
	State  intent.State `json:"state,omitempty"`
	// Move names the activity that comes next.
	Move string `json:"move,omitempty"`
	Step string `json:"step,omitempty"`
}

// intentWorkflow makes one move after another until the intent is done or cancelled.
// The server's record decides each move, so the workflow knows no kind of intent.
func intentWorkflow(ctx workflow.Context, intentID string) (intent.State, error) {
	at := position{Intent: intentID, Move: moveLook}

	for at.State.Open() {
		if info := workflow.GetInfo(ctx); info.GetCurrentHistoryLength() > maxHistory || info.GetContinueAsNewSuggested() {
			return "", workflow.NewContinueAsNewError(ctx, workflowName, intentID)
		}

		var next position

		err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, optionsFor(at)), at.Move, at).Get(ctx, &next)
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == failureGone {
			return "", err
		}

		if err != nil {
			// The intent is still open, so its workflow must not end, unless that is what someone asked for.
			if err := workflow.Sleep(ctx, pauseAfterFailure); err != nil {
				return "", err
			}

			next = position{Intent: intentID, Move: moveLook}
		}

		at = next
	}

	return at.State, nil
}

func optionsFor(at position) workflow.ActivityOptions {
	limit := stepLimit
	if at.Move == moveLook || at.Move == movePlan || at.Move == moveAwait {
		limit = 2 * waitLimit
	}

	return workflow.ActivityOptions{
		Summary:             at.Step,
		StartToCloseTimeout: limit,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval: time.Second, BackoffCoefficient: 2, MaximumInterval: 30 * time.Second, MaximumAttempts: maxAttempts,
		},
	}
}
