package overview

import (
	"fmt"

	"talos-manager/collections"
)

// maxPerCause bounds the findings that one cause lists.
const maxPerCause = 20

// cause is one row of the attention list: a single finding, or a heading for those with one code in one cluster or network.
type cause struct {
	concern
	// Count is how many findings it stands for. If that is more than one, Findings has the first of them.
	Count    int       `json:"count"`
	Findings []concern `json:"findings"`
}

// headings holds the message and remedy for several findings with one code.
var headings = map[collections.FindingCode]struct{ message, remedy string }{
	collections.FindingNodeUnreachable:    {"%d members do not answer.", "Check their power and network."},
	collections.FindingNodeNotReady:       {"%d members are not ready.", "Read their conditions and logs."},
	collections.FindingNodeUnchecked:      {"%d members are not known to be ready.", "Sync the cluster."},
	collections.FindingNodeReset:          {"%d members are in maintenance mode.", "Sync the cluster to see whether Kubernetes or etcd still lists them."},
	collections.FindingNodeCordoned:       {"%d members are cordoned.", "Once the work on them is done, uncordon them."},
	collections.FindingNodeUnread:         {"%d members could not be read in full.", "Sync again, and check the talosconfig's role."},
	collections.FindingConfigStaged:       {"%d members have a staged config that awaits a reboot.", "Reboot them at a time of your choice."},
	collections.FindingStaticPodNotReady:  {"%d control planes have a static pod that is not ready.", "Read the pods' logs."},
	collections.FindingAPIServerNotReady:  {"%d API servers are not ready.", "Read their logs, and check etcd."},
	collections.FindingEndpointDead:       {"%d endpoints do not answer as members.", "Bring them back, or edit the cluster's endpoints."},
	collections.FindingMachineMissing:     {"%d of its machines are no longer members.", "Release those that have left for good."},
	collections.FindingMachineUnreachable: {"%d machines no longer answer.", "Check their power and network."},
	collections.FindingMachineOutOfRange:  {"%d machines are outside their network's range or port, so no scan checks them.", "Edit the network, or add one that holds them."},
	collections.FindingSerialMismatch:     {"%d machines report another serial than the imported one.", "Check their notes and labels."},
	collections.FindingDuplicateUUID:      {"%d machines share a UUID with another.", "Give each its own."},
}

// oneActionForAll lists the codes of findings about a machine whose action remedies all of a cause at once.
var oneActionForAll = []collections.FindingCode{
	collections.FindingNodeReset, collections.FindingNodeUnchecked, collections.FindingNodeUnread,
	collections.FindingNodeCordoned, collections.FindingMachineOutOfRange,
}

// causesOf groups concerns, which come worst first, so that one outage is one row and not one for each node.
func causesOf(concerns []concern) []cause {
	type key struct{ cluster, network, code, intent string }

	unreachable := map[string]bool{}
	for _, c := range concerns {
		if c.Is(collections.FindingConnectionError) {
			unreachable[c.Cluster] = true
		}
	}

	causes, indexes := []cause{}, map[key]int{}
	for _, c := range concerns {
		k := key{c.Cluster, c.Network, c.Code, c.Intent}
		if unreachable[c.Cluster] && c.Is(collections.FindingNodeUnreachable, collections.FindingEndpointDead) {
			k.code = string(collections.FindingConnectionError) // which is listed before them
		}
		i, known := indexes[k]
		if !known {
			i, indexes[k] = len(causes), len(causes)
			causes = append(causes, cause{concern: c})
		}
		if causes[i].Count++; causes[i].Count <= maxPerCause {
			causes[i].Findings = append(causes[i].Findings, c)
		}
	}
	for i := range causes {
		causes[i].makeHeading()
	}
	return causes
}

// makeHeading turns the first finding into a heading for them all.
func (c *cause) makeHeading() {
	if c.Count == 1 {
		c.Findings = []concern{}
		return
	}
	if c.Is(collections.FindingConnectionError) {
		return
	}
	if heading, ok := headings[collections.FindingCode(c.Code)]; ok {
		c.Message, c.Remedy = fmt.Sprintf(heading.message, c.Count), heading.remedy
	} else {
		c.Message = fmt.Sprintf("%s (And %d more of this kind.)", c.Message, c.Count-1)
	}
	if c.Machine != "" && !c.Is(oneActionForAll...) {
		c.Action = ""
	}
	c.Machine = ""
}
