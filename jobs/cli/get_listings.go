package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/output"
)

// listing describes how `get` selects and shows the records of one collection.
type listing struct {
	collection, noun string
	// namedBy says what an argument may be, and named is the condition that it names a record.
	namedBy string
	named   func(name string) string
	filters []recordFilter
	// relations are the fields whose names are added to each record.
	relations []relation
	// expand is a relation to a machine, whose name is added likewise.
	expand  string
	compare func(a, b client.Row) int
	columns []column
}

// column is one of a listing's table, with the fields that its cells need.
type column struct {
	header string
	fields []string
	cell   func(client.Row) string
}

var networkListing = listing{
	collection: collections.Networks, noun: "network", namedBy: "name, CIDR or id",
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

var machineListing = listing{
	collection: collections.Machines, noun: "machine", namedBy: "hostname, address, UUID, serial or id",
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

var clusterListing = listing{
	collection: collections.Clusters, noun: "cluster", namedBy: "name or id",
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

var intentListing = listing{
	collection: collections.Intents, noun: "intent", namedBy: "id",
	named: namedBy(),
	filters: []recordFilter{
		relationFilter(clusterRelation),
		siteFilter(clusterRelation),
		choiceFilter(collections.FieldKind, intent.CreateCluster, intent.AddNode, intent.RemoveNode, intent.ApplyConfig,
			intent.DestroyCluster, intent.UpgradeTalos, intent.UpgradeKubernetes, intent.Rollback, intent.Reboot,
			intent.Uncordon, intent.EtcdSnapshot, intent.RenewTalosconfig, intent.RunHook),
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

// openStates stands for every state in which an intent still has work to do.
const openStates = "open"

func stateFilter() recordFilter {
	states := []intent.State{
		intent.Pending, intent.Planned, intent.Approved, intent.Running, intent.Paused, intent.Done, intent.Failed, intent.Cancelled,
	}
	filter := choiceFilter(collections.FieldState, append([]intent.State{openStates}, states...)...)
	filter.condition = func(_ context.Context, _ *directory, value string) (string, error) {
		var conditions []string
		for _, state := range states {
			if string(state) == value || value == openStates && state.Open() {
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

func textColumn(header, field string) column {
	return column{header, []string{field}, func(row client.Row) string { return fmt.Sprint(row[field]) }}
}

// timeColumn drops the milliseconds of PocketBase's dates.
func timeColumn(header, field string) column {
	return column{header + " (UTC)", []string{field}, func(row client.Row) string {
		seconds, _, _ := strings.Cut(row.Text(field), ".")
		return seconds
	}}
}

func countColumn(header, field string) column {
	return column{header, []string{field}, func(row client.Row) string {
		items, _ := row[field].([]any)
		return fmt.Sprint(len(items))
	}}
}

func relationColumn(header, field string) column {
	return column{header, []string{field, nameField(field)}, func(row client.Row) string {
		switch name := row.Text(nameField(field)); {
		case row.Text(field) != "":
			return cmp.Or(name, "(not shared)")
		case name != "":
			return name + " (deleted)"
		default:
			return ""
		}
	}}
}

func labelsCell(row client.Row) string {
	labels, _ := row[collections.FieldLabels].(map[string]any)
	return strings.Join(mapped(slices.Sorted(maps.Keys(labels)), func(name string) string {
		return fmt.Sprintf("%s=%v", name, labels[name])
	}), ",")
}

func intentDetail(row client.Row) string {
	if awaited, _ := row[collections.FieldWaitsFor].([]any); len(awaited) > 0 {
		return "waits for " + strings.Join(mapped(awaited, func(item any) string {
			earlier, _ := item.(map[string]any)
			return client.Row(earlier).Text(collections.FieldID)
		}), ", ")
	}
	return output.OneLine(withWaitingReason(row))
}
