package clustersync

import (
	"cmp"
	"slices"
	"time"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// credentialNotice is how long before its end a certificate is reported.
const credentialNotice = 30 * 24 * time.Hour

// findings collects what deserves attention.
type findings []collections.Finding

// The actions that carry out a remedy, besides requesting an intent, which goes by its kind.
const (
	actionSync               = "sync"
	actionLogs               = "logs"
	actionRelease            = "release"
	actionEditCluster        = "edit_cluster"
	actionReplaceTalosconfig = "replace_talosconfig"
)

// add is for a finding whose remedy lies outside Talos Manager.
func (f *findings) add(code string, severity collections.Severity, machine, message, remedy string) {
	f.offer("", code, severity, machine, message, remedy)
}

func (f *findings) offer(action intent.Kind, code string, severity collections.Severity, machine, message, remedy string) {
	*f = append(*f, collections.Finding{Code: code, Severity: severity, Machine: machine, Message: message, Remedy: remedy, Action: string(action)})
}

// Unverified reports whether a finding's code means that something could not be read, so that other findings may be missing.
func Unverified(code string) bool {
	return slices.Contains([]string{
		"kubernetes_denied", "kubernetes_unreachable", "etcd_unreadable", "discovery_unreadable",
		"members_incomplete", "node_unreachable", "node_unread", "node_unchecked", "versions_unknown",
	}, code)
}

// findings lists what the sync found amiss, the most severe first.
func (d *decision) findings() []collections.Finding {
	var f findings

	d.checkSources(&f)
	d.checkEndpoints(&f)
	d.checkCredential(&f, time.Now())
	d.checkEtcd(&f)
	d.checkVersions(&f)
	d.checkUUIDs(&f)

	for _, m := range d.members {
		d.checkOutcome(&f, m)
		d.checkRemains(&f, m)

		if m.node != nil {
			d.checkAgreement(&f, m)
			m.checkPending(&f)
			d.checkUnread(&f, m)
			d.checkAPIServerAsked(&f, m)
		}
	}

	for _, machine := range d.missing {
		f.offer(actionRelease, "machine_missing", collections.SeverityWarning, machine.ID,
			machine.Label()+" is assigned to this cluster, but is no longer one of its members.",
			"If it has left for good, release it. Otherwise find out why it does not rejoin.")
	}

	slices.SortStableFunc(f, collections.WorstFirst)

	return f
}

// checkSources says which lists could not be had.
func (d *decision) checkSources(f *findings) {
	seen := d.observation

	switch {
	case seen.KubernetesDenied:
		f.offer(actionReplaceTalosconfig, "kubernetes_denied", collections.SeverityWarning, "",
			"The talosconfig's role cannot fetch a kubeconfig, so Kubernetes nodes, conditions and versions are unavailable. Readiness comes from Talos's own machine status.",
			"Provide a talosconfig with the os:admin role to see them.")
	case !seen.Kubernetes.Read:
		f.offer(actionEditCluster, "kubernetes_unreachable", collections.SeverityError, "",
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
		f.offer(actionSync, "discovery_unreadable", collections.SeverityWarning, "",
			"Talos's list of members could not be read: "+seen.Discovery.Error, "Sync again, and check the talosconfig's role.")
	case len(seen.Discovery.Items) == 0:
		f.add("discovery_off", collections.SeverityInfo, "",
			"Cluster discovery is off, so Talos itself lists no members.", "Set cluster.discovery.enabled, unless it is off on purpose.")
	}

	if !seen.Kubernetes.Read && len(seen.Discovery.Items) < len(d.members) {
		f.offer(actionEditCluster, "members_incomplete", collections.SeverityWarning, "",
			"The list of members may be incomplete: neither discovery nor Kubernetes lists them all.",
			"Edit the cluster, and add the workers' addresses to its nodes.")
	}
}

// checkEndpoints looks at the endpoints that people gave, not at the control planes that stand in for them.
func (d *decision) checkEndpoints(f *findings) {
	for _, answer := range d.observation.Answers {
		if !answer.Endpoint || !slices.Contains(d.Cluster.Endpoints, answer.Target) {
			continue
		}

		switch {
		case slices.Contains(d.vips, answer.address()):
			f.offer(actionEditCluster, "endpoint_is_vip", collections.SeverityWarning, "",
				"The endpoint "+answer.Target+" is a VIP. It depends on etcd, so it is gone just when the cluster needs repair.",
				"Edit the cluster, and replace it with the control planes' own addresses.")
		case answer.Node == nil:
			f.offer(actionEditCluster, "endpoint_dead", collections.SeverityWarning, "",
				"The endpoint "+answer.Target+" does not answer as a member: "+answer.Error,
				"Bring it back, or edit the cluster and remove it from the endpoints.")
		}
	}
}

func (d *decision) checkCredential(f *findings, now time.Time) {
	if expires := d.Cluster.CredentialExpires; !expires.IsZero() && expires.Sub(now) < credentialNotice {
		f.offer(intent.RenewTalosconfig, "credential_expiring", collections.SeverityWarning, "",
			"The talosconfig's certificate expires on "+expires.UTC().Format(time.DateOnly)+".",
			"Renew the talosconfig while it still works (a renew_talosconfig intent), or replace it with a newer one.")
	}
}

func (m *member) machineID() string {
	if m.machine == nil {
		return ""
	}

	return m.machine.ID
}
