// Package kubeupgrade holds the runner's runbook for upgrade_kubernetes, which goes one minor version at a time. No node
// restarts or is drained.
package kubeupgrade

import (
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
)

const (
	actionPull      = "pull"
	actionManifests = "manifests"
	actionVerify    = "verify"
)

// The arguments of steps.
const (
	argVersion   = "version"
	argImage     = "image"
	argDisabled  = "disabled"
	argManifests = "manifests"
	// argSource is the machine whose manifests are applied.
	argSource = "source"
)

// stage is the upgrade of one component, on each node that has it.
type stage struct {
	action    string
	component machineconfig.Component
}

// stages are in the order that keeps every component from being newer than the API server.
var stages = []stage{
	{"apiserver", machineconfig.APIServer},
	{"controller_manager", machineconfig.ControllerManager},
	{"scheduler", machineconfig.Scheduler},
	{"proxy", machineconfig.Proxy},
	{"kubelet", machineconfig.Kubelet},
}

// Kubernetes upgrades a cluster's control plane, kubelets and bootstrap manifests.
func Kubernetes() steps.Runbook {
	own := map[string]steps.Action{intent.ActionGate: awaitHealth, actionPull: pull, actionManifests: applyManifests, actionVerify: verify}
	for _, stage := range stages {
		own[stage.action] = stage.perform
	}

	return steps.Runbook{Plan: planUpgrade, Actions: steps.WithRollingActions(own)}
}

// useParams decodes the intent's params, and applies their timeouts to the execution.
func useParams(exec *steps.Execution) (params intent.UpgradeKubernetesParams, err error) {
	if err := exec.Params(&params); err != nil {
		return params, err
	}

	return params, exec.UseTimeouts(params.Timeouts)
}
