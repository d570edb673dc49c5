// Package fleetfile reads, validates and writes the YAML file that describes a fleet, for the plan, apply
// and export commands. It checks what needs no server; fleetplan looks up the people and machines that a file names.
//
// A nil pointer or slice is a field that the file omits, and that stays as it is. An empty slice means "none".
package fleetfile

import (
	"strings"

	"talos-manager/collections/intent"
)

// Version is the version of the file format.
const Version = 1

// File is the desired state of a fleet.
type File struct {
	Place
	Version  int       `json:"version"`
	Teams    []Team    `json:"teams"`
	Networks []Network `json:"networks"`
	Clusters []Cluster `json:"clusters"`
}

// Team is a group of people, by email.
type Team struct {
	Place
	Name    string   `json:"name"`
	Members []string `json:"members"`
}

// Network is a range to scan.
type Network struct {
	Place
	Name string `json:"name"`
	// CIDR is normalised to the form that the server stores.
	CIDR        *string `json:"cidr"`
	Port        *int    `json:"port"`
	Site        *string `json:"site"`
	Description *string `json:"description"`
	Shares      []Share `json:"shares"`
}

// Share gives either a user, by email, or a team access.
type Share struct {
	Place
	User  string `json:"user"`
	Team  string `json:"team"`
	Level string `json:"level"`
}

// Cluster is a cluster with its settings, patches and members.
type Cluster struct {
	Place
	Name                  string   `json:"name"`
	Description           *string  `json:"description"`
	Site                  *string  `json:"site"`
	Protected             *bool    `json:"protected"`
	RequireSecondApproval *bool    `json:"require_second_approval"`
	Operators             []string `json:"operators"`
	Shares                []Share  `json:"shares"`
	KubernetesEndpoint    *string  `json:"kubernetes_endpoint"`

	// The versions are as written, with or without "v": a release such as 1.34.3, or a minor version such as 1.10.
	TalosVersion         *string `json:"talos_version"`
	KubernetesVersion    *string `json:"kubernetes_version"`
	MaxKubernetesVersion *string `json:"max_kubernetes_version"`

	InstallerRegistry *string       `json:"installer_registry"`
	Gates             []intent.Gate `json:"gates"`
	AfterNodeHook     *string       `json:"after_node_hook"`
	Patches           []Patch       `json:"patches"`
	Members           []Member      `json:"members"`
}

// Patch is a piece of machine config for the cluster, for a role, or for one machine.
type Patch struct {
	Place
	Name    string `json:"name"`
	Role    string `json:"role"`
	Machine *Ref   `json:"machine"`
	// Body is the patch's text. Read fills it from Path too, and Write then leaves it out.
	Body string `json:"body"`
	Path string `json:"path"`
}

// bodyKey is the key to which an error in the patch's text belongs.
func (p Patch) bodyKey() string {
	if p.Path != "" {
		return "path"
	}

	return "body"
}

// Member is a machine of a cluster. InstallDisk, SetHostname, Schematic and Like are used only when it joins.
type Member struct {
	Place
	Ref
	// Role is controlplane or worker. Only a dead member may have none.
	Role        string `json:"role"`
	InstallDisk string `json:"install_disk"`
	SetHostname string `json:"set_hostname"`
	Schematic   string `json:"schematic"`
	Like        string `json:"like"`
	Dead        bool   `json:"dead"`
}

// Ref names one machine: all that is given must match. Read puts UUID and Address into their canonical form.
type Ref struct {
	UUID     string `json:"uuid"`
	Serial   string `json:"serial"`
	Hostname string `json:"hostname"`
	Address  string `json:"address"`
}

// Describe returns the reference for a message, such as "serial 007 and hostname cp-1".
func (r Ref) Describe() string {
	var parts []string
	for _, part := range [][2]string{{"uuid", r.UUID}, {"serial", r.Serial}, {"hostname", r.Hostname}, {"address", r.Address}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}

	return strings.Join(parts, " and ")
}
