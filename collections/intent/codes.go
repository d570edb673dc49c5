package intent

import "slices"

// Code says what a blocker or a warning is about. Programs decide on it, never on the message.
type Code string

// Dangers that a request may accept, by naming the code in params.accept.
const (
	// ClusterUnwell lets the health gate pass what was wrong before the intent began.
	ClusterUnwell Code = "cluster_unwell"

	SharedIdentity      Code = "shared_identity"
	NoAddress           Code = "no_address"
	FailsAtBoot         Code = "fails_at_boot"
	UnfilledPlaceholder Code = "unfilled_placeholder"
	VersionDowngrade    Code = "version_downgrade"
	VersionSkew         Code = "version_skew"
	KernelArgsLost      Code = "kernel_args_lost"
	ExtensionsLost      Code = "extensions_lost"
	SigningKeysChange   Code = "signing_keys_change"
	RemovedFlag         Code = "removed_flag"
	RemovedAPI          Code = "removed_api"
	NetworkNotCopied    Code = "network_not_copied"
	StorageNotCopied    Code = "storage_not_copied"
	SettingNotCopied    Code = "setting_not_copied"
)

var acceptable = []Code{
	ClusterUnwell, SharedIdentity, NoAddress, FailsAtBoot, UnfilledPlaceholder, VersionDowngrade, VersionSkew, KernelArgsLost,
	ExtensionsLost, SigningKeysChange, RemovedFlag, RemovedAPI, NetworkNotCopied, StorageNotCopied, SettingNotCopied,
}

// What can lock a disk, lose data or the cluster's secrets, or break etcd. No request can accept these.
const (
	DiskKeyLost       Code = "disk_key_lost"
	EncryptionChanged Code = "encryption_changed"
	SecretsChanged    Code = "secrets_changed"
	EtcdDowngrade     Code = "etcd_downgrade"
	QuorumLost        Code = "quorum_lost"
	TalosTooOld       Code = "talos_too_old"
)

// What keeps a plan from being made, or is only worth knowing.
const (
	// CannotPlan and Remark are the codes of a blocker and of a warning that have no other.
	CannotPlan Code = "cannot_plan"
	Remark     Code = "remark"

	// NeedsParam is a question, which the blocker's Param answers.
	NeedsParam         Code = "needs_param"
	NodeSilent         Code = "node_silent"
	NodeUnrecorded     Code = "node_unrecorded"
	InvalidConfig      Code = "invalid_config"
	UnsupportedVersion Code = "unsupported_version"
	NotChecked         Code = "not_checked"

	Downtime         Code = "downtime"
	NotDrained       Code = "not_drained"
	DrainBlocked     Code = "drain_blocked"
	PodDeleted       Code = "pod_deleted"
	Cordoned         Code = "cordoned"
	GateWaits        Code = "gate_waits"
	GatesSkipped     Code = "gates_skipped"
	Restarts         Code = "restarts"
	AtNextBoot       Code = "at_next_boot"
	StagedConfig     Code = "staged_config"
	TrialPending     Code = "trial_pending"
	ConfigWarning    Code = "config_warning"
	ConfigGenerated  Code = "config_generated"
	PatchSetsImage   Code = "patch_sets_image"
	SchematicChanges Code = "schematic_changes"
	ManifestsReset   Code = "manifests_reset"
	DeprecatedAPI    Code = "deprecated_api"
	OtherTools       Code = "other_tools"
	EvenMembers      Code = "even_members"
	EndpointIsNode   Code = "endpoint_is_node"
	NoCNI            Code = "no_cni"
	InstallDisk      Code = "install_disk"
	SecretsRemain    Code = "secrets_remain"
	OtherBootEntry   Code = "other_boot_entry"
	SnapshotsPruned  Code = "snapshots_pruned"

	CertificateExpiring Code = "certificate_expiring"
)

// Acceptable reports whether params.accept may name the code.
func (c Code) Acceptable() bool { return slices.Contains(acceptable, c) }

// AcceptableCodes lists what params.accept may name.
func AcceptableCodes() []Code { return slices.Clone(acceptable) }
