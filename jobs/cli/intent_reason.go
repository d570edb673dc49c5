package cli

import (
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
)

// withWaitingReason is an intent's error, and then the server's words for what it waits for.
func withWaitingReason(row client.Row) string {
	reason, _ := row[collections.FieldWaitingReason].(map[string]any)
	words := client.Row(reason).Text("message")
	if other := client.Row(reason).Text(collections.FieldIntent); other != "" {
		words += " See intent " + other + "."
	}
	return strings.Trim(row.Text(collections.FieldError)+"\n"+words, "\n")
}
