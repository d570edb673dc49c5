package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/runner"
	"talos-manager/jobs/cli/internal/runner/console"
	"talos-manager/talosx"
)

type runOptions struct {
	console.Options
	attended console.Attended
	follow   bool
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
			err := o.RunIntent(cmd, args[0], o.attended)
			if err != nil && cmd.Context().Err() != nil {
				return errors.New("interrupted; run it again to continue")
			}
			return err
		},
	}
	o.AddFlags(cmd, dial)
	cmd.Flags().BoolVarP(&o.attended.Yes, "yes", "y", false, "approve, or retry, without asking")
	cmd.Flags().BoolVar(&o.attended.DryRun, "dry-run", false, "show the plan, and post and change nothing")
	cmd.Flags().BoolVar(&o.follow, "follow", false, "serve the clusters of --cluster unattended")
	o.attended.Format.AddFlag(cmd)
	return cmd
}

func (o *runOptions) checkArguments(cmd *cobra.Command, args []string) error {
	switch {
	case o.follow:
		return errors.Join(cmdline.NoArguments(cmd, args), cmdline.RefuseFlags(cmd, "does not go with --follow", "yes", "dry-run", "output"))
	case len(args) == 0 || args[0] == "":
		return cmdline.UsageError(cmd, errors.New("give an intent's id, or --follow"))
	default:
		return cmdline.NoArguments(cmd, args[1:])
	}
}

func (o *runOptions) runFollow(cmd *cobra.Command) error {
	r, _, err := o.NewUnattendedRunner(cmd, runner.ModeFollow)
	if err == nil {
		err = r.Follow(cmd.Context())
	}
	if cmd.Context().Err() != nil {
		return nil
	}
	return err
}
