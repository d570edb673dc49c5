package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/jobs/cli/internal/fleet/fleetplan"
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
		Args:  noArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "write without asking")
	cmd.Flags().BoolVar(&o.scan, "scan", false, "first write the teams and networks, and scan the networks for the file's machines")
	return cmd
}

func (o *applyOptions) run(cmd *cobra.Command) error {
	file, client, err := o.open(cmd)
	if err != nil {
		return err
	}
	prompt := newPrompter(cmd)

	var earlier []*fleetplan.Change
	if o.scan {
		if earlier, err = o.scanFirst(cmd, prompt, client, file); err != nil {
			return err
		}
	}
	plan, err := o.decide(cmd, client, file, fleetplan.Decide)
	if err != nil {
		return err
	}
	if err := o.write(cmd, prompt, client, plan); err != nil {
		return err
	}
	plan.Changes = slices.Insert(plan.Changes, 0, earlier...)
	return o.format.print(cmd.OutOrStdout(), plan, applied{plan})
}

func (o *applyOptions) scanFirst(cmd *cobra.Command, prompt *prompter, api *client.Client, file *fleetfile.File) ([]*fleetplan.Change, error) {
	plan, err := o.decide(cmd, api, file, fleetplan.DecideNetworks)
	if err != nil {
		return nil, err
	}
	if len(plan.Changes) > 0 {
		if err := o.write(cmd, prompt, api, plan); err != nil {
			return nil, err
		}
	}
	return plan.Changes, fleetplan.Scan(cmd.Context(), api, file, func(network string) { cmd.PrintErrf("Scanning %s\n", printable(network)) })
}

// write shows a plan, asks, and applies it.
func (o *applyOptions) write(cmd *cobra.Command, prompt *prompter, api *client.Client, plan *fleetplan.Plan) error {
	out := cmd.OutOrStdout()
	if o.format != formatTable {
		out = cmd.ErrOrStderr()
	}
	if err := (changeList{plan}).print(out); err != nil || len(plan.Changes) == 0 {
		return err
	}

	if !o.yes {
		if !prompt.terminal || o.path == "-" {
			return errors.New("there is no terminal to ask at: give --yes to go ahead")
		}
		cmd.PrintErrln("Write these changes?")
		answer, _ := prompt.word("answer (yes or no)") // no answer is a no
		if !strings.EqualFold(answer, "yes") && !strings.EqualFold(answer, "y") {
			return errors.New("the answer was not yes, so these changes were not written")
		}
	}

	return plan.Apply(cmd.Context(), api, func(change *fleetplan.Change) {
		if change.Action == fleetplan.Request {
			fmt.Fprintf(out, "Requested %s: %s %s\n", change.ID, change.Kind, printable(change.Name))
		}
	})
}

// applied sums up a plan that was written.
type applied struct{ *fleetplan.Plan }

func (a applied) print(w io.Writer) error {
	if len(a.Changes) == 0 {
		return nil
	}
	text := "Applied " + count(len(a.Changes), "change") + "."
	if slices.ContainsFunc(a.Changes, func(change *fleetplan.Change) bool { return change.Action == fleetplan.Request }) {
		text += ` Each intent needs a runner and an approval: "talos-manager run ID" gives both.`
	}
	_, err := fmt.Fprintln(w, text)
	return err
}
