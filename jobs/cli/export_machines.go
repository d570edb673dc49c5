package cli

import (
	"fmt"
	"maps"
	"net/url"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
)

// addMachineFilterFlags adds the filters of `get machines`. Call it after addRemoteFlags.
func addMachineFilterFlags(cmd *cobra.Command) *filterFlags {
	return addFilterFlags(cmd, machineListing.filters)
}

// exportMachines writes the machines that pass the filters to cmd's output, as
// csv or json. An empty format means csv.
func exportMachines(cmd *cobra.Command, api *client.Client, filters *filterFlags, format string) error {
	switch format {
	case "":
		format = "csv"
	case "csv", "json":
	default:
		return usageError(cmd, fmt.Errorf("machines are exported as csv or json, not %q", format))
	}
	selected, err := filters.selection(cmd.Context(), newDirectory(api))
	if err != nil {
		return err
	}
	params := url.Values{"filter": {allOf(selected.conditions...)}, "site": selected.sites}
	maps.Copy(params, selected.params)
	return explainRefusedFilter(cmd, api.ExportMachines(cmd.Context(), cmd.OutOrStdout(), format, params))
}
