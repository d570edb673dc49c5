package collections

import (
	"slices"

	"github.com/pocketbase/pocketbase/core"
)

// The collections of requested changes, and of the config patches that they apply.
const (
	Intents = "intents"
	Patches = "patches"
)

// Fields of intents.
const (
	FieldParams       = "params"
	FieldMachines     = "machines"
	FieldOrigins      = "origins"
	FieldPlan         = "plan"
	FieldSteps        = "steps"
	FieldRequestedBy  = "requested_by"
	FieldApprovedBy   = "approved_by"
	FieldApprovedAt   = "approved_at"
	FieldApprovedHash = "approved_hash"
	FieldStarted      = "started"
	FieldRunner       = "runner"
	FieldStop         = "stop"

	// FieldSecondApproval is set for good once the intent has waited under its cluster's FieldRequireSecondApproval.
	FieldSecondApproval = "second_approval"
	// FieldClusterName is set once the intent's cluster has been deleted.
	FieldClusterName = "cluster_name"
	// FieldPlanOrders maps the sum of each earlier plan to the order in which it was first shown.
	FieldPlanOrders = "plan_orders"
	// FieldPatchBefore is the machine's own patch as it was before the request brought one, or null if that brought none.
	FieldPatchBefore = "patch_before"
)

// Computed fields of an intent: whether it waits for those in FieldAfter, for which of them, and who else it waits for.
const (
	FieldWaiting       = "waiting"
	FieldWaitsFor      = "waits_for"
	FieldWaitingReason = "waiting_reason"
)

// FieldBody is a patch's YAML.
const FieldBody = "body"

// FieldAuthors lists who has written a patch since it was last applied.
const FieldAuthors = "authors"

// FieldBarredAs is computed: why the caller cannot be an intent's second approver.
const FieldBarredAs = "barred_as"

// ActionServerRestored tells that the server has started on a restored backup.
const ActionServerRestored Action = "server.restored"

// A cluster's safeguards.
const (
	FieldProtected             = "protected"
	FieldRequireSecondApproval = "require_second_approval"
	FieldGates                 = "gates"
	FieldAfterNodeHook         = "after_node_hook"
	FieldMaxKubernetesVersion  = "max_kubernetes_version"
	FieldInstallerRegistry     = "installer_registry"
)

// Computed fields: what the caller may do with an intent, and whether they operate a cluster.
const (
	FieldMay        = "may"
	FieldCanOperate = "can_operate"
)

// Plain tables, which no API serves: the runner that holds each cluster, and the runners that each has seen.
const (
	Leases  = "leases"
	Runners = "runners"
)

// FieldIntent names the intent that a lease is for.
const FieldIntent = "intent"

// Actions of an intent's events, besides ActionIntentState.
const (
	ActionIntentCreated Action = "intent.created"
	ActionIntentStop    Action = "intent.stop"
)

// CanOperate reports whether user may approve a cluster's intents and make a runner's calls.
func CanOperate(user, cluster *core.Record) bool {
	if user == nil || IsDisabled(user) {
		return false
	}

	return IsAdmin(user) || cluster.GetString(FieldOwner) == user.Id || slices.Contains(cluster.GetStringSlice(FieldOperators), user.Id)
}
