package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// attendant sees one intent through for the person who ran the command.
type attendant struct {
	*runOptions
	cmd     *cobra.Command
	runner  *runner.Runner
	prompt  *prompter
	out     io.Writer // for people; standard error if standard output is for a program
	cluster intent.Cluster
	record  intent.Record

	// accepted is the hash of the plan that the person said yes to.
	accepted string
	// tried means that --yes is used up: it neither retries for ever nor takes a plan that has changed.
	tried  bool
	notice string
}

func newAttendant(cmd *cobra.Command, o *runOptions, r *runner.Runner, briefing intent.Briefing) *attendant {
	a := &attendant{
		runOptions: o, cmd: cmd, runner: r, prompt: newPrompter(cmd), out: &lockedWriter{w: cmd.OutOrStdout()},
		cluster: briefing.Cluster, record: briefing.Intent,
	}
	if o.format != formatTable {
		a.out = &lockedWriter{w: cmd.ErrOrStderr()}
	}
	r.Report = func(_ string, step intent.Progress) { a.say("%s", stepLine(a.record.Plan, step)) }
	r.Warn = func(err error) { a.say("Warning: %v", err) }
	return a
}

func (a *attendant) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.out, oneLine(fmt.Sprintf(format, args...)))
}

// rehearse shows the plan that a run would post.
func (a *attendant) rehearse(ctx context.Context) error {
	if !a.record.State.Open() {
		return fmt.Errorf("the intent is %s, so there is nothing to plan", a.record.State)
	}
	plan, err := a.runner.Draft(ctx, a.record.ID)
	if err != nil {
		return err
	}
	a.record.Plan = plan
	if err := a.format.print(a.cmd.OutOrStdout(), plan, planView{a.cluster, a.record}); err != nil {
		return err
	}
	return blockedError(plan)
}

// attend returns nil only once the intent is done.
func (a *attendant) attend(ctx context.Context) error {
	for a.record.Waiting {
		if err := a.wait(ctx, runner.Waiting(a.record)); err != nil {
			return err
		}
	}
	approved := a.record.ApprovedHash
	if err := a.update(a.runner.Plan(ctx, a.record.ID)); err != nil {
		return err
	}
	if approved != "" && a.record.State == intent.Planned {
		a.tried = true
	}
	for {
		switch a.record.State {
		case intent.Done:
			if plan := a.record.Plan; plan != nil && len(plan.Steps) == 0 {
				a.say("%s", strings.Join(append([]string{plan.Summary + "."}, plan.Warnings...), " "))
			}
			a.say("The intent is done.")
			a.remind()
			return nil
		case intent.Cancelled:
			return errors.New(oneLine(withDetail("the intent was cancelled", a.record.Error)))
		default:
			if err := a.move(ctx); err != nil {
				return err
			}
		}
	}
}

// remind repeats what is left to do after an upgrade, since the plan has long scrolled away.
func (a *attendant) remind() {
	if a.record.Plan == nil {
		return
	}
	for _, warning := range a.record.Plan.Warnings {
		if strings.HasPrefix(warning, steps.Reminder) {
			a.say("%s", warning)
		}
	}
}

func (a *attendant) move(ctx context.Context) error {
	switch state := a.record.State; {
	case state == intent.Pending || a.record.Plan == nil:
		a.tried = true
		return a.update(a.runner.Plan(ctx, a.record.ID))
	case state == intent.Failed || state == intent.Paused:
		return a.retry(ctx)
	case a.record.Plan.Hash != a.accepted || len(a.record.Plan.Blockers) > 0:
		return a.confirmPlan()
	case state == intent.Planned:
		return a.approve(ctx)
	default:
		return a.carryOut(ctx)
	}
}

func (a *attendant) update(record intent.Record, err error) error {
	if record.ID != "" {
		a.record = record
	}
	return err
}

func (a *attendant) confirmPlan() error {
	if err := errors.Join(planView{a.cluster, a.record}.print(a.out), blockedError(a.record.Plan)); err != nil {
		return err
	}
	question := "Carry out this plan?"
	if a.tried {
		const changed = "the plan is not the one that was approved, and nothing was sent"
		if a.yes || !a.prompt.terminal {
			return errors.New(changed + "; read the new one, and run again to approve it")
		}
		question = "Note: " + changed + ". Carry out the new one?"
	}
	return a.confirm(question)
}

func (a *attendant) retry(ctx context.Context) error {
	stopped := errors.New(oneLine(withDetail("the intent has "+string(a.record.State), a.record.Error)))
	if a.tried && (a.yes || !a.prompt.terminal) {
		return stopped
	}
	if !a.tried {
		if err := (planView{a.cluster, a.record}).print(a.out); err != nil {
			return err
		}
	}
	a.say("Note: %v", stopped)
	if err := a.confirm("Try again from where it stopped?"); err != nil {
		return fmt.Errorf("%w; %w", stopped, err)
	}
	return a.update(a.runner.Retry(ctx, a.record.ID))
}

func (a *attendant) confirm(question string) error {
	if !a.yes {
		if !a.prompt.terminal {
			return errors.New("there is no terminal to ask at: give --yes to go ahead")
		}
		a.cmd.PrintErrln(question)
		answer, _ := a.prompt.word("answer (yes or no)") // no answer is a no
		if !strings.EqualFold(answer, "yes") && !strings.EqualFold(answer, "y") {
			return errors.New("the answer was not yes, so the intent stays as it is")
		}
	}
	a.accepted, a.tried = a.record.Plan.Hash, true
	return nil
}

// approve approves as the signed-in person, or else waits for someone who may.
func (a *attendant) approve(ctx context.Context) error {
	err := a.update(a.runner.Approve(ctx, a.record.ID, a.accepted))
	refusal, refused := errors.AsType[*client.Error](err)
	if !refused {
		return err
	}
	if refusal.Status != http.StatusForbidden {
		// Someone else may have been quicker.
		if a.refresh(ctx) == nil && !a.awaitsApproval() {
			return nil
		}
		return err
	}
	a.say("%s Waiting for someone else to approve the plan.", refusal.Message)
	for a.awaitsApproval() {
		if err := a.wait(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func (a *attendant) awaitsApproval() bool {
	plan := a.record.Plan
	return a.record.State == intent.Planned && plan != nil && plan.Hash == a.accepted && len(plan.Blockers) == 0
}

func (a *attendant) carryOut(ctx context.Context) error {
	err := a.update(a.runner.RunPlan(ctx, a.record.ID, a.accepted))
	if errors.Is(err, runner.ErrBusy) {
		return a.wait(ctx, err)
	}
	if errors.Is(err, runner.ErrLeaseLost) {
		return fmt.Errorf("%w; run it again to continue", err)
	}
	return err
}

// wait pauses, and reads the intent anew. It tells each reason once, and bears with an outage.
func (a *attendant) wait(ctx context.Context, reason error) error {
	if reason != nil && reason.Error() != a.notice {
		a.notice = reason.Error()
		a.say("Waiting, since %v", reason)
	}
	if !client.Sleep(ctx, a.timing.Poll) {
		return ctx.Err()
	}
	return client.Retry{For: defaultRetry}.Do(ctx, func() error { return a.refresh(ctx) })
}

func (a *attendant) refresh(ctx context.Context) error {
	briefing, err := a.runner.Briefing(ctx, a.record.ID)
	return a.update(briefing.Intent, err)
}

func blockedError(plan *intent.Plan) error {
	if len(plan.Blockers) == 0 {
		return nil
	}
	return fmt.Errorf("the plan is blocked: %s", oneLine(plan.Blockers[0].Message))
}
