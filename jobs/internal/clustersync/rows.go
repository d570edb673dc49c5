package clustersync

import (
	"net/netip"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
)

// presence says whether a source lists a member.
type presence string

const (
	present       presence = "yes"
	absent        presence = "no"
	unknown       presence = "unknown"
	notApplicable presence = "n/a"
)

// memberRow is a row of the cluster's `members` field: one node, and which sources list it.
type memberRow struct {
	Machine        string              `json:"machine"`
	Hostname       string              `json:"hostname"`
	Address        string              `json:"address"`
	Role           string              `json:"role"`
	TalosVersion   string              `json:"talos_version"`
	KubeletVersion string              `json:"kubelet_version"`
	Outcome        collections.Outcome `json:"outcome"`
	Answered       bool                `json:"answered"`
	Ready          bool                `json:"ready"`
	Discovery      presence            `json:"discovery"`
	Kubernetes     presence            `json:"kubernetes"`
	Etcd           presence            `json:"etcd"`
	// Departed marks a removed node that only discovery still lists. It does not count against the cluster's health.
	Departed bool `json:"departed,omitempty"`
}

// hasLeft reports whether the last sync found that the node is no longer a member.
func (row memberRow) hasLeft() bool {
	return row.Outcome == collections.OutcomeMissing || row.Outcome == collections.OutcomeStale
}

// rows has a row for each member, and then one for each missing machine.
func (d *decision) rows() []memberRow {
	rows := make([]memberRow, 0, len(d.members)+len(d.missing))

	for _, m := range d.members {
		rows = append(rows, d.withSources(d.rowOf(m), m))
	}

	for _, machine := range d.missing {
		rows = append(rows, d.withSources(memberRow{
			Machine: machine.ID, Hostname: machine.Hostname, Address: inventory.AddressText(machine.Address),
			Role: machine.Role, TalosVersion: machine.TalosVersion, Outcome: collections.OutcomeMissing,
		}, &member{}))
	}

	return rows
}

func (d *decision) rowOf(m *member) memberRow {
	row := memberRow{
		Machine: m.machineID(), Hostname: m.hostname(), Role: m.role(), Outcome: m.outcome,
		Address:  inventory.AddressText(bestAddress(m.addresses, nil, func(netip.Addr) bool { return true })),
		Answered: m.node != nil, Ready: m.ready(), Departed: d.hasDeparted(m),
	}

	if m.machine != nil {
		row.Address, row.TalosVersion = inventory.AddressText(m.machine.Address), m.machine.TalosVersion
	}

	if m.node != nil {
		row.TalosVersion = m.node.Version
	}

	if m.kubernetes != nil {
		row.KubeletVersion = m.kubernetes.KubeletVersion
	}

	return row
}

func (d *decision) withSources(row memberRow, m *member) memberRow {
	seen := d.observation

	row.Discovery = presenceIn(seen.Discovery.Read, m.discovery != nil)
	row.Kubernetes = presenceIn(seen.Kubernetes.Read, m.kubernetes != nil)
	row.Etcd = presenceIn(seen.Etcd.Read, m.etcd != nil)

	if seen.Discovery.Read && len(seen.Discovery.Items) == 0 {
		row.Discovery = notApplicable
	}

	if m.etcd == nil && row.Role != collections.ControlPlane {
		row.Etcd = notApplicable
	}

	return row
}

func presenceIn(read, listed bool) presence {
	switch {
	case listed:
		return present
	case read:
		return absent
	default:
		return unknown
	}
}
