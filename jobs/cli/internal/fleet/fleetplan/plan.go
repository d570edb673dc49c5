package fleetplan

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
)

// Action is what a change does.
type Action string

// The actions. Request creates an intent.
const (
	Create  Action = "create"
	Update  Action = "update"
	Delete  Action = "delete"
	Request Action = "request"
)

// Plan is the difference between a file and a fleet.
type Plan struct {
	// Changes are in the order in which they are written.
	Changes []*Change `json:"changes"`
	// Notes tell of what is left as it is.
	Notes []string `json:"notes"`
}

// Change is one write.
type Change struct {
	Action Action `json:"action"`
	// Kind is team, network, cluster, share or patch, or the kind of an intent.
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Details []string `json:"details,omitempty"`
	// ID is the record's. A new record has none until it is written.
	ID string `json:"id,omitempty"`

	collection string
	fields     fields
}

type fields = map[string]any

// link stands for the id of a record, which an earlier change may have yet to create.
type link struct{ id *string }

func linkTo(id string) link { return link{&id} }

// MarshalJSON is called as the change that holds the link is written.
func (l link) MarshalJSON() ([]byte, error) { return json.Marshal(*l.id) }

// Apply writes the changes in order, tells done of each, and stops at the first that fails.
func (p *Plan) Apply(ctx context.Context, api *client.Client, done func(*Change)) error {
	for i, change := range p.Changes {
		if err := change.write(ctx, api); err != nil {
			return fmt.Errorf("%s %s %s: %w\n%d of %d changes were written; apply again%s for the rest",
				change.Action, change.Kind, change.Name, err, i, len(p.Changes), p.flagToResume(i))
		}
		done(change)
	}

	return nil
}

// flagToResume covers a patch that is saved while its apply_config is not, and so looks like one saved by hand.
func (p *Plan) flagToResume(written int) string {
	isPatch := func(c *Change) bool { return c.collection == collections.Patches }
	configures := func(c *Change) bool { return c.Kind == string(intent.ApplyConfig) }
	if slices.ContainsFunc(p.Changes[:written], isPatch) && slices.ContainsFunc(p.Changes[written:], configures) {
		return " with --reconfigure"
	}

	return ""
}

func (c *Change) write(ctx context.Context, api *client.Client) (err error) {
	switch c.Action {
	case Update:
		return api.Update(ctx, c.collection, c.ID, c.fields)
	case Delete:
		return api.Delete(ctx, c.collection, c.ID)
	default:
		c.ID, err = api.Create(ctx, c.collection, c.fields)

		return err
	}
}
