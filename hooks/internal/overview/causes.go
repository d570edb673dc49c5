package overview

import (
	"cmp"
	"fmt"
	"slices"
)

// maxPerCause bounds the findings that one cause lists.
const maxPerCause = 20

// cause is one row of what needs attention: a lone concern, or a heading for those of one kind in one place.
type cause struct {
	concern
	// Count is how many findings it stands for. If that is more than one, Findings has the first of them.
	Count    int       `json:"count"`
	Findings []concern `json:"findings"`
}

// headings word several findings of one code.
var headings = map[string]struct{ message, remedy string }{
	"node_unreachable":     {"%d members do not answer.", "Check their power and network."},
	"node_not_ready":       {"%d members are not ready.", "Read their conditions and logs."},
	"node_unchecked":       {"%d members are not known to be ready.", "Sync the cluster."},
	"node_reset":           {"%d members are in maintenance mode.", "Sync the cluster to see what is left of them."},
	"node_cordoned":        {"%d members are cordoned.", "Once the work on them is done, uncordon them."},
	"node_unread":          {"%d members did not tell all that was asked.", "Sync again, and check the talosconfig's role."},
	"config_staged":        {"%d members have a staged config that awaits a reboot.", "Reboot them at a time of your choice."},
	"static_pod_not_ready": {"%d control planes have a static pod that is not ready.", "Read the pods' logs."},
	"api_server_not_ready": {"%d API servers do not serve.", "Read their logs, and check etcd."},
	"endpoint_dead":        {"%d endpoints do not answer as members.", "Bring them back, or edit the cluster's endpoints."},
	"machine_missing":      {"%d of its machines are no longer members.", "Release those that have left for good."},
	"machine_unreachable":  {"%d machines no longer answer.", "Check their power and network."},
	"machine_out_of_range": {"%d machines are outside their network's range or port, so no scan checks them.", "Edit the network, or add one that holds them."},
	"serial_mismatch":      {"%d machines report another serial than the imported one.", "Check their notes and labels."},
	"duplicate_uuid":       {"%d machines share a UUID with another.", "Give each its own."},
}

// sharedActions serve all the findings of a cause at once.
var sharedActions = []string{"sync", "uncordon", "edit_cluster", "edit_network"}

// causesOf folds concerns, which come worst first, so that one outage is one row and not one for each node.
func causesOf(concerns []concern) []cause {
	type key struct{ cluster, network, code, intent string }

	cutOff := map[string]bool{}
	for _, c := range concerns {
		if c.Code == codeConnectionError {
			cutOff[c.Cluster] = true
		}
	}

	causes, places := []cause{}, map[key]int{}
	for _, c := range concerns {
		k := key{c.Cluster, c.Network, c.Code, c.Intent}
		if cutOff[c.Cluster] && (c.Code == "node_unreachable" || c.Code == "endpoint_dead") {
			k.code = codeConnectionError // which precedes them
		}
		i, known := places[k]
		if !known {
			i, places[k] = len(causes), len(causes)
			causes = append(causes, cause{concern: c})
		}
		if causes[i].Count++; causes[i].Count <= maxPerCause {
			causes[i].Findings = append(causes[i].Findings, c)
		}
	}
	for i := range causes {
		causes[i].head()
	}
	return causes
}

// head turns the first finding into a heading for them all.
func (c *cause) head() {
	if c.Count == 1 {
		c.Findings = []concern{}
		return
	}
	if c.Code == codeConnectionError {
		return
	}
	heading, worded := headings[c.Code]
	if worded {
		c.Message = fmt.Sprintf(heading.message, c.Count)
	} else {
		c.Message = fmt.Sprintf("%s (And %d more of this kind.)", c.Message, c.Count-1)
	}
	c.Remedy = cmp.Or(heading.remedy, c.Remedy)
	if c.Machine != "" && !slices.Contains(sharedActions, c.Action) {
		c.Action = ""
	}
	c.Machine = ""
}
