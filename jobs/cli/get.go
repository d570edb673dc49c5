package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
)

const expandField = "expand"

type getOptions struct {
	listing
	remote client.Config
	flags  *filterFlags
	format format
	sort   string
}

func newGetCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "get",
		Short: "List networks, machines, clusters or intents",
		Example: "  talos-manager get machines --lifecycle maintenance --label rack=a1\n" +
			"  talos-manager get intents --cluster production --state open -o json",
	}
	// So that a misspelt subcommand is named, and not the flags that follow it.
	group.FParseErrWhitelist.UnknownFlags = true
	for _, l := range []listing{networkListing, machineListing, clusterListing, intentListing} {
		group.AddCommand(newListCommand(l))
	}
	return group
}

func newListCommand(l listing) *cobra.Command {
	o := getOptions{listing: l}
	cmd := &cobra.Command{
		Use:     l.collection + " [" + strings.ToUpper(l.noun) + "...]",
		Aliases: []string{l.noun},
		Short:   "List " + l.collection,
		Long: "List the " + l.collection + " that you may see, or those given by " + l.namedBy + ".\n" +
			"All filters must match. One that is repeated takes any of its values, but --label, --search and --filter need each.",
		RunE: o.run,
	}
	addRemoteFlags(cmd, &o.remote)
	o.flags = addFilterFlags(cmd, l.filters)
	cmd.Flags().StringVar(&o.sort, "sort", "", "order by these `fields`, comma-separated; a - before one reverses it")
	addFormatFlag(cmd, &o.format)
	return cmd
}

func (o *getOptions) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	api, err := newRemoteClient(cmd, o.remote)
	if err != nil {
		return err
	}
	names := newDirectory(api)
	selected, err := o.flags.selection(ctx, names)
	if err != nil {
		return err
	}
	rows, err := o.read(ctx, api, selected, args)
	if err != nil {
		return explainRefusedFilter(cmd, err)
	}
	if err := o.order(ctx, api, rows, len(args) > 0); err != nil {
		return err
	}
	if err := o.present(ctx, names, rows); err != nil {
		return err
	}

	switch {
	case len(rows) > 0 || o.format != formatTable:
		return o.format.print(cmd.OutOrStdout(), map[string][]client.Row{o.collection: rows}, o.table(rows))
	case selected.narrows():
		cmd.PrintErrf("No %s matches.\n", o.noun)
	default:
		cmd.PrintErrf("There are no %s that you may see.\n", o.collection)
	}
	return nil
}

// read returns the records that are selected and, if there are arguments, that one of them names.
func (o *getOptions) read(ctx context.Context, api *client.Client, selected selection, args []string) ([]client.Row, error) {
	rows, seen := []client.Row{}, map[string]bool{}
	add := func(conditions ...string) (matched bool, err error) {
		for _, filter := range selected.filters(conditions...) {
			found, err := client.Select[client.Row](ctx, api, o.collection, client.Query{
				Filter: filter, Fields: o.fields(), Expand: o.expand, Params: selected.params,
			})
			if err != nil {
				return false, err
			}
			for _, row := range found {
				if id := row.Text(collections.FieldID); !seen[id] {
					seen[id], rows = true, append(rows, row)
				}
				matched = true
			}
		}
		return matched, nil
	}
	if len(args) == 0 {
		_, err := add()
		return rows, err
	}

	var unknown []error
	for _, name := range args {
		if name = strings.TrimSpace(name); name == "" {
			return nil, fmt.Errorf("an argument is empty: give each %s's %s", o.noun, o.namedBy)
		}
		matched, err := add(o.named(name))
		if err != nil {
			return nil, err
		}
		if !matched {
			unknown = append(unknown, o.notFound(name, selected.narrows()))
		}
	}
	return rows, errors.Join(unknown...)
}

func (o *getOptions) notFound(name string, filtered bool) error {
	if filtered {
		return fmt.Errorf("%s %q not found: it does not exist, is not shared with you, or does not match the filters", o.noun, name)
	}
	return fmt.Errorf("%s %q not found: it does not exist, or is not shared with you", o.noun, name)
}

// fields spares a table the bulk of a record, such as an intent's plan.
func (o *getOptions) fields() string {
	if o.format != formatTable {
		return ""
	}
	fields := []string{expandField, collections.FieldSearchRank}
	for _, column := range o.columns {
		fields = append(fields, column.fields...)
	}
	return fieldList(fields...)
}

// fieldList names the fields to read, with the id, which paging needs.
func fieldList(fields ...string) string {
	return collections.FieldID + "," + strings.Join(fields, ",")
}

// present adds the names of related records, and drops PocketBase's bookkeeping.
func (l listing) present(ctx context.Context, names *directory, rows []client.Row) error {
	for _, related := range l.relations {
		if err := names.addNames(ctx, rows, related); err != nil {
			return err
		}
	}
	for _, row := range rows {
		if l.expand != "" {
			expanded, _ := row[expandField].(map[string]any)
			machine, _ := expanded[l.expand].(map[string]any)
			row[nameField(l.expand)] = machineName(machine)
		}
		for _, field := range []string{expandField, collections.FieldSearchRank, "collectionId", "collectionName"} {
			delete(row, field)
		}
	}
	return nil
}

func machineName(machine client.Row) string {
	return cmp.Or(machine.Text(collections.FieldHostname), machine.Text(collections.FieldAddress))
}

func (o *getOptions) table(rows []client.Row) printer {
	if o.format != formatTable {
		return nil
	}
	return table{
		header: mapped(o.columns, func(c column) string { return c.header }),
		rows: mapped(rows, func(row client.Row) []string {
			return mapped(o.columns, func(c column) string { return c.cell(row) })
		}),
	}
}

// explainRefusedFilter gives a cause where PocketBase says only that something went wrong.
func explainRefusedFilter(cmd *cobra.Command, err error) error {
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case !refused || refusal.Status != http.StatusBadRequest:
		return err
	case cmd.Flags().Changed(rawFilter.flag):
		return fmt.Errorf("the server refuses --filter: it names a field that does not exist or is hidden, or is too long (%w)", err)
	default:
		return fmt.Errorf("the server refuses the filters, perhaps since they take in too many values (%w)", err)
	}
}
