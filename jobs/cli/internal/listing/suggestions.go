package listing

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/output"
)

// suggestFunc asks the server for words that may continue what is typed.
type suggestFunc func(ctx context.Context, api *client.Client, typed string) []cobra.Completion

// suggestion is empty for a word that is unsafe on a command line: nodes and other users choose these names.
func suggestion(word, description string) cobra.Completion {
	if word != output.Printable(word) || strings.ContainsAny(word, "$`\\\"';|&<>") || strings.HasPrefix(word, "-") {
		return ""
	}
	if description == "" {
		return word
	}
	return cobra.CompletionWithDesc(word, output.Printable(description))
}

// firstPage reads one page of records, and none if the server fails.
func firstPage(ctx context.Context, api *client.Client, collection, filter string, fields ...string) []client.Row {
	rows, _ := client.Select[client.Row](ctx, api, collection, client.Query{Filter: filter, Fields: fieldList(fields...), Limit: maxCompletions})
	return rows
}

// valuesIn suggests the values that a field has.
func valuesIn(collection, field string) suggestFunc {
	return func(ctx context.Context, api *client.Client, typed string) []cobra.Completion {
		rows := firstPage(ctx, api, collection, allOf(field+` != ""`, client.StartsWith(field, typed)), field)
		return mapped(rows, func(row client.Row) cobra.Completion { return suggestion(row.Text(field), "") })
	}
}

func namesIn(collection string) suggestFunc { return valuesIn(collection, collections.FieldName) }

func siteNames(ctx context.Context, api *client.Client, typed string) []cobra.Completion {
	return append(
		valuesIn(collections.Networks, collections.FieldSite)(ctx, api, typed),
		valuesIn(collections.Clusters, collections.FieldSite)(ctx, api, typed)...,
	)
}

// machineNames suggests a machine's hostname, or its address if only that fits.
func machineNames(ctx context.Context, api *client.Client, typed string) []cobra.Completion {
	filter := client.AnyOf(client.StartsWith(collections.FieldHostname, typed), client.StartsWith(collections.FieldAddress, typed))
	rows := firstPage(ctx, api, collections.Machines, filter, collections.FieldHostname, collections.FieldAddress)
	return mapped(rows, func(row client.Row) cobra.Completion {
		hostname, address := row.Text(collections.FieldHostname), row.Text(collections.FieldAddress)
		if hostname != "" && strings.HasPrefix(strings.ToLower(hostname), strings.ToLower(typed)) {
			return suggestion(hostname, address)
		}
		return suggestion(address, hostname)
	})
}

// labelsInUse suggests the names of labels, and after an equals sign their values.
func labelsInUse(ctx context.Context, api *client.Client, typed string) []cobra.Completion {
	start, _, wantsValue := strings.Cut(typed, "=")
	var labels []cobra.Completion
	for _, row := range firstPage(ctx, api, collections.Machines, client.Contains(collections.FieldLabels, `"`+start), collections.FieldLabels) {
		pairs, _ := row[collections.FieldLabels].(map[string]any)
		for label, value := range pairs {
			if wantsValue {
				label = fmt.Sprintf("%s=%v", label, value)
			}
			labels = append(labels, suggestion(label, ""))
		}
	}
	return labels
}

// intentsIn suggests the ids of intents in these states, or in any, and says what each is.
func intentsIn(states ...string) suggestFunc {
	return func(ctx context.Context, api *client.Client, typed string) []cobra.Completion {
		names := newNameIndex(api)
		conditions, err := stateFilter().conditions(ctx, names, states)
		if err != nil {
			return nil
		}
		filter := allOf(append(conditions, client.StartsWith(collections.FieldID, typed))...)
		rows := firstPage(ctx, api, collections.Intents, filter, collections.FieldKind, collections.FieldState, collections.FieldCluster)
		if names.addNames(ctx, rows, clusterRelation) != nil {
			return nil
		}
		return mapped(rows, func(row client.Row) cobra.Completion {
			return suggestion(row.Text(collections.FieldID), fmt.Sprintf("%s of %s, %s",
				row.Text(collections.FieldKind), row.Text(nameField(collections.FieldCluster)), row.Text(collections.FieldState)))
		})
	}
}
