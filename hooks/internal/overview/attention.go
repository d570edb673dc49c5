package overview

import (
	"cmp"
	"slices"

	"talos-manager/collections"
	"talos-manager/jobs"
)

const codeConnectionError = "connection_error"

// concern is a finding, and where it was made.
type concern struct {
	collections.Finding
	Cluster     string `json:"cluster"`
	ClusterName string `json:"cluster_name"`
	Network     string `json:"network"`
	NetworkName string `json:"network_name"`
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

	intents := map[string][]halted{}
	for _, h := range f.halted {
		intents[h.Cluster] = append(intents[h.Cluster], h)
	}

	all := []concern{}
	clusterNames, reported := map[string]string{}, map[string]bool{}
	for _, c := range f.clusters {
		clusterNames[c.ID] = c.Name
		for _, finding := range clusterFindings(c.findings(), late[target{collections.KindSync, c.ID}], intents[c.ID]) {
			all = append(all, concern{Finding: finding, Cluster: c.ID, ClusterName: c.Name})
			if finding.Code == "node_unreachable" || finding.Code == "machine_missing" {
				reported[finding.Machine] = true
			}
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
		place := concern{Network: s.Network, NetworkName: networkNames[s.Network]}
		if name, shared := clusterNames[s.Cluster]; shared {
			place = concern{Cluster: s.Cluster, ClusterName: name}
		}
		for _, place.Finding = range s.findings(reported[s.ID]) {
			all = append(all, place)
		}
	}
	slices.SortStableFunc(all, func(a, b concern) int { return collections.WorstFirst(a.Finding, b.Finding) })
	return all
}

func (c cluster) findings() []collections.Finding {
	if c.Failure == "" {
		return c.Findings
	}
	return append([]collections.Finding{{
		Code: codeConnectionError, Severity: collections.SeverityError, Action: "sync",
		Message: "The cluster cannot be reached: " + c.Failure,
		Remedy:  "Check its endpoints and its talosconfig, then sync it.",
	}}, c.Findings...)
}

func (n network) findings() []collections.Finding {
	if n.Failure == "" {
		return nil
	}
	return []collections.Finding{{
		Code: "scan_failed", Severity: collections.SeverityError, Action: "scan",
		Message: "The last scan failed: " + n.Failure,
		Remedy:  "Remove the cause, then scan the network again.",
	}}
}

// findings leaves out its silence if its cluster has reported that.
func (s stray) findings(reported bool) []collections.Finding {
	var findings []collections.Finding
	name := cmp.Or(s.Hostname, s.Address, s.ID)
	if s.Lifecycle == collections.Unreachable && !reported {
		silent := collections.Finding{
			Code: "machine_unreachable", Severity: collections.SeverityWarning, Machine: s.ID,
			Message: name + " no longer answers.", Remedy: "Check its power and network.",
		}
		if s.Cluster == "" {
			silent.Action, silent.Remedy = "delete_machine", silent.Remedy+" If it is gone for good, delete it."
		}
		findings = append(findings, silent)
	}
	if s.Duplicate && s.Cluster == "" {
		findings = append(findings, collections.Finding{
			Code: "duplicate_uuid", Severity: collections.SeverityWarning, Machine: s.ID,
			Message: name + " reports the same UUID as another machine.",
			Remedy:  "Give it a UUID of its own, in its firmware or its virtual machine's settings.",
		})
	}
	if s.Adrift && s.Cluster == "" && s.Lifecycle != collections.Unknown {
		findings = append(findings, collections.Finding{
			Code: "machine_out_of_range", Severity: collections.SeverityWarning, Machine: s.ID, Action: "edit_network",
			Message: name + " is outside its network's range or port, so no scan checks it.",
			Remedy:  "Edit its network, or add one that holds it. If it is gone for good, delete it.",
		})
	}
	if s.Mismatch {
		findings = append(findings, collections.Finding{
			Code: "serial_mismatch", Severity: collections.SeverityWarning, Machine: s.ID, Action: "edit_labels",
			Message: name + " reports another serial than the imported one, so its notes and labels may be another machine's.",
			Remedy:  "Check them, then correct or remove its label `serial`.",
		})
	}
	return findings
}
