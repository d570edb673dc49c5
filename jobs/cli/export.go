package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/jobs/cli/internal/fleet/fleetplan"
	"talos-manager/jobs/cli/internal/listing"
	"talos-manager/jobs/cli/internal/output"
)

type exportOptions struct {
	remote   client.Config
	machines bool
	filters  *listing.Filters
	format   string
}

func newExportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the fleet as a fleet file, or its machines as a spreadsheet",
		Example: `  talos-manager export > fleet.yaml
  talos-manager export --machines --cluster prod > machines.csv`,
		Args: cmdline.NoArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.remote.AddFlags(cmd)
	o.filters = listing.Machines.AddFilters(cmd)
	cmd.Flags().BoolVar(&o.machines, "machines", false, "print the machines that pass the filters, in place of the fleet file")
	cmd.Flags().StringVarP(&o.format, "output", "o", "", "with --machines: csv (the default) or json")
	listing.CompleteChoices(cmd, "output", "csv", "json")
	return cmd
}

func (o *exportOptions) run(cmd *cobra.Command) error {
	api, err := client.FromFlags(cmd, o.remote)
	if err != nil {
		return err
	}
	if o.machines {
		format := cmp.Or(o.format, "csv")
		if format != "csv" && format != "json" {
			return cmdline.UsageError(cmd, fmt.Errorf("machines are exported as csv or json, not %q", format))
		}
		return o.filters.ExportMachines(cmd, api, format)
	}
	if o.format != "" && o.format != string(output.FormatYAML) {
		return cmdline.UsageError(cmd, fmt.Errorf("a fleet file is YAML; -o %s goes with --machines", o.format))
	}
	for _, name := range o.filters.Names() {
		if cmd.Flags().Changed(name) {
			return cmdline.UsageError(cmd, fmt.Errorf("a fleet file has the whole fleet; --%s goes with --machines", name))
		}
	}

	fleet, err := fleetplan.Load(cmd.Context(), api)
	if err != nil {
		return err
	}
	file, notes := fleetplan.Export(fleet)
	for _, note := range notes {
		cmd.PrintErrln("Note:", output.Printable(note))
	}
	return fleetfile.Write(cmd.OutOrStdout(), file)
}
