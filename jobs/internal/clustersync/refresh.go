package clustersync

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/kubex"
)

// Refresh reads one machine of a cluster again, and checks its health as a sync would.
// It returns as failure why the machine could not be read, which its snapshot records too.
func (s *Syncer) Refresh(ctx context.Context, request Request, machine *inventory.Machine) (failure, err error) {
	request.Nodes, request.Recorded, request.skipListed = []string{nodeAddress(machine).String()}, nil, true
	request.skipControlPlanes = machine.Role != collections.ControlPlane

	change := inventory.Change{Before: machine, After: *machine}

	observation, failure := Observe(ctx, request)
	if failure != nil {
		// No endpoint answered, which says nothing about the machine: only its snapshot changes.
		change.Reading = (&member{failure: failure.Error()}).reading(machine.Cluster, machine.Role, Listing[kubex.Node]{Error: failure.Error()})

		return failure, s.Store.Refresh(ctx, change)
	}

	m := findMember(observation, request, machine)
	m.machine = &change.After

	change.Reading = m.reading(machine.Cluster, machine.Role, observation.Kubernetes)
	setReadiness(&change.After, m.ready())

	switch {
	case m.node != nil:
		change.Contact = inventory.ThroughCluster
		change.After.Lifecycle = collections.Provisioned
		change.After.TalosVersion = cmp.Or(m.node.Version, machine.TalosVersion)
		change.After.Capacity.Learn(m.snapshot)
	case m.blank != nil && !m.hardware().Compare(machine.Hardware).Conflicts():
		change.Contact = inventory.ThroughCluster
		change.After.LearnBlank(m.blank)
	default:
		change.After.Lifecycle = collections.Unreachable
	}

	if m.node == nil {
		failure = errors.New(m.failure)
	}

	if err := s.Store.Refresh(ctx, change); err != nil {
		return failure, err
	}

	return failure, s.updateCluster(machine.Cluster, func(record *collections.Cluster) { m.updateSummary(record, observation) })
}

// updateSummary replaces what the last sync found of this member with what is seen of it now.
func (m *member) updateSummary(record *collections.Cluster, observation Observation) {
	s := summaryOf(record)

	i := slices.IndexFunc(s.rows, func(row memberRow) bool { return row.Machine == m.machine.ID })
	if i < 0 || m.machine.Lifecycle == collections.Maintenance {
		return
	}

	row := &s.rows[i]
	own := slices.DeleteFunc(slices.Clone(s.findings), func(finding collections.Finding) bool { return finding.Machine != m.machine.ID })

	switch {
	case m.node != nil:
		row.Answered, row.Ready = true, m.ready()
		own = own.without(unreadyCodes...)

		m.checkHealth(&own)

		if observation.Kubernetes.Read {
			own = own.without(collections.FindingNodeCordoned)
		}

		if status := m.sections().Status.Data; status != nil && status.ConfigStaged != nil {
			own = own.without(collections.FindingConfigStaged)
		}

		m.checkPending(&own)
	case !row.hasLeft():
		own = own.without(unreadyCodes...)
		own.add(collections.FindingNodeUnreachable, m.machine.ID, m.machine.Label()+" does not answer: "+m.failure)
	}

	s.findings = s.findings.replaced(map[string]findings{m.machine.ID: own})
	s.write(record)
}

// findMember returns the member that is this machine. If none answered, it returns one whose failure says why.
func findMember(observation Observation, request Request, machine *inventory.Machine) *member {
	members := joinMembers(observation, request.VIPs)

	for _, m := range members.members {
		if m.node != nil && isMachine(m.node, machine) {
			return m
		}
	}

	silent := &member{failure: "another machine answers at its address; sync the cluster"}

	for _, answer := range observation.Answers {
		if !answer.Endpoint && answer.Target == request.Nodes[0] && answer.Error != "" {
			silent.failure, silent.blank = answer.Error, answer.Blank
		}
	}

	if listed := members.find(entry{names: normalNames(machine.Hostname), addresses: machine.Addresses}); listed != nil {
		silent.kubernetes = listed.kubernetes
	}

	return silent
}
