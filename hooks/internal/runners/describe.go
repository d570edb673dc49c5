package runners

import (
	"fmt"

	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

const dateLayout = "2006-01-02 15:04 UTC"

// Explain says what the runner's trouble is and how to fix it, and whether it is about its credential.
// The message is empty if it has none.
func (r Runner) Explain() (message string, credential bool) {
	at := r.Trouble.At.UTC().Format(dateLayout)

	switch r.Trouble.Code {
	case "":
		return "", false
	case intent.TroubleCAChanged:
		return "The cluster's CA has changed since the runner started. If that was meant, restart it with a talosconfig of the new CA.", true
	case intent.TroubleExpired:
		return "Its certificate expired on " + at + ". Restart it with a new talosconfig.", true
	case intent.TroubleNotYetValid:
		return "Its certificate is not valid until " + at + ". Check the clock of its host.", true
	case intent.TroubleNoContext:
		return "It has no talosconfig with this cluster's CA. Restart it with one.", true
	case intent.TroubleNotAdmin:
		return "Its talosconfig lacks the role os:admin. Restart it with one that has it.", true
	case intent.TroubleTemporal:
		return "It cannot hand work to Temporal. Its log says why.", false
	default:
		return fmt.Sprintf("It reports a trouble (%s). Its log says more.", r.Trouble.Code), false
	}
}

// Entry is a runner as the API shows it.
type Entry struct {
	Name string `json:"name"`
	// Account is the name of the user whose token it has. It is empty if that has none, or is gone.
	Account string `json:"account"`
	Mode    string `json:"mode"`
	// State is serving, troubled, stopped or silent.
	State    string             `json:"state"`
	Trouble  intent.TroubleCode `json:"trouble"`
	Message  string             `json:"message"`
	LastSeen types.DateTime     `json:"last_seen"`
}

// List describes a cluster's runners, the last seen first.
func (r *Roster) List(clusterID string) []Entry {
	entries := []Entry{}
	for _, runner := range r.Of(clusterID) {
		entry := Entry{Name: runner.Name, Mode: runner.Mode, State: runner.state(), Trouble: runner.Trouble.Code}
		entry.Message, _ = runner.Explain()
		entry.LastSeen, _ = types.ParseDateTime(runner.LastSeen.UTC())
		if user, err := r.app.FindRecordById(collections.Users, runner.Account); err == nil {
			entry.Account = user.GetString(collections.FieldName)
		}
		entries = append(entries, entry)
	}
	return entries
}

func (r Runner) state() string {
	switch {
	case r.Stopped:
		return "stopped"
	case !r.Present:
		return "silent"
	case r.Trouble.Code != "":
		return "troubled"
	default:
		return "serving"
	}
}
