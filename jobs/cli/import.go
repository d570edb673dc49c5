package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/listing"
	"talos-manager/jobs/cli/internal/output"
)

// maxSheetSize is the server's limit. Checking it here avoids a useless upload.
const maxSheetSize = 20 << 20

type importOptions struct {
	remote        client.Config
	site, network string
	dryRun        bool
	format        output.Format
}

// importReport is the part of the server's report that the table shows.
type importReport struct {
	Columns []struct {
		Header, Field, Label string
	}
	Counts struct{ Created, Updated, Unchanged int }
	Rows   []struct {
		Row                                int
		Action, Address, Hostname, Network string
		Changes                            []string
	}
	Errors []struct {
		Row     int
		Message string
	}
	ErrorCount int `json:"error_count"`
}

func newImportCommand() *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import {FILE | -}",
		Short: "Import machines from a spreadsheet",
		Long: `Import machines from a CSV or TSV file, or from an export. A row becomes a hand-added machine in
the network that holds its address, or adds its notes and labels to a known one.
If any row is bad, nothing is written. Importing a file again changes nothing.`,
		Example: "  talos-manager import machines.csv --dry-run",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" {
				return cmdline.UsageError(cmd, errors.New("give a file, or - for standard input"))
			}
			return cmdline.NoArguments(cmd, args[1:])
		},
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	o.remote.AddFlags(cmd)
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show what would change, and write nothing")
	cmd.Flags().StringVar(&o.site, "site", "", "where networks overlap, use those of this site")
	cmd.Flags().StringVar(&o.network, "network", "", "put new machines only in this network, by name or id")
	o.format.AddFlag(cmd)
	return cmd
}

func (o *importOptions) run(cmd *cobra.Command, path string) error {
	ctx := cmd.Context()
	api, err := client.FromFlags(cmd, o.remote)
	if err != nil {
		return err
	}
	sheet, err := readSheet(cmd, path)
	if err != nil {
		return err
	}
	request := client.ImportOptions{DryRun: o.dryRun, Site: strings.TrimSpace(o.site)}
	if cmd.Flags().Changed("network") {
		if request.Network, err = listing.FindNetwork(ctx, api, o.network); err != nil {
			return fmt.Errorf("--network: %w", err)
		}
	}

	var document json.RawMessage
	if err := api.ImportMachines(ctx, sheet, request, &document); err != nil {
		// The message has one sentence on each line, and quotes the cells of the file.
		return errors.New(output.Printable(strings.ReplaceAll(err.Error(), "\n", " ")))
	}
	var report importReport
	if err := json.Unmarshal(document, &report); err != nil {
		return fmt.Errorf("the server's report is not understood: %w", err)
	}
	if err := o.format.Print(cmd.OutOrStdout(), document, report); err != nil {
		return err
	}
	return o.summarize(cmd, report)
}

func readSheet(cmd *cobra.Command, path string) ([]byte, error) {
	name, source := "standard input", cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path) //nolint:gosec // the user names the file
		if err != nil {
			return nil, err
		}
		defer file.Close()
		name, source = path, file
	}
	sheet, err := io.ReadAll(io.LimitReader(source, maxSheetSize+1))
	if len(sheet) > maxSheetSize {
		return nil, fmt.Errorf("%s is larger than %d MiB: split it", name, maxSheetSize>>20)
	}
	return sheet, err
}

// summarize prints the totals on stderr, and fails a dry run as the import itself would fail.
func (o *importOptions) summarize(cmd *cobra.Command, report importReport) error {
	if len(report.Errors) > 0 {
		first := report.Errors[0]
		return fmt.Errorf("nothing would be imported, since the file has %s, starting with row %d: %s",
			output.Count(report.ErrorCount, "error"), first.Row, output.OneLine(first.Message))
	}
	counts := report.Counts
	if hidden := counts.Created + counts.Updated - len(report.Rows); hidden > 0 {
		cmd.PrintErrf("Not listed: %s.\n", output.Count(hidden, "more change"))
	}
	summary := "Created %s, updated %d and left %d unchanged.\n"
	if o.dryRun {
		summary = "Would create %s, update %d and leave %d unchanged. Nothing was written.\n"
	}
	cmd.PrintErrf(summary, output.Count(counts.Created, "machine"), counts.Updated, counts.Unchanged)
	return nil
}

// print shows how the columns were read, and then the errors, or else the changes.
func (r importReport) Print(w io.Writer) error {
	var columns []string
	for _, column := range r.Columns {
		meaning := "ignored"
		if column.Field != "" {
			meaning = column.Field
		} else if column.Label != "" {
			meaning = "label " + column.Label
		}
		columns = append(columns, fmt.Sprintf("%s (%s)", column.Header, meaning))
	}
	if _, err := fmt.Fprintln(w, "Columns:", output.OneLine(strings.Join(columns, ", "))); err != nil {
		return err
	}

	if len(r.Errors) > 0 {
		failures := output.Table{Header: []string{"ROW", "ERROR"}}
		for _, failure := range r.Errors {
			failures.Add(strconv.Itoa(failure.Row), failure.Message)
		}
		return failures.Print(w)
	}
	changes := output.Table{Header: []string{"ROW", "ACTION", "ADDRESS", "HOSTNAME", "NETWORK", "CHANGES"}}
	for _, row := range r.Rows {
		changes.Add(
			strconv.Itoa(row.Row), row.Action, row.Address, row.Hostname, row.Network, strings.Join(row.Changes, "; "),
		)
	}
	return changes.Print(w)
}
