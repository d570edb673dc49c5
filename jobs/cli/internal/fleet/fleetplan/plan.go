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
	// Notes describe what the plan leaves as it is.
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

// fields are the values to write, by field name.
type fields = map[string]any

// lazyID points to the id of a record, which is not known until an earlier change has created it.
type lazyID struct{ id *string }

func knownID(id string) lazyID { return lazyID{&id} }

// MarshalJSON reads the id at the moment when the change that uses it is written.
func (l lazyID) MarshalJSON() ([]byte, error) { return json.Marshal(*l.id) }

// Apply writes the changes in order, calls done after each, and stops at the first that fails.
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

// flagToResume returns the flag that the next apply needs. A patch that was saved without
// its apply_config looks like one saved by hand, which only --reconfigure applies.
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
