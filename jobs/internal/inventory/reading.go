package inventory

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"

	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// Reading is one attempt to read a machine's sections.
type Reading struct {
	// Cluster is the cluster whose certificate was used, if any.
	Cluster string
	// Sections have data or an error. One that is left out does not apply to the machine.
	Sections map[string]collections.Section
}

// maxSize is the largest whole number that a number field holds exactly.
const maxSize = 1 << 53

// Capacity is what a machine offers. Zero means unknown.
type Capacity struct {
	CPUThreads int
	MemorySize uint64
	DiskSize   uint64
}

// ReadingOf turns what a node answered into sections.
func ReadingOf(cluster string, snapshot *talosx.Snapshot) *Reading {
	r := &Reading{Cluster: cluster, Sections: map[string]collections.Section{}}

	AddSection(r, collections.SectionHardware, snapshot.Hardware)
	AddSection(r, collections.SectionStatus, snapshot.Status)
	AddSection(r, collections.SectionDisks, snapshot.Disks)
	AddSection(r, collections.SectionNetwork, snapshot.Network)
	AddSection(r, collections.SectionServices, snapshot.Services)
	AddSection(r, collections.SectionExtensions, snapshot.Extensions)
	AddSection(r, collections.SectionEtcd, snapshot.Etcd)

	return r
}

// FailedReading is the reading of a machine that did not answer.
func FailedReading(cluster, role, reason string) *Reading {
	r := &Reading{Cluster: cluster, Sections: map[string]collections.Section{}}

	for _, name := range []string{
		collections.SectionHardware, collections.SectionStatus, collections.SectionDisks,
		collections.SectionNetwork, collections.SectionServices, collections.SectionExtensions,
	} {
		r.Sections[name] = collections.Section{Error: reason}
	}

	if role == collections.ControlPlane {
		r.Sections[collections.SectionEtcd] = collections.Section{Error: reason}
	}

	return r
}

// AddSection adds a section to a reading, unless it has neither data nor an error.
func AddSection[T any](r *Reading, name string, section talosx.Section[T]) {
	switch {
	case section.Error != "":
		r.Sections[name] = collections.Section{Error: section.Error}
	case section.Data != nil:
		data, err := json.Marshal(section.Data)
		if err != nil {
			r.Sections[name] = collections.Section{Error: err.Error()}
		} else {
			r.Sections[name] = collections.Section{Data: data}
		}
	}
}

// over returns the sections to store in place of previous, which were read with the
// certificate of previousCluster, if any. A section that failed keeps its last good data.
func (r *Reading) over(previous map[string]collections.Section, previousCluster string, now types.DateTime) map[string]collections.Section {
	// What a cluster's certificate read must not show to those who see only the machine.
	if previousCluster != "" && previousCluster != r.Cluster {
		previous = nil
	}

	sections := maps.Clone(r.Sections)

	for name, section := range sections {
		if section.Error == "" {
			continue
		}

		section.Data, section.TakenAt = previous[name].Data, previous[name].TakenAt
		if !r.hasData() {
			section.FailedAt = now
		}

		sections[name] = section
	}

	return sections
}

func (r *Reading) hasData() bool {
	for _, section := range r.Sections {
		if section.HasData() {
			return true
		}
	}

	return false
}

func (r *Reading) digest() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(r) // its data is JSON already

	return hex.EncodeToString(hash.Sum(nil))
}

// Learn copies the figures from the sections that were read.
func (c *Capacity) Learn(snapshot *talosx.Snapshot) {
	if snapshot == nil {
		return
	}

	if hardware := snapshot.Hardware.Data; hardware != nil {
		c.CPUThreads, c.MemorySize = hardware.CPUThreads, min(hardware.MemorySize, maxSize)
	}

	if disks := snapshot.Disks.Data; disks != nil {
		c.DiskSize = 0

		for _, disk := range disks.Disks {
			if !disk.CDROM && !disk.ReadOnly {
				c.DiskSize = min(c.DiskSize+min(disk.Size, maxSize), maxSize)
			}
		}
	}
}
