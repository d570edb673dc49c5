package clustersync

import (
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
)

// stagedConfigSince is the first version of Talos that shows a staged config.
const stagedConfigSince = "v1.10.0"

func (d *decision) checkOutcome(f *findings, m *member) {
	switch {
	case m.outcome == collections.OutcomeElsewhere:
		f.add(collections.FindingMemberElsewhere, "",
			m.label()+" is a member, but its machine is assigned to another cluster, or this cluster's owner may not edit it.")
	case m.outcome == collections.OutcomeStale:
		// What Kubernetes and etcd keep of it has findings of its own.
		if m.kubernetes == nil && m.etcd == nil {
			f.add(collections.FindingMemberStale, m.machineID(),
				m.label()+" is still listed by discovery, but has been reset, removed or replaced.")
		}
	case m.node == nil:
		f.add(collections.FindingNodeUnreachable, m.machineID(), m.label()+" does not answer: "+m.failure)
	default:
		m.checkHealth(f)
	}
}

// addLeftover reports a Node or etcd member that outlives its node. A remove_node intent clears that away only for an
// unreachable machine of this cluster. For the old name of a live node, or a node with no record, the remedy is command.
func (f *findings) addLeftover(code collections.FindingCode, m *member, message, command string) {
	if m.node == nil && m.machine != nil {
		f.add(code, m.machineID(), message)
	} else {
		f.addManual(code, m.machineID(), message, "Unless it is coming back, run "+command+".")
	}
}

// checkAgreement reports where the sources disagree about a member that answers.
func (d *decision) checkAgreement(f *findings, m *member) {
	seen := d.observation
	controlPlane := m.role() == collections.ControlPlane

	if m.discovery == nil && len(seen.Discovery.Items) > 0 {
		f.add(collections.FindingNotInDiscovery, m.machineID(), m.label()+" answers as a member, but discovery does not list it.")
	}

	if m.kubernetes == nil && seen.Kubernetes.Read {
		f.add(collections.FindingNotInKubernetes, m.machineID(), m.label()+" answers as a member, but Kubernetes has no Node for it.")
	}

	if m.etcd == nil && controlPlane && seen.Etcd.Read {
		f.add(collections.FindingNotInEtcd, m.machineID(), m.label()+" is a control plane, but not a member of etcd.")
	}

	if m.kubernetes != nil && m.kubernetes.ControlPlane != controlPlane && (!controlPlane || !d.isJoining(m)) {
		f.add(collections.FindingRoleMismatch, m.machineID(),
			fmt.Sprintf("Talos reports %s as a %s, but its Node's control-plane label says otherwise.", m.label(), m.role()))
	}
}

// isJoining reports whether the member may be so new that Talos has yet to label its Node, which can be Ready before that.
func (d *decision) isJoining(m *member) bool {
	isNew := d.hadMachines && (m.outcome == collections.OutcomeCreated || m.outcome == collections.OutcomeAssigned)

	return isNew || !m.ready() || m.machine != nil && m.machine.Status == collections.Pending
}

// checkLeftovers reports what Kubernetes and etcd keep of a node that has gone.
func (d *decision) checkLeftovers(f *findings, m *member) {
	reset := m.outcome == collections.OutcomeStale
	// Discovery forgets a dead node after half an hour. That means something only while it lists all the live ones.
	forgotten := m.node == nil && m.discovery == nil &&
		!slices.ContainsFunc(d.members, func(other *member) bool { return other.node != nil && other.discovery == nil })

	if m.kubernetes != nil && (reset || forgotten && !m.kubernetes.Ready) {
		f.addLeftover(collections.FindingNodeLeftover, m,
			"Kubernetes still has the Node "+m.kubernetes.Name+", whose machine has been reset, renamed or gone for a while.",
			"`kubectl delete node` on it")
	}

	onlyInEtcd := m.node == nil && m.discovery == nil && m.kubernetes == nil && d.observation.Kubernetes.Read
	if m.etcd != nil && (reset || forgotten || onlyInEtcd || m.role() != collections.ControlPlane) {
		f.addStaleEtcdMember(m, m.etcd.ID)
	}
}

// checkPending reports work on a node that was begun and not finished.
func (m *member) checkPending(f *findings) {
	if m.kubernetes != nil && m.kubernetes.Cordoned {
		f.add(collections.FindingNodeCordoned, m.machineID(), m.label()+" is cordoned, so it takes no new pods.")
	}

	if status := m.sections().Status.Data; status != nil && status.ConfigStaged != nil && *status.ConfigStaged {
		f.add(collections.FindingConfigStaged, m.machineID(), m.label()+" has a staged config that awaits a reboot.")
	}
}

// checkUnread reports what could not be read from a member that answers, where another finding depends on it.
func (d *decision) checkUnread(f *findings, m *member) {
	var unread []string

	status, etcd := m.sections().Status, m.sections().Etcd

	// A role that is denied the kubeconfig is denied the config too, and has its finding.
	showsStaged := !d.observation.KubernetesDenied && versions.Compare(m.node.Version, stagedConfigSince) >= 0

	switch {
	case status.Error != "":
		unread = append(unread, "its machine status ("+status.Error+")")
	case m.node.Stage == "":
		unread = append(unread, "its machine status")
	case status.Data != nil && status.Data.ConfigStaged == nil && showsStaged:
		unread = append(unread, "whether a config is staged")
	}

	if m.plane != nil && m.plane.PodsError != "" {
		unread = append(unread, "its static pods ("+m.plane.PodsError+")")
	}

	switch {
	case !d.observation.Etcd.Read: // reported for the whole cluster
	case etcd.Error != "":
		unread = append(unread, "etcd's state ("+etcd.Error+")")
	case etcd.Data != nil:
		if failures := otherEtcdErrors(etcd.Data); len(failures) > 0 {
			unread = append(unread, "that etcd is healthy ("+strings.Join(failures, "; ")+")")
		}
	}

	if len(unread) > 0 {
		f.add(collections.FindingNodeUnread, m.machineID(), m.label()+" answers, but did not report "+strings.Join(unread, ", nor ")+".")
	}
}

// checkUUIDs reports members whose UUID another machine claims too, in this cluster or not.
func (d *decision) checkUUIDs(f *findings) {
	holders := map[string]int{}

	for _, m := range d.members {
		holders[m.uuid()]++
	}

	for _, machine := range d.Machines {
		if !d.taken[machine] {
			holders[machine.Hardware.UUID]++
		}
	}

	for _, m := range d.members {
		if uuid := m.uuid(); holders[uuid] > 1 && talosx.UsableUUID(uuid) {
			*f = append(*f, collections.DuplicateUUIDFinding(m.machineID(), m.label(), uuid))
		}
	}
}

// uuid is the UUID of the member's host. The one in a leftover Node does not count.
func (m *member) uuid() string {
	switch {
	case m.node != nil:
		return m.node.UUID
	case m.machine != nil:
		return m.machine.Hardware.UUID
	default:
		return ""
	}
}

// sections is the member's snapshot, which is empty if it gave none.
func (m *member) sections() *talosx.Snapshot {
	if m.snapshot == nil {
		return &talosx.Snapshot{}
	}

	return m.snapshot
}
