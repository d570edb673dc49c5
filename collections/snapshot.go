package collections

import (
	"encoding/json"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"
)

// Snapshots is the collection that holds each machine's last reported hardware and state.
const Snapshots = "snapshots"

// Fields of snapshots.
const (
	FieldTakenAt  = "taken_at"
	FieldSections = "sections"
	FieldDigest   = "digest"
)

// Names of a snapshot's sections.
const (
	SectionHardware   = "hardware"
	SectionStatus     = "status"
	SectionDisks      = "disks"
	SectionNetwork    = "network"
	SectionServices   = "services"
	SectionExtensions = "extensions"
	SectionEtcd       = "etcd"
	SectionKubernetes = "kubernetes"
)

// Section is one part of a snapshot: its last good data, and why there is none newer.
// A stored time is empty when it is the snapshot's own, so that reading the same
// data again changes only the snapshot's time.
type Section struct {
	Data     json.RawMessage `json:"data"`
	TakenAt  types.DateTime  `json:"taken_at"`
	Error    string          `json:"error"`
	FailedAt types.DateTime  `json:"failed_at"`
}

// HasData reports whether the section was ever read.
func (s Section) HasData() bool { return len(s.Data) > 0 && string(s.Data) != "null" }

// Snapshot is a machine's last reported hardware and state.
type Snapshot struct{ core.BaseRecordProxy }

// AsSnapshot wraps a record of the snapshots collection.
func AsSnapshot(record *core.Record) *Snapshot { return wrap[Snapshot](record) }

// NewSnapshot returns a snapshot that is not saved yet.
func NewSnapshot(app core.App) (*Snapshot, error) { return blank[Snapshot](app, Snapshots) }

// FindSnapshotOf loads a machine's snapshot. The error is sql.ErrNoRows if it has none.
func FindSnapshotOf(app core.App, machineID string) (*Snapshot, error) {
	snapshot := &Snapshot{}
	if err := app.RecordQuery(Snapshots).AndWhere(dbx.HashExp{FieldMachine: machineID}).One(snapshot); err != nil {
		return nil, err
	}

	return snapshot, nil
}

// Sections returns the sections with all their times filled in.
func (s *Snapshot) Sections() map[string]Section {
	sections := jsonField[map[string]Section](s.Record, FieldSections)

	for name, section := range sections {
		if section.HasData() && section.TakenAt.IsZero() {
			section.TakenAt = s.GetDateTime(FieldTakenAt)
		}

		if section.Error != "" && section.FailedAt.IsZero() {
			section.FailedAt = s.GetDateTime(FieldTakenAt)
		}

		sections[name] = section
	}

	return sections
}
