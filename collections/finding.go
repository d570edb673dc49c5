package collections

import (
	"slices"

	"talos-manager/collections/intent"
)

// Severity says how urgent a finding is.
type Severity string

// Values of a finding's severity.
const (
	SeverityInfo    Severity = "info"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

var severities = []Severity{SeverityError, SeverityWarning, SeverityInfo}

// Finding is something about a cluster, network or machine that needs attention.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Machine  string   `json:"machine"` // an id; empty when it concerns no one machine
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
	// Action names the intent kind or other operation that carries out the remedy, if Talos Manager has one.
	Action string `json:"action,omitempty"`
	// Intent is the id of the intent that it concerns, if any.
	Intent string `json:"intent,omitempty"`
}

// FindingCode identifies a kind of finding.
type FindingCode string

// The table of findings: code, severity, action and usual remedy. A test holds docs/findings.md to it.
var (
	// Nodes.

	FindingNodeUnreachable = defineUnverified("node_unreachable", SeverityError, intent.RemoveNode,
		"Check its power and network. If it is gone for good, unassign it as dead (a remove_node intent).")
	FindingNodeNotReady = define("node_not_ready", SeverityError, "logs",
		"Read its conditions, and the log of the kubelet or of the service that is named.")
	FindingStaticPodNotReady = define("static_pod_not_ready", SeverityError, intent.ApplyConfig,
		"Read the pod's log with `talosctl logs -k`. If a config change broke it, correct that and apply it, accepting cluster_unwell.")
	FindingAPIServerNotReady = define("api_server_not_ready", SeverityError, "logs",
		"Read its log with `talosctl logs -k`, and the etcd log of that node.")
	FindingAPIServerUnasked = define("api_server_unasked", SeverityInfo, "",
		"Unless it is closed on purpose, open the API server's port on each control plane to the host that syncs.")
	FindingNodeReset     = define("node_reset", SeverityError, "sync", "Sync the cluster to see whether Kubernetes or etcd still lists it.")
	FindingNodeUnchecked = defineUnverified("node_unchecked", SeverityWarning, "sync", "Sync the cluster.")
	FindingNodeUnread    = defineUnverified("node_unread", SeverityWarning, "sync",
		"Sync again. If it persists, check the talosconfig's role and read the node's logs.")
	FindingNodeCordoned = define("node_cordoned", SeverityWarning, intent.Uncordon,
		"Once the work on it is done, uncordon it (an uncordon intent).")
	FindingConfigStaged = define("config_staged", SeverityWarning, intent.Reboot,
		"Reboot it (a reboot intent) at a time of your choice, before an outage applies the config for you.")

	// Membership.

	FindingNodeLeftover   = define("node_leftover", SeverityWarning, intent.RemoveNode, removeAsDead)
	FindingMemberStale    = define("member_stale", SeverityWarning, "", "Wait: discovery forgets it within 30 minutes.")
	FindingMachineMissing = define("machine_missing", SeverityWarning, "release",
		"If it has left for good, release it. Otherwise find out why it does not rejoin.")
	FindingMemberElsewhere = define("member_elsewhere", SeverityWarning, "",
		"Have it released from the other cluster, or have its network shared with this cluster's owner, and sync again.")
	FindingNotInDiscovery  = define("not_in_discovery", SeverityWarning, "", "Check that it can reach the discovery service.")
	FindingNotInKubernetes = define("not_in_kubernetes", SeverityWarning, "logs", "Read the kubelet's log to see why it does not register.")
	FindingNotInEtcd       = define("not_in_etcd", SeverityWarning, "logs", "Read its etcd log to see why it does not join.")
	FindingRoleMismatch    = define("role_mismatch", SeverityWarning, "", "Correct the node-role.kubernetes.io/control-plane label.")
	FindingDuplicateUUID   = define("duplicate_uuid", SeverityWarning, "",
		"Give each its own, in the firmware, the hypervisor or Talos's META key 0x0f. If one record is of hardware that is gone, delete it.")

	// The lists of members.

	FindingKubernetesUnreachable = defineUnverified("kubernetes_unreachable", SeverityError, "edit_cluster",
		"Check that the host that syncs can reach the Kubernetes endpoint, or port 6443 of a control plane.")
	FindingKubernetesDenied = defineUnverified("kubernetes_denied", SeverityWarning, "replace_talosconfig",
		"Provide a talosconfig with the os:admin role to see them.")
	FindingDiscoveryUnreadable = defineUnverified("discovery_unreadable", SeverityWarning, "sync", "Sync again, and check the talosconfig's role.")
	FindingDiscoveryOff        = define("discovery_off", SeverityInfo, "", "Set cluster.discovery.enabled, unless it is off on purpose.")
	FindingMembersIncomplete   = defineUnverified("members_incomplete", SeverityWarning, "edit_cluster",
		"Edit the cluster, and add the workers' addresses to its nodes.")

	// etcd.

	FindingEtcdUnreadable = defineUnverified("etcd_unreadable", SeverityError, "",
		"If the cluster is new, bootstrap one control plane. Otherwise read the etcd service's log on the control planes.")
	FindingEtcdNoLeader = define("etcd_no_leader", SeverityError, "",
		"Bring a majority of the control planes back, and check that they reach each other on port 2380. If they are lost, recover etcd from a snapshot.")
	FindingEtcdAlarm = define("etcd_alarm", SeverityError, intent.EtcdSnapshot,
		"Snapshot etcd (an etcd_snapshot intent), unassign this member and assign it again, then run `talosctl etcd alarm disarm`.")
	FindingEtcdStaleMember = define("etcd_stale_member", SeverityWarning, intent.RemoveNode, removeAsDead)
	FindingEtcdEvenSize    = define("etcd_even_size", SeverityWarning, "", "Assign a blank machine as a control plane, or unassign one.")

	// Versions.

	FindingVersionsUnsupported = define("versions_unsupported", SeverityError, intent.UpgradeTalos,
		"Upgrade whichever is behind, one minor version at a time, until the pair is in Talos's support matrix.")
	FindingVersionsUnknown    = defineUnverified("versions_unknown", SeverityInfo, "sync", "Sync again.")
	FindingTalosVersionsMixed = define("talos_versions_mixed", SeverityWarning, intent.UpgradeTalos,
		"Upgrade Talos to the newest of them (an upgrade_talos intent).")
	FindingKubernetesVersionsMixed = define("kubernetes_versions_mixed", SeverityWarning, intent.UpgradeKubernetes,
		"Upgrade Kubernetes to the newest of them (an upgrade_kubernetes intent).")
	FindingTalosUpdate = define("talos_update", SeverityInfo, intent.UpgradeTalos,
		"Read the release notes, and upgrade the cluster with Upgrade (an upgrade_talos intent).")
	FindingKubernetesUpdate = define("kubernetes_update", SeverityInfo, intent.UpgradeKubernetes,
		"Read the release notes, and upgrade the cluster with Upgrade (an upgrade_kubernetes intent).")

	// Intents.

	FindingIntentFailed = define("intent_failed", SeverityError, "open_intent",
		"Open the intent, and retry or cancel it. Other changes may be waiting for it.")
	FindingIntentAbandoned = define("intent_abandoned", SeverityError, "open_intent",
		"Open the intent, and start a runner as it shows. A node may be cordoned or half done.")
	FindingIntentPaused = define("intent_paused", SeverityWarning, "open_intent",
		"Open the intent, and continue or cancel it. Until then only repairs run in this cluster.")

	// Access and schedule.

	FindingConnectionError = define("connection_error", SeverityError, "sync", "Check its endpoints and its talosconfig, then sync it.")
	FindingEndpointDead    = define("endpoint_dead", SeverityWarning, "edit_cluster",
		"Bring it back, or edit the cluster and remove it from the endpoints.")
	FindingEndpointIsVIP = define("endpoint_is_vip", SeverityWarning, "edit_cluster",
		"Edit the cluster, and replace it with the control planes' own addresses.")
	FindingCredentialExpiring = define("credential_expiring", SeverityWarning, intent.RenewTalosconfig,
		"Renew the talosconfig while it still works (a renew_talosconfig intent), or replace it with a newer one.")
	FindingSyncOverdue = define("sync_overdue", SeverityWarning, "sync", "Start a sync now. If it fails, its run says why.")
	FindingScanOverdue = define("scan_overdue", SeverityWarning, "scan", "Start a scan now. If it fails, its run says why.")
	FindingScanFailed  = define("scan_failed", SeverityError, "scan", "Remove the cause, then scan the network again.")

	// Machines.

	FindingMachineUnreachable = define("machine_unreachable", SeverityWarning, "delete_machine",
		"Check its power and network. If it is gone for good, delete it.")
	FindingMachineOutOfRange = define("machine_out_of_range", SeverityWarning, "edit_network",
		"Edit its network, or add one that holds it. If it is gone for good, delete it.")
	FindingSerialMismatch = define("serial_mismatch", SeverityWarning, "edit_labels", "Check them, then correct or remove its label `serial`.")
)

const removeAsDead = "Unless it is coming back, unassign it as dead (a remove_node intent). That deletes its Node and any etcd member."

var (
	findingTemplates = map[FindingCode]Finding{}
	unverifiedCodes  []FindingCode
)

// define adds a row to the table. An action is an intent kind, or another operation that the pages offer.
func define(code FindingCode, severity Severity, action intent.Kind, remedy string) FindingCode {
	findingTemplates[code] = Finding{Code: string(code), Severity: severity, Action: string(action), Remedy: remedy}

	return code
}

// defineUnverified adds a row for a finding which means that something could not be read.
func defineUnverified(code FindingCode, severity Severity, action intent.Kind, remedy string) FindingCode {
	unverifiedCodes = append(unverifiedCodes, code)

	return define(code, severity, action, remedy)
}

// New returns a finding with the code's severity, action and usual remedy. The machine's id may be empty.
func (c FindingCode) New(machine, message string) Finding {
	finding := findingTemplates[c]
	finding.Machine, finding.Message = machine, message

	return finding
}

// DuplicateUUIDFinding is the finding for a machine whose UUID another reports too. Syncs and the overview both make it.
func DuplicateUUIDFinding(machine, name, uuid string) Finding {
	return FindingDuplicateUUID.New(machine, name+" has the UUID "+uuid+", and so has another machine.")
}

// Is reports whether the finding has one of the codes.
func (f Finding) Is(codes ...FindingCode) bool { return slices.Contains(codes, FindingCode(f.Code)) }

// Unverified reports whether the finding means that something could not be read, so that other findings may be missing.
func (f Finding) Unverified() bool { return f.Is(unverifiedCodes...) }

// WorstFirst orders findings by falling severity.
func WorstFirst(a, b Finding) int {
	return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
}
