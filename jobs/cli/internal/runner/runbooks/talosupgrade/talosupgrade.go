// Package talosupgrade holds the runner's runbook for upgrade_talos, which changes the Talos version or schematic of a
// cluster's nodes.
package talosupgrade

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
)

const (
	actionPull = "pull"
	// actionInstall and then a reboot upgrade a node from Talos 1.13 on, and actionUpgrade
	// an older one, or one whose kernel arguments need it.
	actionInstall     = "install"
	actionUpgrade     = "upgrade"
	actionRecordImage = "record_image"
)

// Talos upgrades a cluster's nodes, one at a time.
func Talos() steps.Runbook {
	return steps.Runbook{Plan: planUpgrade, Actions: steps.WithRollingActions(map[string]steps.Action{
		actionPull: pull, actionInstall: install, steps.ActionReboot: restart, actionUpgrade: restart,
		intent.ActionVerify: verify, actionRecordImage: recordImage,
	})}
}

// request is the intent's params, with defaults from the cluster filled in.
type request struct {
	intent.UpgradeTalosParams
	// schematics is Schematics by machine id.
	schematics map[string]string
}

func readRequest(exec *steps.Execution) (*request, error) {
	r := &request{schematics: map[string]string{}}
	if err := exec.Params(&r.UpgradeTalosParams); err != nil {
		return nil, err
	}

	if versions.Normal(r.Version) == "" {
		return nil, fmt.Errorf("version is %q, but must be a release of Talos such as v1.13.9", r.Version)
	}

	r.Version, r.Registry = versions.Normal(r.Version), cmp.Or(r.Registry, exec.Cluster.InstallerRegistry)

	names := slices.Sorted(maps.Keys(r.Schematics))

	nodes, err := exec.ResolveRecordedNodes("schematics", names...)
	if err != nil {
		return nil, err
	}

	for i, node := range nodes {
		schematic := r.Schematics[names[i]]
		if other, twice := r.schematics[node.Machine]; twice && other != schematic {
			return nil, fmt.Errorf("schematics gives %s two different schematics", node.Label())
		}

		r.schematics[node.Machine] = schematic
	}

	return r, nil
}
