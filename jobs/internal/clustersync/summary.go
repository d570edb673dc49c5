package clustersync

import (
	"cmp"
	"slices"

	"talos-manager/collections"
)

// unreadyCodes are those of the findings that say why a listed member is not ready.
var unreadyCodes = []collections.FindingCode{
	collections.FindingNodeUnreachable, collections.FindingNodeNotReady, collections.FindingStaticPodNotReady,
	collections.FindingAPIServerNotReady, collections.FindingNodeReset, collections.FindingNodeUnchecked,
}

// summary is what a cluster's record says of its members.
type summary struct {
	rows     []memberRow
	findings findings
}

// machineState is what a machine's own record says of it.
type machineState struct {
	ID, Hostname, Address, Role, Version string
	Status                               collections.MachineStatus
	Lifecycle                            collections.Lifecycle
}

func (m machineState) label() string { return cmp.Or(m.Hostname, m.Address, m.ID) }

func summaryOf(record *collections.Cluster) summary {
	s := summary{findings: record.Findings()}
	_ = record.UnmarshalJSONField(collections.FieldMembers, &s.rows) // blank until the first sync

	return s
}

func (s summary) write(record *collections.Cluster) {
	record.Set(collections.FieldMembers, append([]memberRow{}, s.rows...))
	record.SetFindings(s.findings)
}

// correctedBy returns the summary corrected by the machines' records, which are newer wherever the two differ.
func (s summary) correctedBy(machines []machineState) summary {
	var (
		next      summary
		byID      = map[string]machineState{}
		listed    = map[string]bool{}
		byMachine = map[string]findings{}
		// kept holds each member's findings that are still true.
		kept = map[string]findings{}
	)

	for _, machine := range machines {
		byID[machine.ID] = machine
	}

	for _, finding := range s.findings {
		byMachine[finding.Machine] = append(byMachine[finding.Machine], finding)
	}

	correct := func(row memberRow, machine machineState) {
		row, kept[machine.ID] = row.correctedBy(machine, byMachine[machine.ID])
		next.rows, listed[machine.ID] = append(next.rows, row), true
	}

	for _, row := range s.rows {
		switch machine, here := byID[row.Machine]; {
		case row.Machine == "":
			next.rows = append(next.rows, row)
		case here:
			correct(row, machine)
		case row.Ready, row.Outcome == collections.OutcomeMissing:
			kept[row.Machine] = nil
		default:
			// Releasing its record does not make the cluster healthy while the node is still listed.
			kept[row.Machine], row.Machine = byMachine[row.Machine].detached(), ""
			next.rows = append(next.rows, row)
		}
	}

	for _, machine := range machines {
		if !listed[machine.ID] && machine.Status != collections.Pending {
			correct(machine.newRow(), machine)
		}
	}

	next.findings = s.findings.replaced(kept)

	return next
}

// newRow is that of a machine that has joined since the last sync.
func (m machineState) newRow() memberRow {
	return memberRow{
		Machine: m.ID, Hostname: m.Hostname, Address: m.Address, Role: m.Role, Outcome: collections.OutcomeAssigned,
		Discovery: unknown, Kubernetes: unknown, Etcd: unknown,
	}
}

// correctedBy corrects a member's row, and its findings, by its machine.
func (row memberRow) correctedBy(m machineState, f findings) (memberRow, findings) {
	row.TalosVersion = cmp.Or(m.Version, row.TalosVersion)

	switch {
	case m.Status == collections.Ready:
		if row.hasLeft() {
			row.Outcome = collections.OutcomeAlreadyHere
		}

		row.Answered, row.Ready = true, true

		return row, f.without(unreadyCodes...).without(collections.FindingMachineMissing, collections.FindingMemberStale)
	case row.hasLeft():
		row.Ready = false // its findings say why already
	case m.Lifecycle == collections.Unreachable:
		row.Answered, row.Ready = false, false

		if !f.has(collections.FindingNodeUnreachable) {
			f = f.without(unreadyCodes...)
			f.add(collections.FindingNodeUnreachable, m.ID, m.label()+" has stopped answering.")
		}
	case m.Lifecycle == collections.Maintenance:
		row.Answered, row.Ready = false, false

		if !f.has(collections.FindingNodeReset) {
			f = f.without(unreadyCodes...)
			f.add(collections.FindingNodeReset, m.ID, m.label()+" is in maintenance mode, so it no longer works as a member.")
		}
	case m.Status == collections.NotReady || !row.Answered:
		f = f.without(collections.FindingNodeUnreachable, collections.FindingNodeReset)

		// A node that did not report its status is not ready for that reason.
		if !f.has(unreadyCodes...) && (row.Ready || !row.Answered || !f.has(collections.FindingNodeUnread)) {
			f.add(collections.FindingNodeUnchecked, m.ID, m.label()+" is not known to be ready: it has changed since it was last checked.")
		}

		row.Answered, row.Ready = true, false
	}

	return row, f
}

func (f findings) has(codes ...collections.FindingCode) bool {
	return slices.ContainsFunc(f, func(finding collections.Finding) bool { return finding.Is(codes...) })
}

func (f findings) without(codes ...collections.FindingCode) findings {
	return slices.DeleteFunc(slices.Clone(f), func(finding collections.Finding) bool { return finding.Is(codes...) })
}

// detached returns the same findings for a machine that has been released or deleted.
func (f findings) detached() findings {
	f = slices.Clone(f)
	for i := range f {
		f[i].Machine, f[i].Action = "", string(collections.KindSync)
		f[i].Remedy = "Its machine has been released or deleted. Sync the cluster to see whether it is still a member."
	}

	return f
}

// replaced swaps the findings of some machines, given by id, for new ones. Findings that stay keep their order.
func (f findings) replaced(by map[string]findings) findings {
	next := slices.DeleteFunc(slices.Clone(f), func(finding collections.Finding) bool {
		own, replaced := by[finding.Machine]

		return replaced && !slices.Contains(own, finding)
	})

	old := map[collections.Finding]bool{}
	for _, finding := range next {
		old[finding] = true
	}

	var added findings

	for _, own := range by {
		added = append(added, slices.DeleteFunc(slices.Clone(own), func(finding collections.Finding) bool { return old[finding] })...)
	}

	slices.SortFunc(added, func(a, b collections.Finding) int { return cmp.Compare(a.Message, b.Message) })
	next = append(next, added...)
	slices.SortStableFunc(next, collections.WorstFirst)

	return next
}
