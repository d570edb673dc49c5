package steps

import "talos-manager/collections/intent"

// BlockTrial blocks a plan that would write a config over one that node only tries, and so make that one stay.
func BlockTrial(plan *intent.Plan, node intent.Node) {
	plan.Raise(intent.Blocker{
		Code: intent.TrialPending, Machine: node.Machine,
		Message: node.Label() + " runs a config that it has not saved, as it does in try mode. " +
			"Wait until it goes back, or keep that config with talosctl, or restart the node.",
	})
}
