package listing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
)

// recordFilter is a flag that narrows a listing. The server does the filtering.
type recordFilter struct {
	flag, usage string
	// choices, if any, are the only values. They may be separated by commas.
	choices []string
	// matchAll means that a record must match every given value, rather than any.
	matchAll  bool
	condition conditionFunc
	// through, if set, makes this a site filter that looks at the site of these related records.
	through []relation
	// param sends the values as the list route's parameter of the flag's name, and not as conditions.
	param bool
}

// conditionFunc turns one value of a flag into a condition that is safe to join with && or ||.
type conditionFunc func(ctx context.Context, names *nameIndex, value string) (string, error)

// Filters are the filter flags of one command, with their values.
type Filters struct {
	filters []recordFilter
	values  [][]string
}

// AddFilters adds a flag to cmd for each of the listing's filters.
func (l Listing) AddFilters(cmd *cobra.Command) *Filters {
	f := &Filters{filters: append(slices.Clone(l.filters), rawFilter)}
	f.values = make([][]string, len(f.filters))
	for i, filter := range f.filters {
		usage := filter.usage
		if filter.choices != nil {
			usage += ": " + strings.Join(filter.choices, ", ")
		}
		cmd.Flags().StringArrayVar(&f.values[i], filter.flag, nil, usage)
		if filter.choices != nil {
			CompleteChoices(cmd, filter.flag, filter.choices...)
		}
	}
	return f
}

// Names lists the flags.
func (f *Filters) Names() []string {
	return mapped(f.filters, func(filter recordFilter) string { return filter.flag })
}

// ExportMachines writes the machines that pass the filters to cmd's output, as csv or json.
func (f *Filters) ExportMachines(cmd *cobra.Command, api *client.Client, format string) error {
	selected, err := f.selection(cmd.Context(), newNameIndex(api))
	if err != nil {
		return err
	}
	params := url.Values{"filter": {allOf(selected.conditions...)}, "site": selected.sites}
	maps.Copy(params, selected.params)
	return explainFilterError(cmd, api.ExportMachines(cmd.Context(), cmd.OutOrStdout(), format, params))
}

// selection is what the filters ask for.
type selection struct {
	// conditions must all hold. The sites are kept apart, since they may need several queries.
	conditions []string
	sites      []string
	through    []relation
	params     url.Values
}

func (f *Filters) selection(ctx context.Context, names *nameIndex) (selection, error) {
	s := selection{params: url.Values{}}
	for i, filter := range f.filters {
		conditions, err := filter.conditions(ctx, names, f.values[i])
		switch {
		case err != nil:
			return s, fmt.Errorf("--%s: %w", filter.flag, err)
		case len(conditions) == 0:
		case filter.param:
			s.params[filter.flag] = conditions
		case filter.through != nil:
			s.sites, s.through = mapped(f.values[i], strings.TrimSpace), filter.through
		case filter.matchAll:
			s.conditions = append(s.conditions, conditions...)
		default:
			s.conditions = append(s.conditions, client.AnyOf(conditions...))
		}
	}
	return s, nil
}

func (s selection) isFiltered() bool { return len(s.conditions)+len(s.sites)+len(s.params) > 0 }

// filters returns the queries whose union is the selection. Each relation to a site gets its own:
// a single query through both would drop a machine whose network or cluster the user cannot see.
func (s selection) filters(more ...string) []string {
	conditions := slices.Concat(more, s.conditions)
	if len(s.sites) == 0 {
		return []string{allOf(conditions...)}
	}
	return mapped(s.through, func(related relation) string {
		atSite := mapped(s.sites, func(site string) string { return client.Equals(related.field+"."+collections.FieldSite, site) })
		return allOf(append([]string{client.AnyOf(atSite...)}, conditions...)...)
	})
}

func (f recordFilter) conditions(ctx context.Context, names *nameIndex, values []string) ([]string, error) {
	if f.choices != nil && len(values) > 0 {
		values = strings.Split(choiceAliases.Replace(strings.ToLower(strings.Join(values, ","))), ",")
	}
	var conditions []string
	for _, value := range values {
		value = strings.TrimSpace(value)
		switch {
		case value == "":
			// An unset shell variable must not widen the selection.
			return nil, errors.New("the value is empty")
		case f.choices != nil && !slices.Contains(f.choices, value):
			return nil, fmt.Errorf("%q is not one of %s", value, strings.Join(f.choices, ", "))
		}
		condition, err := f.condition(ctx, names, value)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}

var choiceAliases = strings.NewReplacer("control-plane", collections.ControlPlane, "-", "_")

func allOf(conditions ...string) string { return strings.Join(conditions, " && ") }

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
