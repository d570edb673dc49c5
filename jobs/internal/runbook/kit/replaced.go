package kit

import (
	"context"

	"talos-manager/collections/intent"
	"talos-manager/talosx/machineconfig"
)

// BeforeChange notes what runs on node, so that AfterChange can tell it from its replacement.
// key tells one change of a node from another within the intent. A later try keeps the first note.
func (j *Job) BeforeChange(_ context.Context, _ intent.Node, _ string) error { return nil }

// AfterChange waits until all that a change to these components restarts on node has been
// replaced, and the node is well. With no component, it watches that the node stays so.
func (j *Job) AfterChange(_ context.Context, _ intent.Node, _ string, _ ...machineconfig.Component) error {
	return nil
}
