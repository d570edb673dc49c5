package collections

// The collections of requested changes, and of the config patches that they apply.
const (
	Intents = "intents"
	Patches = "patches"
)

// Fields of intents.
const (
	FieldParams       = "params"
	FieldMachines     = "machines"
	FieldPlan         = "plan"
	FieldSteps        = "steps"
	FieldRequestedBy  = "requested_by"
	FieldApprovedBy   = "approved_by"
	FieldApprovedAt   = "approved_at"
	FieldApprovedHash = "approved_hash"
	FieldStarted      = "started"
	FieldRunner       = "runner"
	FieldStop         = "stop"
)

// FieldBody is a patch's YAML.
const FieldBody = "body"

// A cluster's safeguards.
const (
	FieldProtected             = "protected"
	FieldRequireSecondApproval = "require_second_approval"
)

// Computed fields: what the caller may do with an intent, and whether they operate a cluster.
const (
	FieldMay        = "may"
	FieldCanOperate = "can_operate"
)

// Leases is a plain table, which no API serves, of the runner that holds each cluster.
const Leases = "leases"
