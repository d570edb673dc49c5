package intent

// Call is the body of a runner's call. Each route reads the fields that concern it.
type Call struct {
	// Lease is the id of the runner's lease. Taking one needs only Runner, a name for people.
	Lease  string `json:"lease,omitempty"`
	Runner string `json:"runner,omitempty"`

	Plan *Plan `json:"plan,omitempty"`

	// Step is the id of the step that State and Message are about. At the finish they are about the intent.
	Step    string `json:"step,omitempty"`
	State   State  `json:"state,omitempty"`
	Message string `json:"message,omitempty"`
	// Notes are added to the intent's. An empty value removes one.
	Notes map[string]string `json:"notes,omitempty"`

	Talosconfig string `json:"talosconfig,omitempty"`
}

// Lease makes one runner the only one for a cluster, for as long as it renews it.
type Lease struct {
	ID      string  `json:"lease"`
	Seconds float64 `json:"seconds"`
}
