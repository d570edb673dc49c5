package listing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/output"
)

// column is a column of a listing's table, with the fields that its cells need.
type column struct {
	header string
	fields []string
	cell   func(client.Row) string
}

func textColumn(header, field string) column {
	return column{header, []string{field}, func(row client.Row) string { return fmt.Sprint(row[field]) }}
}

// timeColumn drops the milliseconds of PocketBase's dates.
func timeColumn(header, field string) column {
	return column{header + " (UTC)", []string{field}, func(row client.Row) string {
		seconds, _, _ := strings.Cut(row.Text(field), ".")
		return seconds
	}}
}

func countColumn(header, field string) column {
	return column{header, []string{field}, func(row client.Row) string {
		items, _ := row[field].([]any)
		return fmt.Sprint(len(items))
	}}
}

func relationColumn(header, field string) column {
	return column{header, []string{field, nameField(field)}, func(row client.Row) string {
		switch name := row.Text(nameField(field)); {
		case row.Text(field) != "":
			return cmp.Or(name, "(not shared)")
		case name != "":
			return name + " (deleted)"
		default:
			return ""
		}
	}}
}

func labelsCell(row client.Row) string {
	labels, _ := row[collections.FieldLabels].(map[string]any)
	return strings.Join(mapped(slices.Sorted(maps.Keys(labels)), func(name string) string {
		return fmt.Sprintf("%s=%v", name, labels[name])
	}), ",")
}

// intentDetail says why an intent has stopped or what it waits for.
func intentDetail(row client.Row) string {
	if awaited, _ := row[collections.FieldWaitsFor].([]any); len(awaited) > 0 {
		return "waits for " + strings.Join(mapped(awaited, func(item any) string {
			earlier, _ := item.(map[string]any)
			return client.Row(earlier).Text(collections.FieldID)
		}), ", ")
	}
	reason, _ := row[collections.FieldWaitingReason].(map[string]any)
	waiting := client.Row(reason).Text("message")
	if other := client.Row(reason).Text(collections.FieldIntent); other != "" {
		waiting += " See intent " + other + "."
	}
	return output.OneLine(strings.Trim(row.Text(collections.FieldError)+"\n"+waiting, "\n"))
}
