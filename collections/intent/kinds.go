package intent

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Kind is what an intent asks for.
type Kind string

// The kinds of intent. Each has a row in the table below.
const (
	AddNode           Kind = "add_node"
	RemoveNode        Kind = "remove_node"
	ApplyConfig       Kind = "apply_config"
	CreateCluster     Kind = "create_cluster"
	DestroyCluster    Kind = "destroy_cluster"
	UpgradeTalos      Kind = "upgrade_talos"
	UpgradeKubernetes Kind = "upgrade_kubernetes"
	Rollback          Kind = "rollback"
	Reboot            Kind = "reboot"
	Uncordon          Kind = "uncordon"
	EtcdSnapshot      Kind = "etcd_snapshot"
	RenewTalosconfig  Kind = "renew_talosconfig"
	RunHook           Kind = "run_hook"
)

// kinds is the table that the server, the runner, the commands and the fleet file all read.
var kinds = map[Kind]Traits{
	AddNode: {
		words: "add node", params: AddNodeParams{},
		Machine: MachineRequired, AddsMachines: true, AppliesPatches: true,
	},
	RemoveNode: {
		words: "remove node", params: RemoveNodeParams{},
		Machine: MachineRequired, RemovesMachine: true, isRepair: ifDead,
	},
	ApplyConfig: {
		words: "apply config", params: ApplyConfigParams{},
		Machine: MachineOptional, AppliesPatches: true,
	},
	CreateCluster: {
		words: "create cluster", params: CreateClusterParams{},
		CreatesCluster: true, AddsMachines: true, AppliesPatches: true, StoresTalosconfig: true,
	},
	DestroyCluster: {
		words: "destroy cluster", params: DestroyClusterParams{},
		DestroysCluster: true,
	},
	UpgradeTalos: {
		words: "upgrade Talos", params: UpgradeTalosParams{},
		ChangesVersions: true, SyncWhenPaused: true,
	},
	UpgradeKubernetes: {
		words: "upgrade Kubernetes", params: UpgradeKubernetesParams{},
		ChangesVersions: true,
	},
	Rollback: {
		words: "rollback", params: Rollout{},
		Machine: MachineRequired, ChangesVersions: true, RepairsMachine: true, SkipsClusterGates: true, isRepair: always,
	},
	Reboot: {
		words: "reboot", params: RebootParams{},
		Machine: MachineOptional, RepairsMachine: true, isRepair: ifOneMachine,
	},
	Uncordon: {
		words: "uncordon", params: UncordonParams{},
		Machine: MachineOptional, isRepair: always,
	},
	EtcdSnapshot: {
		words: "etcd snapshot", params: EtcdSnapshotParams{},
	},
	RenewTalosconfig: {
		words: "renew talosconfig", params: RenewTalosconfigParams{},
		StoresTalosconfig: true,
	},
	RunHook: {
		words: "run hook", params: RunHookParams{},
		Machine: MachineOptional,
	},
}

// MachineRule says whether the intents of a kind name a machine.
type MachineRule int

// The rules for an intent's machine.
const (
	MachineNever MachineRule = iota
	MachineOptional
	MachineRequired
)

// Traits are what sets a kind apart for code that serves every kind. Such code asks for a trait, and names no kind.
type Traits struct {
	Machine MachineRule

	// AddsMachines means that it takes unassigned machines, which are pending until it is done.
	AddsMachines bool
	// RemovesMachine means that its machine is leaving until it is done, and is then reset and released.
	RemovesMachine bool
	// CreatesCluster means that there is no cluster yet: it needs no credential, and has no gates to pass.
	CreatesCluster bool
	// DestroysCluster means that it resets every member, so nothing can follow it.
	DestroysCluster bool
	// AppliesPatches means that it gives nodes the cluster's config patches.
	AppliesPatches bool
	// StoresTalosconfig means that its runner may hand the server a talosconfig.
	StoresTalosconfig bool
	// ChangesVersions means that even a run that stops half way outdates the recorded versions.
	ChangesVersions bool
	// SyncWhenPaused means that it may pause over something that the server must see before it can continue.
	SyncWhenPaused bool
	// RepairsMachine exempts the intent's machine from the health gate, but never from the quorum check.
	RepairsMachine bool
	// SkipsClusterGates means that the gates which the cluster's owner wrote are not checked.
	SkipsClusterGates bool

	words    string
	params   Params
	isRepair func(machineID string, params []byte) bool
}

// Kinds lists every kind, sorted by name.
func Kinds() []Kind { return slices.Sorted(maps.Keys(kinds)) }

// Known reports whether this release has the kind.
func (k Kind) Known() bool { return kinds[k].params != nil }

// Traits returns the kind's traits. An unknown kind has none.
func (k Kind) Traits() Traits { return kinds[k] }

// Words names the kind within a sentence, such as "upgrade Talos".
func (k Kind) Words() string { return cmp.Or(kinds[k].words, string(k)) }

// IsRepair reports whether an intent of this kind, with this machine and these params,
// may run while the intent that holds its cluster is paused or failed.
func (k Kind) IsRepair(machineID string, params []byte) bool {
	isRepair := kinds[k].isRepair

	return isRepair != nil && isRepair(machineID, params)
}

func always(string, []byte) bool { return true }

func ifOneMachine(machineID string, _ []byte) bool { return machineID != "" }

func ifDead(_ string, params []byte) bool {
	var removal RemoveNodeParams

	return json.Unmarshal(params, &removal) == nil && removal.Dead
}
