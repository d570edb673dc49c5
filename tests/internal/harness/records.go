package harness

import "talos-manager/collections"

// These types are the records as a script sees them. Their tags repeat the public names on
// purpose: renaming a field must fail the tests, as it would fail the scripts.

// Network is a record of the networks collection.
type Network struct {
	ID, Name, CIDR, Site, Owner string
	Port                        int
	LastScanned                 string `json:"last_scanned"`
}

// Cluster is a record of the clusters collection.
type Cluster struct {
	ID, Name, Status, Owner string
	Endpoints, Nodes, VIPs  []string
	Findings                []collections.Finding
	HasTalosconfig          bool   `json:"has_talosconfig"`
	ConnectionError         string `json:"connection_error"`
	KubernetesEndpoint      string `json:"kubernetes_endpoint"`
	KubernetesVersion       string `json:"kubernetes_version"`
	TalosVersion            string `json:"talos_version"`
	LastSynced              string `json:"last_synced"`
}

// Machine is a record of the machines collection.
type Machine struct {
	ID, Network, Cluster    string
	Address, Hostname       string
	Port                    int
	UUID, Serial, Product   string
	Lifecycle, Role, Status string
	Notes, Updated          string
	Labels                  map[string]string
	Addresses, MACs         []string
	OverlayAddresses        []string `json:"overlay_addresses"`
	DuplicateUUID           bool     `json:"duplicate_uuid"`
	TalosVersion            string   `json:"talos_version"`
	FirstSeen               string   `json:"first_seen"`
	LastSeen                string   `json:"last_seen"`
}

// Counts says how often each outcome occurred in a run.
type Counts map[string]int

// Run is a record of the runs collection.
type Run struct {
	ID, Kind, State, Error string
	Network, Cluster       string
	Sequence, Done, Total  int
	Counts                 Counts
	Results                []collections.Result
	StartedBy              string `json:"started_by"`
}

// Outcomes is the run's counts without the zeros.
func (r Run) Outcomes() Counts {
	outcomes := Counts{}
	for outcome, count := range r.Counts {
		if count != 0 {
			outcomes[outcome] = count
		}
	}

	return outcomes
}
