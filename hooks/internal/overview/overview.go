// Package overview serves the home page's summary of the fleet, as one user may see it. It also adds
// the findings that no sync stores, such as an overdue sync, to cluster records. It runs in the server.
package overview

import (
	"fmt"
	"net/http"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs"
)

const maxAttention = 200

type overview struct {
	Counts struct {
		Networks    int                           `json:"networks"`
		Clusters    int                           `json:"clusters"`
		Machines    int                           `json:"machines"`
		ByLifecycle map[collections.Lifecycle]int `json:"by_lifecycle"`
	} `json:"counts"`
	Capacity struct {
		Assigned capacity `json:"assigned"`
		Blank    capacity `json:"blank"`
	} `json:"capacity"`
	Attention      []concern  `json:"attention"`
	AttentionTotal int        `json:"attention_total"`
	Causes         []cause    `json:"causes"`
	CausesTotal    int        `json:"causes_total"`
	Versions       []versions `json:"versions"`
}

type capacity struct {
	Machines   int     `json:"machines"`
	CPUThreads float64 `json:"cpu_threads"`
	MemorySize float64 `json:"memory_size"`
	DiskSize   float64 `json:"disk_size"`
	// Unknown counts the machines without figures.
	Unknown int `json:"unknown"`
}

type versions struct {
	Cluster           string         `json:"cluster"`
	Name              string         `json:"name"`
	Status            string         `json:"status"`
	Talos             map[string]int `json:"talos"`
	KubernetesVersion string         `json:"kubernetes_version"`
}

// Handler serves the caller's overview.
func Handler(service *jobs.Service) func(*core.RequestEvent) error {
	return func(e *core.RequestEvent) error {
		seen, err := load(e.App, e.Auth)
		if err != nil {
			return fmt.Errorf("load the overview: %w", err)
		}
		overdue, err := service.Overdue()
		if err != nil {
			return err
		}
		result := seen.summarise()
		concerns := seen.concerns(overdue)
		result.Attention, result.AttentionTotal = concerns[:min(len(concerns), maxAttention)], len(concerns)
		causes := causesOf(concerns)
		result.Causes, result.CausesTotal = causes[:min(len(causes), maxAttention)], len(causes)
		return e.JSON(http.StatusOK, result)
	}
}

func (f *fleet) summarise() overview {
	result := overview{Versions: []versions{}}
	result.Counts.Networks, result.Counts.Clusters = len(f.networks), len(f.clusters)
	result.Counts.ByLifecycle = map[collections.Lifecycle]int{
		collections.Maintenance: 0, collections.Provisioned: 0, collections.Unreachable: 0, collections.Unknown: 0,
	}

	talos := map[string]map[string]int{}
	for _, cluster := range f.clusters {
		talos[cluster.ID] = map[string]int{}
		result.Versions = append(result.Versions, versions{
			Cluster: cluster.ID, Name: cluster.Name, Status: cluster.Status, Talos: talos[cluster.ID], KubernetesVersion: cluster.Version,
		})
	}

	for _, g := range f.groups {
		result.Counts.Machines += g.Machines
		result.Counts.ByLifecycle[g.Lifecycle] += g.Machines

		switch counts, shared := talos[g.Cluster]; {
		case shared:
			result.Capacity.Assigned.add(g)
			if g.Version != "" && g.Lifecycle != collections.Maintenance {
				counts[g.Version] += g.Machines
			}
		case g.Cluster != "": // its figures were read with the certificate of a cluster that the caller cannot see
			result.Capacity.Assigned.add(group{Machines: g.Machines, Unknown: g.Machines})
		case g.Lifecycle == collections.Maintenance && !g.OutOfRange:
			result.Capacity.Blank.add(g)
		}
	}
	return result
}

func (c *capacity) add(g group) {
	c.Machines += g.Machines
	c.CPUThreads += g.Threads
	c.MemorySize += g.Memory
	c.DiskSize += g.Disk
	c.Unknown += g.Unknown
}
