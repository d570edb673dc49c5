package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/jobs/cli/internal/fleet/fleetplan"
)

type exportOptions struct {
	remote   client.Config
	machines bool
	filters  *filterFlags
	format   string
}

func newExportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the fleet as a fleet file, or its machines as a spreadsheet",
		Example: `  talos-manager export > fleet.yaml
  talos-manager export --machines --cluster prod > machines.csv`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	addRemoteFlags(cmd, &o.remote)
	o.filters = addMachineFilterFlags(cmd)
	cmd.Flags().BoolVar(&o.machines, "machines", false, "print the machines that pass the filters, in place of the fleet file")
	cmd.Flags().StringVarP(&o.format, "output", "o", "", "with --machines: csv (the default) or json")
	completeFlag(cmd, "output", completeChoices([]string{"csv", "json"}))
	return cmd
}

func (o *exportOptions) run(cmd *cobra.Command) error {
	client, err := newRemoteClient(cmd, o.remote)
	if err != nil {
		return err
	}
	if o.machines {
		return exportMachines(cmd, client, o.filters, o.format)
	}
	if o.format != "" && o.format != string(formatYAML) {
		return usageError(cmd, fmt.Errorf("a fleet file is YAML; -o %s goes with --machines", o.format))
	}
	for _, name := range o.filters.names() {
		if cmd.Flags().Changed(name) {
			return usageError(cmd, fmt.Errorf("a fleet file has the whole fleet; --%s goes with --machines", name))
		}
	}

	fleet, err := fleetplan.Load(cmd.Context(), client)
	if err != nil {
		return err
	}
	file, notes := fleetplan.Export(fleet)
	for _, note := range notes {
		cmd.PrintErrln("Note:", printable(note))
	}
	return fleetfile.Write(cmd.OutOrStdout(), file)
}
