package kubex

import "talos-manager/kubex/internal/jobmanifest"

// CheckJob returns nil if manifest, in YAML or JSON, is one Job that can run to its end. It asks no cluster.
func CheckJob(manifest string) error {
	_, err := jobmanifest.Parse(manifest)

	return err
}
