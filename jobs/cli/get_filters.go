package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ganigeorgiev/fexpr"
	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
)

// recordFilter is a flag that narrows a listing. The server does the filtering.
type recordFilter struct {
	flag, usage string
	// choices, if any, are the only values. They may be separated by commas.
	choices []string
	// each makes a record meet every value that is given, rather than one of them.
	each      bool
	condition conditionFunc
	// through makes the values sites, at one of which a record must be by one of these relations.
	through []relation
	// param sends the values as the list route's parameter of the flag's name, and not as conditions.
	param bool
}

// conditionFunc turns one value of a flag into a condition that is safe to join with && or ||.
type conditionFunc func(ctx context.Context, names *directory, value string) (string, error)

// filterFlags are the filters of one command.
type filterFlags struct {
	filters []recordFilter
	values  [][]string
}

func addFilterFlags(cmd *cobra.Command, filters []recordFilter) *filterFlags {
	f := &filterFlags{filters: append(slices.Clone(filters), rawFilter)}
	f.values = make([][]string, len(f.filters))
	for i, filter := range f.filters {
		usage := filter.usage
		if filter.choices != nil {
			usage += ": " + strings.Join(filter.choices, ", ")
		}
		cmd.Flags().StringArrayVar(&f.values[i], filter.flag, nil, usage)
		if filter.choices != nil {
			completeFlag(cmd, filter.flag, completeChoices(filter.choices))
		}
	}
	return f
}

// names are those of the flags.
func (f *filterFlags) names() []string {
	return mapped(f.filters, func(filter recordFilter) string { return filter.flag })
}

// selection is what the filters ask for.
type selection struct {
	// conditions are what a record must all meet, apart from being at one of the sites.
	conditions []string
	sites      []string
	through    []relation
	params     url.Values
}

func (f *filterFlags) selection(ctx context.Context, names *directory) (selection, error) {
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
		case filter.each:
			s.conditions = append(s.conditions, conditions...)
		default:
			s.conditions = append(s.conditions, client.AnyOf(conditions...))
		}
	}
	return s, nil
}

func (s selection) narrows() bool { return len(s.conditions)+len(s.sites)+len(s.params) > 0 }

// filters together match the selection. Each relation has its own, since a
// filter through two drops the records of which the caller sees only one.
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

func (f recordFilter) conditions(ctx context.Context, names *directory, values []string) ([]string, error) {
	if f.choices != nil && len(values) > 0 {
		values = strings.Split(choiceSpelling.Replace(strings.ToLower(strings.Join(values, ","))), ",")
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

var choiceSpelling = strings.NewReplacer("control-plane", collections.ControlPlane, "-", "_")

func allOf(conditions ...string) string { return strings.Join(conditions, " && ") }

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func equalTo(field string) conditionFunc {
	return func(_ context.Context, _ *directory, value string) (string, error) {
		return client.Equals(field, value), nil
	}
}

// choiceFilter is for a field with a fixed set of values, and is named after it.
func choiceFilter[T ~string](field string, choices ...T) recordFilter {
	return recordFilter{
		flag: field, usage: "only those with this `" + field + "`", condition: equalTo(field),
		choices: mapped(choices, func(choice T) string { return string(choice) }),
	}
}

// relationFilter is for a field that holds a network or a cluster, and is named after it.
func relationFilter(related relation) recordFilter {
	return recordFilter{
		flag: related.field, usage: "only those of this `" + related.field + "`, by name or id",
		condition: func(ctx context.Context, names *directory, value string) (string, error) {
			id, err := names.find(ctx, related, value)
			return client.Equals(related.field, id), err
		},
	}
}

// siteFilter is for records with a site of their own or, given relations, whose network or cluster has one.
func siteFilter(through ...relation) recordFilter {
	return recordFilter{
		flag: collections.FieldSite, usage: "only those at this `site`", condition: equalTo(collections.FieldSite), through: through,
	}
}

var minorOrRelease = regexp.MustCompile(`^v?(\d+\.\d+(?:\.\d+(?:-[\w.]+)?)?)$`)

// versionFilter takes a release, or a minor for all its releases.
func versionFilter(flag, field, product string) recordFilter {
	return recordFilter{
		flag: flag, usage: "only those with this " + product + " `version`: a release, or a minor for all its releases",
		condition: func(_ context.Context, _ *directory, value string) (string, error) {
			match := minorOrRelease.FindStringSubmatch(strings.ToLower(value))
			switch {
			case match == nil:
				return "", fmt.Errorf("%q is not a version such as v1.13.9 or 1.13", value)
			case strings.Count(match[1], ".") == 1:
				return client.StartsWith(field, "v"+match[1]+"."), nil
			default:
				return client.Equals(field, "v"+match[1]), nil
			}
		},
	}
}

func searchFilter(within string, fields ...string) recordFilter {
	return recordFilter{
		flag: "search", usage: "only those with this `text` in their " + within, each: true,
		condition: func(_ context.Context, _ *directory, text string) (string, error) {
			return client.AnyOf(mapped(fields, func(field string) string { return client.Contains(field, text) })...), nil
		},
	}
}

// paramFilter leaves it to the server to say what a value matches.
func paramFilter(flag, usage string) recordFilter {
	return recordFilter{
		flag: flag, usage: usage, param: true,
		condition: func(_ context.Context, _ *directory, value string) (string, error) { return value, nil },
	}
}

// labelFilter looks in the labels' JSON text, since a filter's paths cannot spell names such as "upgrade-order".
var labelFilter = recordFilter{
	flag: "label", usage: "only those with this label, as `name[=value]`", each: true,
	condition: func(_ context.Context, _ *directory, label string) (string, error) {
		name, value, hasValue := strings.Cut(label, "=")
		if name = strings.TrimSpace(name); name == "" {
			return "", fmt.Errorf("%q names no label: write rack, or rack=a1", label)
		}
		object, err := json.Marshal(map[string]string{name: strings.TrimSpace(value)})
		pair := string(object[1 : len(object)-1])
		if !hasValue {
			pair = strings.TrimSuffix(pair, `"`)
		}
		return client.AnyOf(client.Contains(collections.FieldLabels, "{"+pair), client.Contains(collections.FieldLabels, ","+pair)), err
	},
}

var rawFilter = recordFilter{
	flag: "filter", usage: "only those that match this PocketBase filter `expression`", each: true,
	condition: func(_ context.Context, _ *directory, filter string) (string, error) {
		groups, err := fexpr.Parse(filter)
		if err != nil {
			return "", fmt.Errorf(`%w; an example is: hostname ~ "web" && last_seen != ""`, err)
		}
		// The line break ends a comment.
		filter += "\n"
		// The server lets people filter by capacity only if `cluster = ""` stands outside all parentheses.
		if slices.ContainsFunc(groups, func(group fexpr.ExprGroup) bool { return group.Join == fexpr.JoinOr }) {
			filter = "(" + filter + ")"
		}
		return filter, nil
	},
}
