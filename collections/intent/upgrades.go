package intent

// Upgrades lists the versions that a cluster can upgrade to, going by its last sync. It is advice: a runner's plan decides.
type Upgrades struct {
	Talos      Choices `json:"talos"`
	Kubernetes Choices `json:"kubernetes"`
	// Order lists the nodes in the order in which they would be upgraded.
	Order []Turn `json:"order"`
	// SyncedAt is the date of that sync, and is empty if there was none.
	SyncedAt string `json:"synced_at"`
}

// Choices are the newer versions of Talos or of Kubernetes.
type Choices struct {
	// Running is the oldest version in the cluster. While it is unknown there are no targets, and Reason says why.
	Running string   `json:"running"`
	Reason  string   `json:"reason"`
	Targets []Target `json:"targets"`
}

// Target is a release to upgrade to.
type Target struct {
	Version string `json:"version"`
	// Suggested is true of at most one target, which is allowed.
	Suggested bool `json:"suggested"`
	Allowed   bool `json:"allowed"`
	// Reason says why it is not allowed, or what to watch out for if it is.
	Reason string `json:"reason"`
}

// Turn is a node's place in a rollout.
type Turn struct {
	Machine      string `json:"machine"`
	Hostname     string `json:"hostname"`
	Role         string `json:"role"`
	TalosVersion string `json:"talos_version"`
	// Last means that it is labelled to go after the others of its role.
	Last bool `json:"last"`
	// Leader means that it led etcd, which puts it after the other control planes.
	Leader bool `json:"leader"`
}
