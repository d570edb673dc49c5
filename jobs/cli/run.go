package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner"
	"talos-manager/talosx"
)

type runOptions struct {
	runnerOptions
	format              format
	yes, dryRun, follow bool
}

func newRunCommand(dial talosx.DialFunc) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run {INTENT | --follow --cluster CLUSTER...}",
		Short: "Plan an intent and carry it out",
		Long: `Plan an intent, show the plan, ask, approve it as you, and carry it out.
Run it again to continue after a crash, or to retry. It exits 0 only if the intent is done.

With --follow it plans the intents of the named clusters and carries out those
that people approve, until it is stopped.`,
		Args: o.checkArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.follow {
				return o.runFollow(cmd)
			}
			err := o.runOne(cmd, args[0])
			if err != nil && cmd.Context().Err() != nil {
				return errors.New("interrupted; run it again to continue")
			}
			return err
		},
	}
	o.addFlags(cmd, dial)
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "approve, or retry, without asking")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the plan, and post and change nothing")
	cmd.Flags().BoolVar(&o.follow, "follow", false, "serve the clusters of --cluster unattended")
	addFormatFlag(cmd, &o.format)
	return cmd
}

func (o *runOptions) checkArguments(cmd *cobra.Command, args []string) error {
	switch {
	case o.follow:
		return errors.Join(noArguments(cmd, args), refuseFlags(cmd, "does not go with --follow", "yes", "dry-run", "output"))
	case len(args) == 0 || args[0] == "":
		return usageError(cmd, errors.New("give an intent's id, or --follow"))
	default:
		return noArguments(cmd, args[1:])
	}
}

func (o *runOptions) runFollow(cmd *cobra.Command) error {
	r, _, err := o.newUnattendedRunner(cmd, runner.ModeFollow)
	if err == nil {
		err = r.Follow(cmd.Context())
	}
	if cmd.Context().Err() != nil {
		return nil
	}
	return err
}

func (o *runOptions) runOne(cmd *cobra.Command, intentID string) error {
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

	a := newAttendant(cmd, o, r, briefing)
	if o.dryRun {
		return a.rehearse(ctx)
	}
	stop := r.Announce(ctx, runner.ModeRun, &briefing.Intent)
	err = a.attend(ctx)
	stop()
	if o.format != formatTable {
		err = errors.Join(err, o.format.print(cmd.OutOrStdout(), a.record, nil))
	}
	return err
}
