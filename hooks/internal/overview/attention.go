package overview

import (
	"cmp"
	"slices"

	"talos-manager/collections"
	"talos-manager/jobs"
)

// concern is a finding with the cluster or network that it belongs to. The API calls it a Concern too.
type concern struct {
	collections.Finding
	Cluster     string `json:"cluster"`
	ClusterName string `json:"cluster_name"`
	Network     string `json:"network"`
	NetworkName string `json:"network_name"`
}

// concerns lists all that needs attention, the worst first. Overdue runs that the user may not see are left out.
func (f *fleet) concerns(overdue []jobs.Overdue) []concern {
	type target struct {
		kind collections.RunKind
		id   string
	}
	late := map[target][]collections.Finding{}
	for _, o := range overdue {
		late[target{collections.RunKind(o.Kind), o.ID}] = []collections.Finding{o.Finding}
	}

	intents := map[string][]haltedIntent{}
	for _, h := range f.halted {
		intents[h.Cluster] = append(intents[h.Cluster], h)
	}

	all := []concern{}
	clusterNames, reported := map[string]string{}, map[string]bool{}
	for _, c := range f.clusters {
		clusterNames[c.ID] = c.Name
		for _, finding := range clusterFindings(c.findings(), late[target{collections.KindSync, c.ID}], intents[c.ID]) {
			all = append(all, concern{Finding: finding, Cluster: c.ID, ClusterName: c.Name})
			if finding.Is(collections.FindingNodeUnreachable, collections.FindingMachineMissing) {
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
	for _, m := range f.flagged {
		place := concern{Network: m.Network, NetworkName: networkNames[m.Network]}
		if name, shared := clusterNames[m.Cluster]; shared {
			place = concern{Cluster: m.Cluster, ClusterName: name}
		}
		for _, place.Finding = range m.findings(reported[m.ID]) {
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
	return append([]collections.Finding{collections.FindingConnectionError.New("", "The cluster cannot be reached: "+c.Failure)}, c.Findings...)
}

func (n network) findings() []collections.Finding {
	if n.Failure == "" {
		return nil
	}
	return []collections.Finding{collections.FindingScanFailed.New("", "The last scan failed: "+n.Failure)}
}

// findings leaves out that the machine is unreachable if its cluster has already reported that.
func (m flaggedMachine) findings(reported bool) []collections.Finding {
	var findings []collections.Finding
	name := cmp.Or(m.Hostname, m.Address, m.ID)
	if m.Lifecycle == collections.Unreachable && !reported {
		finding := collections.FindingMachineUnreachable.New(m.ID, name+" no longer answers.")
		if m.Cluster != "" { // an assigned machine is deleted only through its cluster
			finding.Action, finding.Remedy = "", "Check its power and network."
		}
		findings = append(findings, finding)
	}
	if m.Duplicate && m.Cluster == "" {
		findings = append(findings, collections.DuplicateUUIDFinding(m.ID, name, m.UUID))
	}
	if m.OutOfRange && m.Cluster == "" && m.Lifecycle != collections.Unknown {
		findings = append(findings, collections.FindingMachineOutOfRange.New(m.ID,
			name+" is outside its network's range or port, so no scan checks it."))
	}
	if m.Mismatch {
		findings = append(findings, collections.FindingSerialMismatch.New(m.ID,
			name+" reports another serial than the imported one, so its notes and labels may be another machine's."))
	}
	return findings
}
