package gate

import (
	"fmt"

	"talos-manager/kubex"
)

// CheckHook returns nil if manifest is one Kubernetes Job that a runner can start, or is empty.
func CheckHook(manifest string) error {
	if manifest == "" {
		return nil
	}
	if err := kubex.CheckJob(manifest); err != nil {
		return fmt.Errorf("the after-node hook cannot run: %w", err)
	}

	return nil
}
