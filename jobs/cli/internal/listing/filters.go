package listing

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ganigeorgiev/fexpr"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/internal/versions"
)

func equalTo(field string) conditionFunc {
	return func(_ context.Context, _ *nameIndex, value string) (string, error) {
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
		condition: func(ctx context.Context, names *nameIndex, value string) (string, error) {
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

// versionFilter takes a release, or a minor for all its releases.
func versionFilter(flag, field, product string) recordFilter {
	return recordFilter{
		flag: flag, usage: "only those with this " + product + " `version`: a release, or a minor for all its releases",
		condition: func(_ context.Context, _ *nameIndex, value string) (string, error) {
			switch version := strings.ToLower(value); {
			case versions.IsMinor(version):
				return client.StartsWith(field, versions.MajorMinor(version)+"."), nil
			case versions.IsRelease(version):
				return client.Equals(field, versions.Normal(version)), nil
			default:
				return "", fmt.Errorf("%q is not a version such as v1.13.9 or 1.13", value)
			}
		},
	}
}

func searchFilter(within string, fields ...string) recordFilter {
	return recordFilter{
		flag: "search", usage: "only those with this `text` in their " + within, matchAll: true,
		condition: func(_ context.Context, _ *nameIndex, text string) (string, error) {
			return client.AnyOf(mapped(fields, func(field string) string { return client.Contains(field, text) })...), nil
		},
	}
}

// paramFilter leaves it to the server to say what a value matches.
func paramFilter(flag, usage string) recordFilter {
	return recordFilter{
		flag: flag, usage: usage, param: true,
		condition: func(_ context.Context, _ *nameIndex, value string) (string, error) { return value, nil },
	}
}

// labelFilter searches the labels' JSON text, since PocketBase's JSON paths cannot express names such as "upgrade-order".
var labelFilter = recordFilter{
	flag: "label", usage: "only those with this label, as `name[=value]`", matchAll: true,
	condition: func(_ context.Context, _ *nameIndex, label string) (string, error) {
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
	flag: "filter", usage: "only those that match this PocketBase filter `expression`", matchAll: true,
	condition: func(_ context.Context, _ *nameIndex, filter string) (string, error) {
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
