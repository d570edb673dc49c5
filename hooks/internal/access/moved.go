package access

import "talos-manager/hooks/internal/savehook"

// These have moved to package savehook.
var (
	Before     = savehook.Before
	After      = savehook.After
	Atomically = savehook.Atomically
	Changed    = savehook.Changed
	RequestOf  = savehook.RequestOf
)
