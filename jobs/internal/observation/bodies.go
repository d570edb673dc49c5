package observation

import "talos-manager/talosx"

// Opening is the body that opens a remote run.
type Opening struct {
	// Key makes a repeated request return the run that the first one opened.
	Key string `json:"key,omitempty"`
	// AllowSilent accepts a scan in which no address answered.
	AllowSilent bool `json:"allow_silent,omitempty"`
	// Attestation is for a sync, with the cluster's id as its subject.
	Attestation talosx.Attestation `json:"attestation,omitzero"`
}

// Post is the body that ends a remote run: what was seen, or why nothing was.
type Post[Observation any] struct {
	Observation *Observation `json:"observation,omitempty"`
	Error       string       `json:"error,omitempty"`
	// Interrupted means that the command was stopped, so the target is not at fault.
	Interrupted bool `json:"interrupted,omitempty"`
}
