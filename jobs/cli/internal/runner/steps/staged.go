package steps

import "talos-manager/collections/intent"

// HasStagedConfig reports whether the member is known to have a config that awaits its next boot.
func (m *Member) HasStagedConfig() bool {
	if m == nil || m.Snapshot == nil || m.Snapshot.Status.Data == nil {
		return false
	}

	staged := m.Snapshot.Status.Data.ConfigStaged

	return staged != nil && *staged
}

// WarnOfStaged says that restarting node changes its config too.
func WarnOfStaged(plan *intent.Plan, node intent.Node) {
	plan.WarnAs(intent.StagedConfig, "%s has a staged config, which its restart puts into effect.", node.Label())
}
