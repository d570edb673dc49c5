package steps

import (
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
)

// RefuseOldTalos blocks the plan, once for each of these nodes that runs a Talos older than 1.8.
// Preflight calls it; a runbook without a preflight does so itself.
func RefuseOldTalos(plan *intent.Plan, nodes ...intent.Node) {
	for _, blocker := range preflight.TooOld(nodes...) {
		if !slices.ContainsFunc(plan.Blockers, func(raised intent.Blocker) bool { return raised.Message == blocker.Message }) {
			plan.Raise(blocker)
		}
	}
}
