package runner

import (
	"context"
	"sync"

	"talos-manager/collections/intent"
)

// journal implements steps.Journal by calls to the server.
type journal struct {
	*session
	step intent.Step

	mu sync.Mutex
	// last is the message shown now. result is the one to keep when the step is done, which is empty after a wait.
	last, result string
}

func (j *journal) record(ctx context.Context, state intent.State, message string) (intent.Record, error) {
	record, err := j.callWithLease(ctx, "step", intent.Call{Step: j.step.ID, State: state, Message: message})
	if err == nil && j.Report != nil {
		j.Report(j.intentID, intent.Progress{ID: j.step.ID, Title: j.step.Title, Machine: j.step.Machine, State: state, Message: message})
	}

	return record, err
}

func (j *journal) Say(ctx context.Context, message string) { j.show(ctx, message, message) }

func (j *journal) SayWaiting(ctx context.Context, message string) { j.show(ctx, message, "") }

// finalMessage returns the message that stays with the finished step.
func (j *journal) finalMessage() string {
	j.mu.Lock()
	defer j.mu.Unlock()

	return j.result
}

func (j *journal) show(ctx context.Context, message, result string) {
	j.mu.Lock()
	defer j.mu.Unlock()

	if j.result = result; message != j.last {
		j.last = message
		_, _ = j.record(ctx, intent.Running, message) // a lost lease ends ctx
	}
}

func (j *journal) SetNote(ctx context.Context, key, value string) error {
	_, err := j.callWithLease(ctx, "step", intent.Call{Notes: map[string]string{key: value}})

	return err
}

func (j *journal) StoreTalosconfig(ctx context.Context, talosconfig []byte) error {
	_, err := j.callWithLease(ctx, "talosconfig", intent.Call{Talosconfig: string(talosconfig)})

	return err
}
