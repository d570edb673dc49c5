// Package collections gives typed access to Talos Manager's records, and holds the rules that the server and the
// commands share. Names of collections and fields are spelled here and in the migrations, nowhere else.
package collections

import _ "talos-manager/pb_migrations" // whoever uses the records needs their schema

// Collection names.
const (
	Users    = "users"
	Teams    = "teams"
	Shares   = "shares"
	Networks = "networks"
	Clusters = "clusters"
	Machines = "machines"
	Runs     = "runs"
)

// RunSequence is a plain table whose one row counts the runs ever started.
const RunSequence = "run_sequence"

// Fields that several collections have.
const (
	FieldID           = "id"
	FieldCreated      = "created"
	FieldUpdated      = "updated"
	FieldName         = "name"
	FieldDescription  = "description"
	FieldOwner        = "owner"
	FieldSite         = "site"
	FieldPort         = "port"
	FieldRole         = "role"
	FieldStatus       = "status"
	FieldNetwork      = "network"
	FieldCluster      = "cluster"
	FieldMachine      = "machine"
	FieldMembers      = "members"
	FieldTalosVersion = "talos_version"
	FieldACLView      = "acl_view"
	FieldACLEdit      = "acl_edit"
)

// Fields of teams and shares.
const (
	FieldUser  = "user"
	FieldTeam  = "team"
	FieldLevel = "level"
)

// Fields of networks.
const (
	FieldCIDR        = "cidr"
	FieldLastScanned = "last_scanned"
)

// Fields of clusters.
const (
	FieldTalosconfig        = "talosconfig"
	FieldContext            = "context"
	FieldClearTalosconfig   = "clear_talosconfig"
	FieldHasTalosconfig     = "has_talosconfig"
	FieldEndpoints          = "endpoints"
	FieldNodes              = "nodes"
	FieldKubernetesEndpoint = "kubernetes_endpoint"
	FieldOperators          = "operators"
	FieldCredentialExpires  = "credential_expires"
	FieldCredentialRole     = "credential_role"
	FieldCAFingerprint      = "ca_fingerprint"
	FieldCAKeyID            = "ca_key_id"
	FieldConnectionError    = "connection_error"
	FieldKubernetesVersion  = "kubernetes_version"
	FieldFindings           = "findings"
	FieldVIPs               = "vips"
	FieldLastSynced         = "last_synced"
)

// Fields of machines.
const (
	FieldAddress          = "address"
	FieldHostname         = "hostname"
	FieldNotes            = "notes"
	FieldLabels           = "labels"
	FieldAddresses        = "addresses"
	FieldOverlayAddresses = "overlay_addresses"
	FieldMACs             = "macs"
	FieldUUID             = "uuid"
	FieldSerial           = "serial"
	FieldManufacturer     = "manufacturer"
	FieldProduct          = "product"
	FieldLifecycle        = "lifecycle"
	FieldDuplicateUUID    = "duplicate_uuid"
	FieldIssuerKeyID      = "issuer_key_id"
	FieldCommonName       = "common_name"
	FieldCPUThreads       = "cpu_threads"
	FieldMemorySize       = "memory_size"
	FieldDiskSize         = "disk_size"
	FieldFirstSeen        = "first_seen"
	FieldLastSeen         = "last_seen"
	FieldLastProbed       = "last_probed"
	FieldLastRun          = "last_run"
)

// Fields of runs.
const (
	FieldKind      = "kind"
	FieldState     = "state"
	FieldSequence  = "sequence"
	FieldStartedBy = "started_by"
	FieldFinished  = "finished"
	FieldDone      = "done"
	FieldTotal     = "total"
	FieldCounts    = "counts"
	FieldResults   = "results"
	FieldError     = "error"
	// FieldRemote is true if a command observed the network or cluster and posted the result.
	FieldRemote = "remote"
)

// Fields that API responses and events carry but that are not stored: the
// caller's level of access to a record, and to a machine's cluster.
const (
	FieldAccess        = "access"
	FieldClusterAccess = "cluster_access"
)
