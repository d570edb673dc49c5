// Package configure holds the runner's runbook for apply_config, which applies a cluster's patches to its nodes' configs.
package configure

import (
	"time"

	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
)

const (
	actionApply = "apply"

	// These args record what the change affects, which cannot be recomputed once the node has its new config.
	argComponents = "components"
	argMode       = "mode"
	modeTry       = "try"

	// defaultTryTimeout is twice Talos's own, which leaves time to find a node at a new address.
	defaultTryTimeout = 2 * time.Minute
)

// ApplyConfig applies a cluster's patches to its nodes, or to one of them.
func ApplyConfig() steps.Runbook {
	return steps.Runbook{Plan: planConfig, Actions: steps.WithRollingActions(map[string]steps.Action{actionApply: apply})}
}

func hasDigest(config []byte, digest string) bool {
	return config != nil && machineconfig.Digest(config) == digest
}
