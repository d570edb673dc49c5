package intent

import "time"

// Reason says who an open intent is waiting for, and why.
type Reason struct {
	Code    Wait   `json:"code"`
	Message string `json:"message"`
	// Intent is the id of another intent that Message speaks of.
	Intent string `json:"intent,omitempty"`
	// SecretsDir means that a runner needs --secrets-dir for this intent.
	SecretsDir bool `json:"secrets_dir,omitempty"`
}

// Wait is the code of a Reason.
type Wait string

// What an intent can wait for.
const (
	WaitEarlierIntent Wait = "earlier_intent"
	WaitClusterHeld   Wait = "cluster_held"
	WaitClusterEmpty  Wait = "cluster_empty"

	WaitBlocked  Wait = "blocked"
	WaitApproval Wait = "approval"
	// WaitDecision is that of a paused or failed intent.
	WaitDecision Wait = "decision"

	// WaitRunner means that a runner is there, and is expected to take the intent.
	WaitRunner            Wait = "runner"
	WaitNoRunner          Wait = "no_runner"
	WaitRunnerGone        Wait = "runner_gone"
	WaitCredentialRefused Wait = "credential_refused"
	WaitRunnerTrouble     Wait = "runner_trouble"
)

// RunnerReport is a runner's periodic report about itself. Its name is the only free text, so it cannot carry a secret by accident.
type RunnerReport struct {
	Runner string `json:"runner"`
	// Mode is "run", "follow" or "worker", or a word of another program's own.
	Mode string `json:"mode"`
	// Intent is set if the runner serves only that one.
	Intent string `json:"intent,omitempty"`
	// Clusters maps the id of each cluster served to the start of its CA's fingerprint, as the runner last heard it.
	Clusters map[string]string `json:"clusters"`
	// Troubles are by cluster.
	Troubles map[string]Trouble `json:"troubles,omitempty"`
	// Stopped marks the last report.
	Stopped bool `json:"stopped,omitempty"`
}

// RunnerReceipt answers a RunnerReport.
type RunnerReceipt struct {
	// Seconds is when the next report is due.
	Seconds float64 `json:"seconds"`
	// CAs has the present fingerprint of each cluster whose CA is not the reported one.
	CAs map[string]string `json:"cas,omitempty"`
	// Refused are the clusters that do not exist, or that the caller does not operate.
	Refused []string `json:"refused,omitempty"`
}

// Trouble is why a runner cannot work on a cluster.
type Trouble struct {
	Code TroubleCode `json:"code"`
	// At is when the certificate expired, or becomes valid.
	At time.Time `json:"at,omitzero"`
}

// TroubleCode names a Trouble.
type TroubleCode string

// The troubles that runners report.
const (
	TroubleCAChanged   TroubleCode = "ca_changed"
	TroubleExpired     TroubleCode = "certificate_expired"
	TroubleNotYetValid TroubleCode = "certificate_not_yet_valid"
	TroubleNoContext   TroubleCode = "no_context"
	TroubleNotAdmin    TroubleCode = "not_admin"
	TroubleTemporal    TroubleCode = "temporal"
	TroubleOther       TroubleCode = "other"
)
