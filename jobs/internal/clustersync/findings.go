package clustersync

import (
	"cmp"
	"slices"
	"time"

	"talos-manager/collections"
)

// credentialNotice is how long before its end a certificate is reported.
const credentialNotice = 30 * 24 * time.Hour

// findings collects what needs attention.
type findings []collections.Finding

func (f *findings) add(code collections.FindingCode, machine, message string) {
	*f = append(*f, code.New(machine, message))
}

// addManual adds a finding to which the code's usual action and remedy do not apply.
func (f *findings) addManual(code collections.FindingCode, machine, message, remedy string) {
	finding := code.New(machine, message)
	finding.Action, finding.Remedy = "", remedy
	*f = append(*f, finding)
}

// findings lists what the sync found wrong, the most severe first.
func (d *decision) findings(now time.Time) []collections.Finding {
	var f findings

	d.checkSources(&f)
	d.checkEndpoints(&f)
	d.checkCredential(&f, now)
	d.checkEtcd(&f)
	d.checkVersions(&f)
	d.checkUUIDs(&f)

	for _, m := range d.members {
		d.checkOutcome(&f, m)
		d.checkLeftovers(&f, m)

		if m.node != nil {
			d.checkAgreement(&f, m)
			m.checkPending(&f)
			d.checkUnread(&f, m)
			d.checkAPIServerAsked(&f, m)
		}
	}

	for _, machine := range d.missing {
		f.add(collections.FindingMachineMissing, machine.ID,
			machine.Label()+" is assigned to this cluster, but is no longer one of its members.")
	}

	slices.SortStableFunc(f, collections.WorstFirst)

	return f
}

// checkSources reports the member lists that could not be read.
func (d *decision) checkSources(f *findings) {
	seen := d.observation

	switch {
	case seen.KubernetesDenied:
		f.add(collections.FindingKubernetesDenied, "",
			"The talosconfig's role cannot fetch a kubeconfig, so Kubernetes nodes, conditions and versions are unavailable. Readiness comes from Talos's own machine status.")
	case !seen.Kubernetes.Read:
		f.add(collections.FindingKubernetesUnreachable, "",
			"The Kubernetes API could not be read, so readiness comes from Talos's own machine status: "+seen.Kubernetes.Error)
	}

	if !seen.Etcd.Read {
		f.add(collections.FindingEtcdUnreadable, "",
			"etcd's member list could not be read: "+cmp.Or(seen.Etcd.Error, "no control plane answered"))
	}

	switch {
	case !seen.Discovery.Read:
		f.add(collections.FindingDiscoveryUnreadable, "", "Talos's list of members could not be read: "+seen.Discovery.Error)
	case len(seen.Discovery.Items) == 0:
		f.add(collections.FindingDiscoveryOff, "", "Cluster discovery is off, so Talos itself lists no members.")
	}

	if !seen.Kubernetes.Read && len(seen.Discovery.Items) < len(d.members) {
		f.add(collections.FindingMembersIncomplete, "",
			"The list of members may be incomplete: neither discovery nor Kubernetes lists them all.")
	}
}

// checkEndpoints checks the cluster's configured endpoints, not the control planes that are used beside them.
func (d *decision) checkEndpoints(f *findings) {
	for _, answer := range d.observation.Answers {
		if !answer.Endpoint || !slices.Contains(d.Cluster.Endpoints, answer.Target) {
			continue
		}

		switch {
		case slices.Contains(d.vips, answer.address()):
			f.add(collections.FindingEndpointIsVIP, "",
				"The endpoint "+answer.Target+" is a VIP. It depends on etcd, so it disappears exactly when the cluster needs repair.")
		case answer.Node == nil:
			f.add(collections.FindingEndpointDead, "", "The endpoint "+answer.Target+" does not answer as a member: "+answer.Error)
		}
	}
}

func (d *decision) checkCredential(f *findings, now time.Time) {
	if expires := d.Cluster.CredentialExpires; !expires.IsZero() && expires.Sub(now) < credentialNotice {
		f.add(collections.FindingCredentialExpiring, "",
			"The talosconfig's certificate expires on "+expires.UTC().Format(time.DateOnly)+".")
	}
}

func (m *member) machineID() string {
	if m.machine == nil {
		return ""
	}

	return m.machine.ID
}
