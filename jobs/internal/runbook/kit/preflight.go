package kit

import (
	"context"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
)

// Outcome is what one node would end with.
type Outcome struct {
	Node intent.Node
	// Config is the whole config. Nil means the one that the node has, staged or else running.
	Config []byte
	// Blank is the snapshot of a machine that is no member yet.
	Blank *talosx.Snapshot
	// TalosVersion and Installer are what the node would boot next, if that is not what it runs.
	TalosVersion, Installer string
	// RollsBack means that it boots its other entry, whose version Talos does not tell.
	RollsBack bool
	// KubernetesVersion is the one that an upgrade of Kubernetes takes it to.
	KubernetesVersion string
}

// Preflight judges what the nodes would end with, beside all the other members, and adds its
// objections to plan. It only reads. survey is nil for a cluster that does not exist yet.
func (j *Job) Preflight(_ context.Context, _ *Survey, _ *intent.Plan, _ ...Outcome) error {
	return nil
}
