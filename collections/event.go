package collections

import "github.com/pocketbase/pocketbase/core"

// Events is the append-only collection of what happened.
const Events = "events"

// Fields of events.
const (
	FieldAction      = "action"
	FieldMessage     = "message"
	FieldActor       = "actor"
	FieldActorName   = "actor_name"
	FieldSubject     = "subject"
	FieldSubjectID   = "subject_id"
	FieldSubjectName = "subject_name"
	FieldClusterOnly = "cluster_only"
	FieldEveryone    = "everyone"
	FieldBefore      = "before"
	FieldAfter       = "after"
)

// Action says what an event records.
type Action string

// Values of an event's action, besides those that end in ".created", ".updated" and ".deleted".
const (
	ActionMachineCreated   Action = "machine.created"
	ActionMachineMoved     Action = "machine.moved"
	ActionMachineLifecycle Action = "machine.lifecycle"
	ActionMachineCluster   Action = "machine.cluster"
	ActionMachineVersion   Action = "machine.version"
	ActionMachineHostname  Action = "machine.hostname"
	ActionMachineHardware  Action = "machine.hardware"
	ActionMachineLogs      Action = "machine.logs"

	ActionClusterStatus      Action = "cluster.status"
	ActionClusterTalosconfig Action = "cluster.talosconfig"
	ActionUserRole           Action = "user.role"
	ActionUserDisabled       Action = "user.disabled"
	ActionUserEnabled        Action = "user.enabled"
	ActionUserPassword       Action = "user.password"
	ActionWebhookSecret      Action = "webhook.secret"
	ActionIntentState        Action = "intent.state"
)

// Event is one thing that someone did or that a job saw.
type Event struct{ core.BaseRecordProxy }

// NewEvent returns an event that is not saved yet.
func NewEvent(app core.App) (*Event, error) { return blank[Event](app, Events) }
