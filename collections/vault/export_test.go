package vault

import "github.com/pocketbase/pocketbase/core"

// RotationSteps lets a test stop a rotation between any two steps.
func RotationSteps(app core.App, config Config) []func() error {
	return (&rotator{app: app, config: config}).steps()
}
