package intent

// Gate is a cluster's own condition for going on to the next node.
type Gate struct {
	Name       string `json:"name"`
	APIVersion string `json:"api_version"`
	// Resource is the plural name in the API's paths, such as "volumes".
	Resource      string `json:"resource"`
	Namespace     string `json:"namespace,omitempty"`
	LabelSelector string `json:"label_selector,omitempty"`
	// Expression is CEL. One that uses `object` must hold for each resource; one that uses `items`, for their list.
	Expression string `json:"expression"`
}

// Safeguards are the conditions that a cluster's owner sets for its upgrades.
type Safeguards struct {
	Gates []Gate `json:"gates"`
	// AfterNodeHook is the manifest of a Kubernetes Job that runs after each node.
	AfterNodeHook string `json:"after_node_hook"`
	// MaxKubernetesVersion is a minor version such as "1.34", or a release.
	MaxKubernetesVersion string `json:"max_kubernetes_version"`
	InstallerRegistry    string `json:"installer_registry"`
}
