package listing

import (
	"context"
	"net/netip"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
)

// Listing describes how `get` selects and shows the records of one collection.
type Listing struct {
	Collection, Noun string
	// NamedBy says, for help and errors, what an argument may be.
	NamedBy string

	// named returns the condition that an argument names a record.
	named   func(name string) string
	filters []recordFilter
	// relations are the fields whose names are added to each record.
	relations []relation
	// expand is a relation to a machine, whose name is added likewise.
	expand  string
	compare func(a, b client.Row) int
	columns []column
}

// Networks is the listing of `get networks`.
var Networks = Listing{
	Collection: collections.Networks, Noun: "network", NamedBy: "name, CIDR or id",
	named: namedBy(collections.FieldName, collections.FieldCIDR),
	filters: []recordFilter{
		siteFilter(),
		searchFilter("name, CIDR or description", collections.FieldName, collections.FieldCIDR, collections.FieldDescription),
	},
	compare: compareNames,
	columns: []column{
		textColumn("NAME", collections.FieldName),
		textColumn("CIDR", collections.FieldCIDR),
		textColumn("PORT", collections.FieldPort),
		textColumn("SITE", collections.FieldSite),
		timeColumn("LAST SCANNED", collections.FieldLastScanned),
	},
}

// Machines is the listing of `get machines`.
var Machines = Listing{
	Collection: collections.Machines, Noun: "machine", NamedBy: "hostname, address, UUID, serial or id",
	named: machineNamed,
	filters: []recordFilter{
		relationFilter(networkRelation),
		relationFilter(clusterRelation),
		siteFilter(networkRelation, clusterRelation),
		choiceFilter(collections.FieldLifecycle, collections.Maintenance, collections.Provisioned, collections.Unreachable, collections.Unknown),
		choiceFilter(collections.FieldStatus, collections.Unassigned, collections.Pending, collections.Ready, collections.NotReady, collections.Leaving),
		choiceFilter(collections.FieldRole, collections.ControlPlane, collections.Worker),
		labelFilter,
		versionFilter("version", collections.FieldTalosVersion, "Talos"),
		paramFilter("search", "only those with this `text` in their hostname, addresses, MACs, serial, UUID, labels, notes, hardware or software"),
		paramFilter(collections.PartCPU, "only those with this `text` in a CPU's model"),
		paramFilter(collections.PartDisk, "only those with this `text` in a disk's model"),
		paramFilter(collections.PartNIC, "only those with this `text` in a network card's model"),
		paramFilter(collections.PartDriver, "only those with a network card that uses this `driver`"),
		paramFilter(collections.PartExtension, "only those with this `text` in a system extension's name and version"),
		paramFilter(collections.PartSchematic, "only those whose schematic is, or starts with, this `id`"),
	},
	relations: []relation{networkRelation, clusterRelation},
	compare:   compareAddresses,
	columns: []column{
		textColumn("ADDRESS", collections.FieldAddress),
		textColumn("HOSTNAME", collections.FieldHostname),
		textColumn("LIFECYCLE", collections.FieldLifecycle),
		relationColumn("NETWORK", collections.FieldNetwork),
		relationColumn("CLUSTER", collections.FieldCluster),
		textColumn("ROLE", collections.FieldRole),
		textColumn("STATUS", collections.FieldStatus),
		textColumn("TALOS", collections.FieldTalosVersion),
		{"LABELS", []string{collections.FieldLabels}, labelsCell},
	},
}

// Clusters is the listing of `get clusters`.
var Clusters = Listing{
	Collection: collections.Clusters, Noun: "cluster", NamedBy: "name or id",
	named: namedBy(collections.FieldName),
	filters: []recordFilter{
		siteFilter(),
		choiceFilter(collections.FieldStatus, collections.ClusterPending, collections.ClusterReady, collections.ClusterDegraded, collections.ClusterDeleting),
		versionFilter("version", collections.FieldTalosVersion, "Talos"),
		versionFilter("kubernetes-version", collections.FieldKubernetesVersion, "Kubernetes"),
		searchFilter("name or description", collections.FieldName, collections.FieldDescription),
	},
	compare: compareNames,
	columns: []column{
		textColumn("NAME", collections.FieldName),
		textColumn("STATUS", collections.FieldStatus),
		countColumn("NODES", collections.FieldMembers),
		textColumn("TALOS", collections.FieldTalosVersion),
		textColumn("KUBERNETES", collections.FieldKubernetesVersion),
		countColumn("FINDINGS", collections.FieldFindings),
		textColumn("SITE", collections.FieldSite),
		timeColumn("LAST SYNCED", collections.FieldLastSynced),
	},
}

// Intents is the listing of `get intents`.
var Intents = Listing{
	Collection: collections.Intents, Noun: "intent", NamedBy: "id",
	named: namedBy(),
	filters: []recordFilter{
		relationFilter(clusterRelation),
		siteFilter(clusterRelation),
		choiceFilter(collections.FieldKind, intent.Kinds()...),
		stateFilter(),
	},
	relations: []relation{clusterRelation},
	expand:    collections.FieldMachine,
	compare: func(a, b client.Row) int {
		return strings.Compare(a.Text(collections.FieldCreated), b.Text(collections.FieldCreated))
	},
	columns: []column{
		textColumn("ID", collections.FieldID),
		textColumn("KIND", collections.FieldKind),
		relationColumn("CLUSTER", collections.FieldCluster),
		relationColumn("MACHINE", collections.FieldMachine),
		textColumn("STATE", collections.FieldState),
		timeColumn("CREATED", collections.FieldCreated),
		{"DETAIL", []string{collections.FieldError, collections.FieldWaitsFor, collections.FieldWaitingReason}, intentDetail},
	},
}

// namedBy matches a record's id, or one of the fields in any case.
func namedBy(fields ...string) func(string) string {
	return func(name string) string {
		conditions := []string{client.Equals(collections.FieldID, name)}
		for _, field := range fields {
			// SQLite lowers only ASCII, so a name with other capitals matches as it is written.
			conditions = append(conditions, client.Equals(field, name), client.Equals(field+":lower", strings.ToLower(name)))
		}
		return client.AnyOf(conditions...)
	}
}

func machineNamed(name string) string {
	if address, err := netip.ParseAddr(name); err == nil {
		return client.AnyOf(
			client.Equals(collections.FieldAddress, address.String()),
			client.Contains(collections.FieldAddresses, `"`+address.String()+`"`),
		)
	}
	return namedBy(collections.FieldHostname, collections.FieldUUID, collections.FieldSerial)(name)
}

// anyOpenState stands for every state in which an intent still has work to do.
const anyOpenState = "open"

func stateFilter() recordFilter {
	states := []intent.State{
		intent.Pending, intent.Planned, intent.Approved, intent.Running, intent.Paused, intent.Done, intent.Failed, intent.Cancelled,
	}
	filter := choiceFilter(collections.FieldState, append([]intent.State{anyOpenState}, states...)...)
	filter.condition = func(_ context.Context, _ *nameIndex, value string) (string, error) {
		var conditions []string
		for _, state := range states {
			if string(state) == value || value == anyOpenState && state.Open() {
				conditions = append(conditions, client.Equals(collections.FieldState, string(state)))
			}
		}
		return client.AnyOf(conditions...), nil
	}
	return filter
}

func compareNames(a, b client.Row) int {
	return strings.Compare(strings.ToLower(a.Text(collections.FieldName)), strings.ToLower(b.Text(collections.FieldName)))
}

func compareAddresses(a, b client.Row) int {
	first, _ := netip.ParseAddr(a.Text(collections.FieldAddress))
	second, _ := netip.ParseAddr(b.Text(collections.FieldAddress))
	return first.Compare(second)
}
