package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections/intent"
)

// Waiting says which intents a waiting one waits for.
func Waiting(record intent.Record) error {
	names := make([]string, len(record.WaitsFor))
	for i, earlier := range record.WaitsFor {
		state := string(earlier.State)
		if earlier.State == intent.Done {
			state = "done, and being synced"
		}

		names[i] = fmt.Sprintf("the %s intent %s (%s)", earlier.Kind, earlier.ID, state)
	}

	return errors.New("it comes after " + strings.Join(names, " and "))
}

// mustWait also waits for this runner's own sync of a cluster at a site, of which the server knows nothing.
func (r *Runner) mustWait(candidate OpenIntent) bool {
	return candidate.Waiting || candidate.State == intent.Pending && slices.ContainsFunc(candidate.After, func(id string) bool {
		_, busy := r.running.Load(id)

		return busy
	})
}
