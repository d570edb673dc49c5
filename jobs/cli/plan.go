package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/jobs/cli/internal/fleet/fleetplan"
	"talos-manager/jobs/cli/internal/output"
)

// ErrChanges is returned by `plan` when it has printed changes. It is not a failure: the program exits 2.
var ErrChanges = errors.New("the fleet differs from the file")

// fleetOptions are the flags of plan, which apply has too.
type fleetOptions struct {
	remote client.Config
	fleetplan.Options
	path   string
	format output.Format
}

func (o *fleetOptions) addFlags(cmd *cobra.Command) {
	o.remote.AddFlags(cmd)
	o.format.AddFlag(cmd)
	cmd.Flags().StringVarP(&o.path, "file", "f", "", "the fleet file, or - for standard input")
	cmd.Flags().BoolVar(&o.Prune, "prune", false, "remove what the file's lists leave out")
	cmd.Flags().BoolVar(&o.Reconfigure, "reconfigure", false, "request apply_config for patches that were saved and never applied")
}

func newPlanCommand() *cobra.Command {
	var o fleetOptions
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying a fleet file would change",
		Long:  "Show what applying a fleet file would change. The exit code is 0 for nothing, 2 for changes and 1 for errors.",
		Args:  cmdline.NoArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, api, err := o.open(cmd)
			if err != nil {
				return err
			}
			plan, err := o.decide(cmd, api, file, fleetplan.Decide)
			if err != nil {
				return err
			}
			if err := o.format.Print(cmd.OutOrStdout(), plan, changeList{plan}); err != nil || len(plan.Changes) == 0 {
				return err
			}
			return ErrChanges
		},
	}
	o.addFlags(cmd)
	return cmd
}

func (o *fleetOptions) open(cmd *cobra.Command) (file *fleetfile.File, api *client.Client, err error) {
	switch o.path {
	case "":
		return nil, nil, cmdline.UsageError(cmd, errors.New("give the fleet file in -f"))
	case "-":
		file, err = output.Interruptible(cmd.Context(), func() (*fleetfile.File, error) { return fleetfile.ReadFrom(os.Stdin, "stdin", ".") })
	default:
		file, err = fleetfile.Read(o.path)
	}
	if err != nil {
		return nil, nil, listProblems(cmd, err)
	}
	api, err = client.FromFlags(cmd, o.remote)
	return file, api, err
}

type decider func(*fleetplan.Fleet, *fleetfile.File, fleetplan.Options) (*fleetplan.Plan, error)

func (o *fleetOptions) decide(cmd *cobra.Command, api *client.Client, file *fleetfile.File, decide decider) (*fleetplan.Plan, error) {
	fleet, err := fleetplan.Load(cmd.Context(), api)
	if err != nil {
		return nil, err
	}
	plan, err := decide(fleet, file, o.Options)
	return plan, listProblems(cmd, err)
}

// listProblems gives each of several problems a line of its own, where editors look for file:line.
func listProblems(cmd *cobra.Command, err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || len(joined.Unwrap()) < 2 {
		return err
	}
	for _, problem := range joined.Unwrap() {
		cmd.PrintErrln(output.Printable(problem.Error()))
	}
	return fmt.Errorf("the fleet file has %s", output.Count(len(joined.Unwrap()), "error"))
}

// changeList is a plan as people read it.
type changeList struct{ *fleetplan.Plan }

var actionSigns = map[fleetplan.Action]string{fleetplan.Create: "+", fleetplan.Update: "~", fleetplan.Delete: "-", fleetplan.Request: ">"}

func (l changeList) Print(w io.Writer) error {
	var lines []string
	counts := map[fleetplan.Action]int{}
	for _, change := range l.Changes {
		counts[change.Action]++
		lines = append(lines, fmt.Sprintf("%s %s %s", actionSigns[change.Action], change.Kind, change.Name))
		for _, detail := range change.Details {
			lines = append(lines, "    "+detail)
		}
	}
	for _, note := range l.Notes {
		lines = append(lines, "Note: "+note)
	}
	if len(l.Changes) == 0 {
		lines = append(lines, "No changes.")
	} else {
		lines = append(lines, fmt.Sprintf("Plan: %d to create, %d to update, %d to delete, %s to request.",
			counts[fleetplan.Create], counts[fleetplan.Update], counts[fleetplan.Delete], output.Count(counts[fleetplan.Request], "intent")))
	}
	for i, line := range lines {
		lines[i] = output.Printable(line)
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}
