package clustersync

import (
	"fmt"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
)

// stagedConfigSince is the first version of Talos that shows a staged config.
const stagedConfigSince = "v1.10.0"

func (d *decision) checkOutcome(f *findings, m *member) {
	switch {
	case m.outcome == collections.OutcomeElsewhere:
		f.add("member_elsewhere", collections.SeverityWarning, "",
			m.label()+" is a member, but its machine is recorded in another cluster or is someone else's.",
			"Have it released from the other cluster, or have its network shared with this cluster's owner, and sync again.")
	case m.outcome == collections.OutcomeStale:
		// What Kubernetes and etcd keep of it has findings of its own.
		if m.kubernetes == nil && m.etcd == nil {
			f.add("member_stale", collections.SeverityWarning, m.machineID(),
				m.label()+" is still listed by discovery, but has been reset, removed or replaced.", "Wait: discovery forgets it within 30 minutes.")
		}
	case m.node == nil:
		f.addUnreachable(m.machineID(), m.label()+" does not answer: "+m.silence)
	default:
		m.checkHealth(f)
	}
}

func (f *findings) addUnreachable(machine, message string) {
	f.offer(intent.RemoveNode, "node_unreachable", collections.SeverityError, machine, message,
		"Check its power and network. If it is gone for good, unassign it as dead (a remove_node intent).")
}

// removal words how to clear away what is left of a member. Only a silent machine of this cluster
// can be removed as dead: for the old name of a living node, or one with no record, there is only command.
func (m *member) removal(command string) (action intent.Kind, remedy string) {
	if m.node == nil && m.machine != nil {
		return intent.RemoveNode, "Unless it is coming back, unassign it as dead (a remove_node intent). That deletes its Node and any etcd member."
	}

	return "", "Unless it is coming back, run " + command + "."
}

// checkAgreement says where the sources disagree about a member that answers.
func (d *decision) checkAgreement(f *findings, m *member) {
	seen := d.observation
	controlPlane := m.role() == collections.ControlPlane

	if m.discovery == nil && len(seen.Discovery.Items) > 0 {
		f.add("not_in_discovery", collections.SeverityWarning, m.machineID(),
			m.label()+" answers as a member, but discovery does not list it.", "Check that it can reach the discovery service.")
	}

	if m.kubernetes == nil && seen.Kubernetes.Read {
		f.offer(actionLogs, "not_in_kubernetes", collections.SeverityWarning, m.machineID(),
			m.label()+" answers as a member, but Kubernetes has no Node for it.", "Read the kubelet's log to see why it does not register.")
	}

	if m.etcd == nil && controlPlane && seen.Etcd.Read {
		f.offer(actionLogs, "not_in_etcd", collections.SeverityWarning, m.machineID(),
			m.label()+" is a control plane, but no member of etcd.", "Read its etcd log to see why it does not join.")
	}

	if m.kubernetes != nil && m.kubernetes.ControlPlane != controlPlane && (!controlPlane || !d.isJoining(m)) {
		f.add("role_mismatch", collections.SeverityWarning, m.machineID(),
			fmt.Sprintf("Talos reports %s as a %s, but its Node's control-plane label says otherwise.", m.label(), m.role()),
			"Correct the node-role.kubernetes.io/control-plane label.")
	}
}

// isJoining reports whether the member may be so new that Talos has yet to label its Node, which can be Ready before that.
func (d *decision) isJoining(m *member) bool {
	isNew := d.hadMachines && (m.outcome == collections.OutcomeCreated || m.outcome == collections.OutcomeAssigned)

	return isNew || !m.ready() || m.machine != nil && m.machine.Status == collections.Pending
}

// checkRemains reports what Kubernetes and etcd keep of a node that has gone.
func (d *decision) checkRemains(f *findings, m *member) {
	reset := m.outcome == collections.OutcomeStale
	// Discovery forgets a dead node after half an hour. Its silence counts only while it lists the living.
	forgotten := m.node == nil && m.discovery == nil && d.discoveryWorks()

	if m.kubernetes != nil && (reset || forgotten && !m.kubernetes.Ready) {
		action, remedy := m.removal("`kubectl delete node` on it")
		f.offer(action, "node_leftover", collections.SeverityWarning, m.machineID(),
			"Kubernetes still has the Node "+m.kubernetes.Name+", whose machine has been reset, renamed or gone for a while.", remedy)
	}

	onlyInEtcd := m.node == nil && m.discovery == nil && m.kubernetes == nil && d.observation.Kubernetes.Read
	if m.etcd != nil && (reset || forgotten || onlyInEtcd || m.role() != collections.ControlPlane) {
		f.addStaleEtcdMember(m, m.etcd.ID)
	}
}

func (d *decision) discoveryWorks() bool {
	for _, m := range d.members {
		if m.node != nil && m.discovery == nil {
			return false
		}
	}

	return true
}

// checkPending reports work on a node that was begun and not finished.
func (m *member) checkPending(f *findings) {
	if m.kubernetes != nil && m.kubernetes.Cordoned {
		f.offer(intent.Uncordon, "node_cordoned", collections.SeverityWarning, m.machineID(),
			m.label()+" is cordoned, so it takes no new pods.", "Once the work on it is done, uncordon it (an uncordon intent).")
	}

	if status := m.sections().Status.Data; status != nil && status.ConfigStaged != nil && *status.ConfigStaged {
		f.offer(intent.Reboot, "config_staged", collections.SeverityWarning, m.machineID(),
			m.label()+" has a staged config that awaits a reboot.", "Reboot it (a reboot intent) at a time of your choice, before an outage applies the config for you.")
	}
}

// checkUnread says what a member that answers did not tell, where a finding depends on it.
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
		if complaints := etcdComplaints(etcd.Data); len(complaints) > 0 {
			unread = append(unread, "that etcd is well ("+strings.Join(complaints, "; ")+")")
		}
	}

	if len(unread) > 0 {
		f.offer(actionSync, "node_unread", collections.SeverityWarning, m.machineID(),
			m.label()+" answers, but did not tell "+strings.Join(unread, ", nor ")+".",
			"Sync again. If it stays so, check the talosconfig's role and read the node's logs.")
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
			f.add("duplicate_uuid", collections.SeverityWarning, m.machineID(),
				m.label()+" has the UUID "+uuid+", and so has another machine.",
				"Give each its own, in the firmware, the hypervisor or Talos's META key 0x0f. If one record is of hardware that is gone, delete it.")
		}
	}
}

// uuid is that of the member's host. A leftover Node's word does not count.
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
