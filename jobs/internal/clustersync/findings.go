package clustersync

import (
	"cmp"
	"fmt"
	"slices"

	"talos-manager/collections"
)

// findings collects what deserves attention.
type findings []collections.Finding

func (f *findings) add(code string, severity collections.Severity, machine, message, remedy string) {
	*f = append(*f, collections.Finding{Code: code, Severity: severity, Machine: machine, Message: message, Remedy: remedy})
}

// findings lists what the sync found amiss, the most severe first.
func (d *decision) findings() []collections.Finding {
	var f findings

	d.checkSources(&f)

	for _, m := range d.members {
		d.checkOutcome(&f, m)

		if m.node != nil {
			d.checkAgreement(&f, m)
		}
	}

	for _, machine := range d.missing {
		f.add("machine_missing", collections.SeverityWarning, machine.ID,
			machine.Label()+" is assigned to this cluster, but is no longer one of its members.",
			"If it has left for good, release it. Otherwise find out why it does not rejoin.")
	}

	order := []collections.Severity{collections.SeverityError, collections.SeverityWarning, collections.SeverityInfo}
	slices.SortStableFunc(f, func(a, b collections.Finding) int {
		return cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity))
	})

	return f
}

// checkSources says which lists could not be had.
func (d *decision) checkSources(f *findings) {
	seen := d.observation

	switch {
	case seen.KubernetesDenied:
		f.add("kubernetes_denied", collections.SeverityWarning, "",
			"The talosconfig's role cannot fetch a kubeconfig, so Kubernetes nodes, conditions and versions are unavailable. Readiness comes from Talos's own machine status.",
			"Provide a talosconfig with the os:admin role to see them.")
	case !seen.Kubernetes.Read:
		f.add("kubernetes_unreachable", collections.SeverityError, "",
			"The Kubernetes API could not be read, so readiness comes from Talos's own machine status: "+seen.Kubernetes.Error,
			"Check that the Kubernetes endpoint, or port 6443 of a control plane, can be reached from here.")
	}

	if !seen.Etcd.Read {
		f.add("etcd_unreadable", collections.SeverityError, "",
			"etcd's member list could not be read: "+cmp.Or(seen.Etcd.Error, "no control plane answered"),
			"If the cluster is new, bootstrap one control plane. Otherwise read the etcd service's log on the control planes.")
	}

	switch {
	case !seen.Discovery.Read:
		f.add("discovery_unreadable", collections.SeverityWarning, "",
			"Talos's list of members could not be read: "+seen.Discovery.Error, "Sync again, and check the talosconfig's role.")
	case len(seen.Discovery.Items) == 0:
		f.add("discovery_off", collections.SeverityInfo, "",
			"Cluster discovery is off, so Talos itself lists no members.", "Set cluster.discovery.enabled, unless it is off on purpose.")
	}

	if !seen.Kubernetes.Read && len(seen.Discovery.Items) < len(d.members) {
		f.add("members_incomplete", collections.SeverityWarning, "",
			"The list of members may be incomplete: neither discovery nor Kubernetes lists them all.",
			"Add the workers' addresses to the cluster's nodes.")
	}
}

func (d *decision) checkOutcome(f *findings, m *member) {
	switch {
	case m.outcome == collections.OutcomeElsewhere:
		f.add("member_elsewhere", collections.SeverityWarning, "",
			m.label()+" is a member, but its machine is recorded in another cluster or is someone else's.",
			"Have it released from the other cluster, or have its network shared with this cluster's owner, and sync again.")
	case m.outcome == collections.OutcomeStale:
		f.add("member_stale", collections.SeverityWarning, m.machineID(),
			m.label()+" is still listed, but has been reset or replaced.",
			"Remove what is left of it from Kubernetes and etcd. Discovery forgets it within 30 minutes.")
	case m.node == nil:
		f.add("node_unreachable", collections.SeverityError, m.machineID(),
			m.label()+" does not answer: "+m.silence, "Check its power and network. If it is gone for good, remove it from the cluster.")
	case !m.ready(d.observation.Kubernetes.Read):
		f.add("node_not_ready", collections.SeverityError, m.machineID(),
			m.label()+" is not Ready.", "Read its conditions and the kubelet's log.")
	}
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
		f.add("not_in_kubernetes", collections.SeverityWarning, m.machineID(),
			m.label()+" answers as a member, but Kubernetes has no Node for it.", "Read the kubelet's log to see why it does not register.")
	}

	if m.etcd == nil && controlPlane && seen.Etcd.Read {
		f.add("not_in_etcd", collections.SeverityWarning, m.machineID(),
			m.label()+" is a control plane, but no member of etcd.", "Read its etcd log to see why it does not join.")
	}

	if m.kubernetes != nil && m.kubernetes.ControlPlane != controlPlane {
		f.add("role_mismatch", collections.SeverityWarning, m.machineID(),
			fmt.Sprintf("Talos reports %s as a %s, but its Node's control-plane label says otherwise.", m.label(), m.role()),
			"Correct the node-role.kubernetes.io/control-plane label.")
	}
}

func (m *member) machineID() string {
	if m.machine == nil {
		return ""
	}

	return m.machine.ID
}

// health is ready only if every member is here, answers and is Ready.
func (d *decision) health() collections.ClusterStatus {
	unwell := func(m *member) bool { return m.machine == nil || !m.ready(d.observation.Kubernetes.Read) }
	// A reader's talosconfig never sees Kubernetes. For any other, that is a fault.
	kubernetesDown := !d.observation.Kubernetes.Read && !d.observation.KubernetesDenied
	if kubernetesDown || len(d.missing) > 0 || slices.ContainsFunc(d.members, unwell) {
		return collections.ClusterDegraded
	}

	return collections.ClusterReady
}
