// Package intent is what the server, the runners and the commands share about intents: the table of
// kinds, each kind's params and their validation, and the JSON of a record, a plan and a runner's calls.
//
// A new kind needs its constant and its row in kinds.go, and a params type with a Validate method.
package intent

import (
	"encoding/json"
	"net/netip"
	"slices"
)

// State is where an intent, or one of its steps, stands. A step is only ever
// Pending, Running, Done or Failed.
type State string

// The states of an intent.
const (
	Pending   State = "pending"
	Planned   State = "planned"
	Approved  State = "approved"
	Running   State = "running"
	Paused    State = "paused"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Open reports whether the intent still holds its machines. A failed one does, since it can be retried.
func (s State) Open() bool { return s != Done && s != Cancelled }

// Record is a record of the intents collection.
type Record struct {
	ID      string          `json:"id"`
	Kind    Kind            `json:"kind"`
	Cluster string          `json:"cluster"`
	Machine string          `json:"machine"`
	Params  json.RawMessage `json:"params"`
	// Machines are those that the intent holds: Machine, or the ones that its params name.
	Machines []string `json:"machines"`

	// After are the ids of the cluster's intents that must be done first.
	After []string `json:"after"`
	// Waiting is true until they are. Till then the intent stays Pending, and WaitsFor lists those that remain.
	Waiting  bool      `json:"waiting"`
	WaitsFor []Awaited `json:"waits_for"`
	// WaitingReason is nil if the intent is over, or a runner is at work on it.
	WaitingReason *Reason `json:"waiting_reason"`

	State State      `json:"state"`
	Plan  *Plan      `json:"plan"`
	Steps []Progress `json:"steps"`
	// Notes are what steps wrote down before acting, for whoever continues after a crash.
	Notes map[string]string `json:"notes"`
	Error string            `json:"error"`

	RequestedBy  string `json:"requested_by"`
	ApprovedBy   string `json:"approved_by"`
	ApprovedHash string `json:"approved_hash"`
	// Started is the date at which a runner first began, and is empty until then.
	Started string `json:"started"`
	Runner  string `json:"runner"`
	// Stop is Paused or Cancelled once someone has asked a running intent to stop at its next boundary.
	Stop State `json:"stop"`
}

// Awaited is an intent that another waits for. It is Done while the server still looks at its result.
type Awaited struct {
	ID    string `json:"id"`
	Kind  Kind   `json:"kind"`
	State State  `json:"state"`
}

// Progress is how far one step of the plan has come.
type Progress struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Machine string `json:"machine"`
	State   State  `json:"state"`
	Message string `json:"message"`

	Started  string `json:"started"`
	Finished string `json:"finished"`
}

// IsDone reports whether the step with this id is done.
func (r *Record) IsDone(step string) bool {
	return slices.ContainsFunc(r.Steps, func(p Progress) bool { return p.ID == step && p.State == Done })
}

// Briefing is all that a runner needs from the server. It holds no credential.
type Briefing struct {
	Intent  Record  `json:"intent"`
	Cluster Cluster `json:"cluster"`
	// Machines are all the cluster's, those that are pending too.
	Machines []Machine `json:"machines"`
	// Patches are all the cluster's, by name.
	Patches []Patch `json:"patches"`
}

// Cluster is an intent's cluster.
type Cluster struct {
	ID                 string       `json:"id"`
	Name               string       `json:"name"`
	Status             string       `json:"status"`
	Protected          bool         `json:"protected"`
	CAFingerprint      string       `json:"ca_fingerprint"`
	Endpoints          []string     `json:"endpoints"`
	Nodes              []string     `json:"nodes"`
	KubernetesEndpoint string       `json:"kubernetes_endpoint"`
	VIPs               []netip.Addr `json:"vips"`
	// CredentialRole is the role of the server's own talosconfig, such as os:admin.
	CredentialRole string `json:"credential_role"`
	Safeguards
}

// Machine is a machine as the server last saw it.
type Machine struct {
	ID        string            `json:"id"`
	Address   netip.Addr        `json:"address"`
	Port      uint16            `json:"port"`
	Addresses []netip.Addr      `json:"addresses"`
	Hostname  string            `json:"hostname"`
	UUID      string            `json:"uuid"`
	Serial    string            `json:"serial"`
	MACs      []string          `json:"macs"`
	Role      string            `json:"role"`
	Status    string            `json:"status"`
	Lifecycle string            `json:"lifecycle"`
	Labels    map[string]string `json:"labels"`
	// Network is where to look for it should its address change. It is zero if it is in none.
	Network netip.Prefix `json:"network"`
}

// Patch is a change to the config of all nodes, of one role, or of one machine.
type Patch struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Role    string `json:"role"`
	Machine string `json:"machine"`
	Body    string `json:"body"`
}
