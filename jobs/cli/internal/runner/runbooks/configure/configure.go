// Package configure holds the runbook that brings nodes' configs in line with their cluster's patches.
package configure

import (
	"time"

	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

const (
	actionApply = "apply"

	// Once a node has its new config, only these args of the step tell what that changed.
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

// baseOf is the staged config if there is one, which would otherwise be lost.
func baseOf(configs talosops.Configs) []byte {
	if configs.Staged != nil {
		return configs.Staged
	}

	return configs.Running
}

func hasDigest(config []byte, digest string) bool {
	return config != nil && machineconfig.Digest(config) == digest
}
