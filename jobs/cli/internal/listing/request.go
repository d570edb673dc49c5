// Package listing selects and shows records for `get` and `export --machines`, and completes
// their names in the shell. It runs in the command's process, and reads through the REST API.
package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/output"
)

const expandField = "expand"

// Request is a Listing with the flags of one `get` command.
type Request struct {
	Listing
	flags  *Filters
	format output.Format
	sort   string
}

// NewRequest adds the listing's filters, --sort and -o to cmd.
func (l Listing) NewRequest(cmd *cobra.Command) *Request {
	r := &Request{Listing: l, flags: l.AddFilters(cmd)}
	cmd.Flags().StringVar(&r.sort, "sort", "", "order by these `fields`, comma-separated; a - before one reverses it")
	r.format.AddFlag(cmd)
	return r
}

// Print writes the records that match the filters and, if there are args, that one of them names.
func (r *Request) Print(cmd *cobra.Command, api *client.Client, args []string) error {
	ctx := cmd.Context()
	names := newNameIndex(api)
	selected, err := r.flags.selection(ctx, names)
	if err != nil {
		return err
	}
	rows, err := r.read(ctx, api, selected, args)
	if err != nil {
		return explainFilterError(cmd, err)
	}
	if err := r.order(ctx, api, rows, len(args) > 0); err != nil {
		return err
	}
	if err := r.addNames(ctx, names, rows); err != nil {
		return err
	}

	switch {
	case len(rows) > 0 || r.format != output.FormatTable:
		return r.format.Print(cmd.OutOrStdout(), map[string][]client.Row{r.Collection: rows}, r.table(rows))
	case selected.isFiltered():
		cmd.PrintErrf("No %s matches.\n", r.Noun)
	default:
		cmd.PrintErrf("There are no %s that you may see.\n", r.Collection)
	}
	return nil
}

// read returns the records that are selected and, if there are arguments, that one of them names.
func (r *Request) read(ctx context.Context, api *client.Client, selected selection, args []string) ([]client.Row, error) {
	rows, seen := []client.Row{}, map[string]bool{}
	add := func(conditions ...string) (matched bool, err error) {
		for _, filter := range selected.filters(conditions...) {
			found, err := client.Select[client.Row](ctx, api, r.Collection, client.Query{
				Filter: filter, Fields: r.fields(), Expand: r.expand, Params: selected.params,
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
			return nil, fmt.Errorf("an argument is empty: give each %s's %s", r.Noun, r.NamedBy)
		}
		matched, err := add(r.named(name))
		if err != nil {
			return nil, err
		}
		if !matched {
			unknown = append(unknown, r.notFound(name, selected.isFiltered()))
		}
	}
	return rows, errors.Join(unknown...)
}

// order sorts as --sort says. Without it, named records keep the order of the arguments.
// Other listings have their default order, with a search's exact matches first.
func (r *Request) order(ctx context.Context, api *client.Client, rows []client.Row, named bool) error {
	if !named {
		slices.SortStableFunc(rows, func(a, b client.Row) int { return cmp.Or(compareRanks(a, b), r.compare(a, b)) })
	}
	if r.sort == "" {
		return nil
	}
	positions, err := api.Order(ctx, r.Collection, r.sort)
	if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Status == http.StatusBadRequest {
		return fmt.Errorf("--sort: %q names a field that %s do not have (%w)", r.sort, r.Collection, err)
	}
	slices.SortStableFunc(rows, func(a, b client.Row) int {
		return positions[a.Text(collections.FieldID)] - positions[b.Text(collections.FieldID)]
	})
	return err
}

// compareRanks relies on a rank being one digit.
func compareRanks(a, b client.Row) int {
	return cmp.Compare(fmt.Sprint(a[collections.FieldSearchRank]), fmt.Sprint(b[collections.FieldSearchRank]))
}

func (r *Request) notFound(name string, filtered bool) error {
	if filtered {
		return fmt.Errorf("%s %q not found: it does not exist, is not shared with you, or does not match the filters", r.Noun, name)
	}
	return fmt.Errorf("%s %q not found: it does not exist, or is not shared with you", r.Noun, name)
}

// fields lists the fields to read: for a table only those that it shows, and otherwise all.
func (r *Request) fields() string {
	if r.format != output.FormatTable {
		return ""
	}
	fields := []string{expandField, collections.FieldSearchRank}
	for _, column := range r.columns {
		fields = append(fields, column.fields...)
	}
	return fieldList(fields...)
}

// fieldList names the fields to read, with the id, which paging needs.
func fieldList(fields ...string) string {
	return collections.FieldID + "," + strings.Join(fields, ",")
}

// addNames adds the names of related records to rows, and removes PocketBase's internal fields.
func (l Listing) addNames(ctx context.Context, names *nameIndex, rows []client.Row) error {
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

func (r *Request) table(rows []client.Row) output.Printer {
	if r.format != output.FormatTable {
		return nil
	}
	return output.Table{
		Header: mapped(r.columns, func(c column) string { return c.header }),
		Rows: mapped(rows, func(row client.Row) []string {
			return mapped(r.columns, func(c column) string { return c.cell(row) })
		}),
	}
}

// explainFilterError gives a cause where PocketBase says only that something went wrong.
func explainFilterError(cmd *cobra.Command, err error) error {
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case !refused || refusal.Status != http.StatusBadRequest:
		return err
	case cmd.Flags().Changed(rawFilter.flag):
		return fmt.Errorf("the server refuses --filter: it names a field that does not exist or is hidden, or is too long (%w)", err)
	default:
		return fmt.Errorf("the server refuses the filters, perhaps because they have too many values (%w)", err)
	}
}
