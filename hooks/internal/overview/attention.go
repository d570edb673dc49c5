package overview

import (
	"cmp"
	"slices"

	"talos-manager/collections"
	"talos-manager/jobs"
)

// severities are in rising order.
var severities = []collections.Severity{collections.SeverityInfo, collections.SeverityWarning, collections.SeverityError}

// concern is a finding, and where it was made.
type concern struct {
	collections.Finding
	Cluster     string `json:"cluster"`
	ClusterName string `json:"cluster_name"`
	Network     string `json:"network"`
	NetworkName string `json:"network_name"`
}

func worstFirst(a, b collections.Finding) int {
	return slices.Index(severities, b.Severity) - slices.Index(severities, a.Severity)
}

// concerns lists all that needs attention, the worst first. Of overdue it takes what the fleet holds.
func (f *fleet) concerns(overdue []jobs.Overdue) []concern {
	type target struct {
		kind collections.RunKind
		id   string
	}
	late := map[target][]collections.Finding{}
	for _, o := range overdue {
		late[target{collections.RunKind(o.Kind), o.ID}] = []collections.Finding{o.Finding}
	}

	all := []concern{}
	for _, c := range f.clusters {
		for _, finding := range slices.Concat(c.findings(), late[target{collections.KindSync, c.ID}]) {
			all = append(all, concern{Finding: finding, Cluster: c.ID, ClusterName: c.Name})
		}
	}
	networkNames := map[string]string{}
	for _, n := range f.networks {
		networkNames[n.ID] = n.Name
		for _, finding := range slices.Concat(n.findings(), late[target{collections.KindScan, n.ID}]) {
			all = append(all, concern{Finding: finding, Network: n.ID, NetworkName: n.Name})
		}
	}
	for _, s := range f.strays {
		for _, finding := range s.findings() {
			all = append(all, concern{Finding: finding, Network: s.Network, NetworkName: networkNames[s.Network]})
		}
	}
	slices.SortStableFunc(all, func(a, b concern) int { return worstFirst(a.Finding, b.Finding) })
	return all
}

func (c cluster) findings() []collections.Finding {
	if c.Failure == "" {
		return c.Findings
	}
	return append([]collections.Finding{{
		Code: "connection_error", Severity: collections.SeverityError,
		Message: "The cluster cannot be reached: " + c.Failure,
		Remedy:  "Check its endpoints and its talosconfig, then sync it.",
	}}, c.Findings...)
}

func (n network) findings() []collections.Finding {
	if n.Failure == "" {
		return nil
	}
	return []collections.Finding{{
		Code: "scan_failed", Severity: collections.SeverityError,
		Message: "The last scan failed: " + n.Failure,
		Remedy:  "Remove the cause, then scan the network again.",
	}}
}

func (s stray) findings() []collections.Finding {
	var findings []collections.Finding
	name := cmp.Or(s.Hostname, s.Address, s.ID)
	if s.Lifecycle == collections.Unreachable {
		findings = append(findings, collections.Finding{
			Code: "machine_unreachable", Severity: collections.SeverityWarning, Machine: s.ID,
			Message: name + " no longer answers.",
			Remedy:  "Check its power and network. If it is gone for good, delete it.",
		})
	}
	if s.Duplicate {
		findings = append(findings, collections.Finding{
			Code: "duplicate_uuid", Severity: collections.SeverityWarning, Machine: s.ID,
			Message: name + " reports the same UUID as another machine.",
			Remedy:  "Give it a UUID of its own, in its firmware or its virtual machine's settings.",
		})
	}
	return findings
}
