package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/jobs/cli/internal/fleet/fleetplan"
	"talos-manager/jobs/cli/internal/output"
)

type applyOptions struct {
	fleetOptions
	yes, scan bool
}

func newApplyCommand() *cobra.Command {
	var o applyOptions
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Write a fleet file's records, and request its intents",
		Long:  "Write a fleet file's records, and request its intents in a safe order. No node changes until an intent is approved and a runner carries it out.",
		Args:  cmdline.NoArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "write without asking")
	cmd.Flags().BoolVar(&o.scan, "scan", false, "first write the teams and networks, and scan the networks for the file's machines")
	return cmd
}

func (o *applyOptions) run(cmd *cobra.Command) error {
	file, api, err := o.open(cmd)
	if err != nil {
		return err
	}
	prompt := output.NewPrompter(cmd)

	var earlier []*fleetplan.Change
	if o.scan {
		if earlier, err = o.scanFirst(cmd, prompt, api, file); err != nil {
			return err
		}
	}
	plan, err := o.decide(cmd, api, file, fleetplan.Decide)
	if err != nil {
		return err
	}
	if err := o.write(cmd, prompt, api, plan); err != nil {
		return err
	}
	plan.Changes = slices.Insert(plan.Changes, 0, earlier...)
	return o.format.Print(cmd.OutOrStdout(), plan, applied{plan})
}

func (o *applyOptions) scanFirst(cmd *cobra.Command, prompt *output.Prompter, api *client.Client, file *fleetfile.File) ([]*fleetplan.Change, error) {
	plan, err := o.decide(cmd, api, file, fleetplan.DecideNetworks)
	if err != nil {
		return nil, err
	}
	if len(plan.Changes) > 0 {
		if err := o.write(cmd, prompt, api, plan); err != nil {
			return nil, err
		}
	}
	return plan.Changes, fleetplan.Scan(cmd.Context(), api, file, func(network string) { cmd.PrintErrf("Scanning %s\n", output.Printable(network)) })
}

// write shows a plan, asks, and applies it.
func (o *applyOptions) write(cmd *cobra.Command, prompt *output.Prompter, api *client.Client, plan *fleetplan.Plan) error {
	out := cmd.OutOrStdout()
	if o.format != output.FormatTable {
		out = cmd.ErrOrStderr()
	}
	if err := (changeList{plan}).Print(out); err != nil || len(plan.Changes) == 0 {
		return err
	}

	if !o.yes {
		if o.path == "-" {
			return output.ErrNoTerminal
		}
		if yes, err := prompt.Confirm("Write these changes?"); err != nil {
			return err
		} else if !yes {
			return errors.New("the answer was not yes, so these changes were not written")
		}
	}

	return plan.Apply(cmd.Context(), api, func(change *fleetplan.Change) {
		if change.Action == fleetplan.Request {
			fmt.Fprintf(out, "Requested %s: %s %s\n", change.ID, change.Kind, output.Printable(change.Name))
		}
	})
}

// applied summarizes a plan that was written.
type applied struct{ *fleetplan.Plan }

func (a applied) Print(w io.Writer) error {
	if len(a.Changes) == 0 {
		return nil
	}
	text := "Applied " + output.Count(len(a.Changes), "change") + "."
	if slices.ContainsFunc(a.Changes, func(change *fleetplan.Change) bool { return change.Action == fleetplan.Request }) {
		text += ` Each intent needs a runner and an approval: "talos-manager run ID" gives both.`
	}
	_, err := fmt.Fprintln(w, text)
	return err
}
