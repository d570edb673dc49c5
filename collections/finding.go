package collections

import "slices"

// Severity says how urgent a finding is.
type Severity string

// Values of a finding's severity.
const (
	SeverityInfo    Severity = "info"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

var severities = []Severity{SeverityError, SeverityWarning, SeverityInfo}

// Finding is something about a cluster that deserves attention.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Machine  string   `json:"machine"` // an id; empty when it concerns no one machine
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
	// Action names what in Talos Manager carries out the remedy, if anything does. docs/findings.md lists the names.
	Action string `json:"action,omitempty"`
	// Intent is the id of the intent that it concerns, if any.
	Intent string `json:"intent,omitempty"`
}

// WorstFirst orders findings by falling severity.
func WorstFirst(a, b Finding) int {
	return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
}
