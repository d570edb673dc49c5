package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/jobs/cli/internal/fleet/fleetplan"
)

// ErrChanges is how `plan` ends when it has printed changes. It is no failure: the program exits 2.
var ErrChanges = errors.New("the fleet differs from the file")

// fleetOptions are those of both plan and apply.
type fleetOptions struct {
	remote client.Config
	fleetplan.Options
	path   string
	format format
}

func (o *fleetOptions) addFlags(cmd *cobra.Command) {
	addRemoteFlags(cmd, &o.remote)
	addFormatFlag(cmd, &o.format)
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
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, client, err := o.open(cmd)
			if err != nil {
				return err
			}
			plan, err := o.decide(cmd, client, file, fleetplan.Decide)
			if err != nil {
				return err
			}
			if err := o.format.print(cmd.OutOrStdout(), plan, changeList{plan}); err != nil || len(plan.Changes) == 0 {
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
		return nil, nil, usageError(cmd, errors.New("give the fleet file in -f"))
	case "-":
		file, err = readUntilInterrupted(cmd.Context())
	default:
		file, err = fleetfile.Read(o.path)
	}
	if err != nil {
		return nil, nil, listProblems(cmd, err)
	}
	api, err = newRemoteClient(cmd, o.remote)
	return file, api, err
}

func readUntilInterrupted(ctx context.Context) (*fleetfile.File, error) {
	var file *fleetfile.File
	done := make(chan error, 1)
	go func() {
		var err error
		file, err = fleetfile.ReadFrom(os.Stdin, "stdin", ".")
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, errors.New("interrupted")
	case err := <-done:
		return file, err
	}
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
		cmd.PrintErrln(printable(problem.Error()))
	}
	return fmt.Errorf("the fleet file has %s", count(len(joined.Unwrap()), "error"))
}

// changeList is a plan as people read it.
type changeList struct{ *fleetplan.Plan }

var actionSigns = map[fleetplan.Action]string{fleetplan.Create: "+", fleetplan.Update: "~", fleetplan.Delete: "-", fleetplan.Request: ">"}

func (l changeList) print(w io.Writer) error {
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
			counts[fleetplan.Create], counts[fleetplan.Update], counts[fleetplan.Delete], count(counts[fleetplan.Request], "intent")))
	}
	_, err := fmt.Fprintln(w, strings.Join(mapped(lines, printable), "\n"))
	return err
}
