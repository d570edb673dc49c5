package console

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
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/jobs/cli/internal/runner"
)

// Attended are the flags for running one intent with a person present.
type Attended struct {
	Format      output.Format
	Yes, DryRun bool
}

// RunIntent plans an intent, shows the plan, asks, approves it as the signed-in user, and carries it out.
func (o *Options) RunIntent(cmd *cobra.Command, intentID string, flags Attended) error {
	ctx := cmd.Context()
	o.useDefaultTalosconfig()
	r, err := o.newRunner(cmd)
	if err != nil {
		return err
	}
	if len(o.clusters) > 0 {
		if err := r.Serve(ctx, o.clusters); err != nil {
			return err
		}
	}
	briefing, err := r.Briefing(ctx, intentID)
	if errors.Is(err, client.ErrNotFound) {
		return fmt.Errorf("intent %q does not exist, or its cluster is not shared with you", intentID)
	} else if err != nil {
		return err
	}

	a := &attendedRun{
		Attended: flags, cmd: cmd, runner: r, prompt: output.NewPrompter(cmd), out: output.Locked(cmd.OutOrStdout()),
		cluster: briefing.Cluster, record: briefing.Intent,
	}
	if a.Format != output.FormatTable {
		a.out = output.Locked(cmd.ErrOrStderr())
	}
	r.Report = func(_ string, step intent.Progress) { a.printf("%s", stepLine(a.record.Plan, step)) }
	r.Warn = func(err error) { a.printf("Warning: %v", err) }

	if a.DryRun {
		return a.dryRun(ctx)
	}
	stop := r.Announce(ctx, runner.ModeRun, &briefing.Intent)
	err = a.run(ctx)
	stop()
	if a.Format != output.FormatTable {
		err = errors.Join(err, a.Format.Print(cmd.OutOrStdout(), a.record, nil))
	}
	return err
}

// attendedRun is the state of one RunIntent.
type attendedRun struct {
	Attended
	cmd     *cobra.Command
	runner  *runner.Runner
	prompt  *output.Prompter
	out     io.Writer // for people; standard error if standard output is for a program
	cluster intent.Cluster
	record  intent.Record

	// accepted is the hash of the plan that the person said yes to.
	accepted string
	// tried means that --yes has been used once. It covers neither a second retry nor a plan that has changed.
	tried bool
	// lastWait is the last reason for waiting that was printed.
	lastWait string
}

func (a *attendedRun) printf(format string, args ...any) {
	_, _ = fmt.Fprintln(a.out, output.OneLine(fmt.Sprintf(format, args...)))
}

// dryRun shows the plan that a run would post.
func (a *attendedRun) dryRun(ctx context.Context) error {
	if !a.record.State.Open() {
		return fmt.Errorf("the intent is %s, so there is nothing to plan", a.record.State)
	}
	plan, err := a.runner.Draft(ctx, a.record.ID)
	if err != nil {
		return err
	}
	a.record.Plan = plan
	if err := a.Format.Print(a.cmd.OutOrStdout(), plan, planView{a.cluster, a.record}); err != nil {
		return err
	}
	return blockedError(plan)
}

// run returns nil only once the intent is done.
func (a *attendedRun) run(ctx context.Context) error {
	for a.record.Waiting {
		if err := a.wait(ctx, runner.WaitReason(a.record)); err != nil {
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
				a.printf("%s", strings.Join(append([]string{plan.Summary + "."}, plan.Warnings...), " "))
			}
			a.printf("The intent is done.")
			a.printReminders()
			return nil
		case intent.Cancelled:
			return errors.New(output.OneLine(output.WithDetail("the intent was cancelled", a.record.Error)))
		default:
			if err := a.next(ctx); err != nil {
				return err
			}
		}
	}
}

// printReminders repeats what is left to do after an upgrade, since the plan has long scrolled away.
func (a *attendedRun) printReminders() {
	if a.record.Plan == nil {
		return
	}
	for _, notice := range a.record.Plan.Notices {
		if notice.Code == intent.OtherTools {
			a.printf("%s", notice.Message)
		}
	}
}

func (a *attendedRun) next(ctx context.Context) error {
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
		return a.execute(ctx)
	}
}

func (a *attendedRun) update(record intent.Record, err error) error {
	if record.ID != "" {
		a.record = record
	}
	return err
}

func (a *attendedRun) confirmPlan() error {
	if err := errors.Join(planView{a.cluster, a.record}.Print(a.out), blockedError(a.record.Plan)); err != nil {
		return err
	}
	question := "Carry out this plan?"
	if a.tried {
		const changed = "the plan is not the one that was approved, and nothing was sent"
		if a.Yes || !a.prompt.Terminal {
			return errors.New(changed + "; read the new one, and run again to approve it")
		}
		question = "Note: " + changed + ". Carry out the new one?"
	}
	return a.confirm(question)
}

func (a *attendedRun) retry(ctx context.Context) error {
	stopped := errors.New(output.OneLine(output.WithDetail("the intent has "+string(a.record.State), a.record.Error)))
	if a.tried && (a.Yes || !a.prompt.Terminal) {
		return stopped
	}
	if !a.tried {
		if err := (planView{a.cluster, a.record}).Print(a.out); err != nil {
			return err
		}
	}
	a.printf("Note: %v", stopped)
	if err := a.confirm("Try again from where it stopped?"); err != nil {
		return fmt.Errorf("%w; %w", stopped, err)
	}
	return a.update(a.runner.Retry(ctx, a.record.ID))
}

func (a *attendedRun) confirm(question string) error {
	if !a.Yes {
		if yes, err := a.prompt.Confirm(question); err != nil {
			return err
		} else if !yes {
			return errors.New("the answer was not yes, so the intent stays as it is")
		}
	}
	a.accepted, a.tried = a.record.Plan.Hash, true
	return nil
}

// approve approves as the signed-in person, or else waits for someone who may.
func (a *attendedRun) approve(ctx context.Context) error {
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
	a.printf("%s Waiting for someone else to approve the plan.", refusal.Message)
	for a.awaitsApproval() {
		if err := a.wait(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func (a *attendedRun) awaitsApproval() bool {
	plan := a.record.Plan
	return a.record.State == intent.Planned && plan != nil && plan.Hash == a.accepted && len(plan.Blockers) == 0
}

func (a *attendedRun) execute(ctx context.Context) error {
	err := a.update(a.runner.RunPlan(ctx, a.record.ID, a.accepted))
	if errors.Is(err, runner.ErrBusy) {
		return a.wait(ctx, err)
	}
	if errors.Is(err, runner.ErrLeaseLost) {
		return fmt.Errorf("%w; run it again to continue", err)
	}
	return err
}

// wait sleeps for one poll and reloads the intent, retrying through an outage. It prints each new reason once.
func (a *attendedRun) wait(ctx context.Context, reason error) error {
	if reason != nil && reason.Error() != a.lastWait {
		a.lastWait = reason.Error()
		a.printf("Waiting, since %v", reason)
	}
	if !client.Sleep(ctx, a.runner.Timing.Poll) {
		return ctx.Err()
	}
	return client.Retry{For: client.DefaultRetry}.Do(ctx, func() error { return a.refresh(ctx) })
}

func (a *attendedRun) refresh(ctx context.Context) error {
	briefing, err := a.runner.Briefing(ctx, a.record.ID)
	return a.update(briefing.Intent, err)
}

func blockedError(plan *intent.Plan) error {
	if len(plan.Blockers) == 0 {
		return nil
	}
	return fmt.Errorf("the plan is blocked: %s", output.OneLine(plan.Blockers[0].Message))
}
