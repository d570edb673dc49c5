package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"talos-manager/tests/internal/binary"
)

// intent is a record of the server's.
type intent struct {
	State, Started string
	Plan           struct {
		Nodes []struct{ Machine string }
		Steps []step
	}
	Steps []step
}

// step is one of a plan, or the progress of one.
type step struct {
	ID, Action, Machine, State string
	Args                       map[string]string
}

// running is the planned step that is under way, if any.
func (i intent) running() step {
	for _, planned := range i.Plan.Steps {
		if slices.ContainsFunc(i.Steps, func(s step) bool { return s.ID == planned.ID && s.State == "running" }) {
			return planned
		}
	}
	return step{}
}

func (s *suite) intent(ctx context.Context) (intent, error) {
	return get[intent](ctx, &s.server, "intents", s.current.Intent)
}

// request creates the stage's intent, unless an earlier attempt has left one to go on with.
func (s *suite) request(ctx context.Context, kind, machineID string, params object) (err error) {
	if s.current.Intent != "" {
		return nil
	}
	maps.DeleteFunc(params, func(_ string, value any) bool { return value == "" })
	if len(s.accept) > 0 {
		params["accept"] = s.accept
	}
	body := object{"kind": kind, "cluster": s.progress.ClusterID, "machine": machineID, "params": params}
	if s.current.Intent, err = s.server.create(ctx, "intents", body); err != nil {
		return err
	}
	return s.save()
}

// carryOut requests an intent and runs it to its end.
func (s *suite) carryOut(ctx context.Context, kind, machineID string, params object) error {
	if err := s.request(ctx, kind, machineID, params); err != nil {
		return err
	}
	return s.finish(ctx)
}

func (s *suite) startRunner() (*binary.Process, error) {
	limit := s.stepTimeout.String()
	return s.start("runner", slices.Concat([]string{
		"run", s.current.Intent, "--yes", "--secrets-dir", s.secretsDir(), "--poll", s.poll.String(),
		"--gate-timeout", limit, "--drain-timeout", limit, "--reboot-timeout", limit,
	}, s.dialFlags())...)
}

func (s *suite) finish(ctx context.Context) error {
	runner, err := s.startRunner()
	if err != nil {
		return err
	}
	if err := awaitSuccess(ctx, runner); err != nil {
		return fmt.Errorf("the runner: %w", err)
	}
	done, err := s.intent(ctx)
	if err != nil {
		return err
	}
	if done.State != "done" {
		return fmt.Errorf("the runner exited with 0, but the intent is %s", done.State)
	}
	for _, node := range done.Plan.Nodes {
		if !slices.Contains(s.progress.Machines, node.Machine) {
			return fmt.Errorf("the plan has the machine %s, which is not one of the suite's", node.Machine)
		}
	}
	return nil
}

// reviewIntent keeps an earlier attempt's intent if that has started, unless abandon is set.
// One that has not is cancelled, so that its successor follows the variables as they are now.
func (s *suite) reviewIntent(ctx context.Context, abandon bool) error {
	if s.current.Intent == "" {
		return nil
	}
	earlier, err := s.intent(ctx)
	if err != nil {
		return err
	}
	if earlier.State == "done" || (earlier.State != "cancelled" && earlier.Started != "" && !abandon) {
		s.say("Going on with the intent %s, which is %s.", s.current.Intent, earlier.State)
		return nil
	}

	s.say("Cancelling the intent %s, which is %s.", s.current.Intent, earlier.State)
	if err := s.until(ctx, func() error {
		var now intent
		if err := s.server.call(ctx, http.MethodPost, "/api/talos/intents/"+s.current.Intent+"/cancel", object{}, &now); err != nil {
			return err
		}
		if now.State != "cancelled" {
			return errors.New("its runner's lease has yet to run out")
		}
		return nil
	}); err != nil {
		return err
	}
	s.current.Intent = ""
	return s.save()
}
