package collections

import "talos-manager/collections/intent"

// KubernetesURL completes a bare host to an https URL on Kubernetes' usual port.
func KubernetesURL(text string) (string, error) { return intent.KubernetesURL(text) }
