package inventory

import (
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/tools/types"
	"github.com/stretchr/testify/assert"

	"talos-manager/collections"
	"talos-manager/talosx"
)

type sections = map[string]collections.Section

func TestAFailedSectionKeepsItsLastDataUnlessAnotherClusterReadIt(t *testing.T) {
	t.Parallel()

	now := types.NowDateTime()
	old := collections.Section{Data: []byte(`"old"`), TakenAt: now.Add(-time.Hour)}
	fresh, failed := collections.Section{Data: []byte(`"new"`)}, collections.Section{Error: "denied"}
	kept := collections.Section{Data: old.Data, TakenAt: old.TakenAt, Error: "denied"}
	keptAndDated := collections.Section{Data: old.Data, TakenAt: old.TakenAt, Error: "denied", FailedAt: now}

	for name, tc := range map[string]struct {
		readBy  string
		reading Reading
		want    sections
	}{
		"one section fails":          {"prod", Reading{"prod", sections{"a": failed, "b": fresh}}, sections{"a": kept, "b": fresh}},
		"every section fails":        {"prod", Reading{"prod", sections{"a": failed}}, sections{"a": keptAndDated}},
		"a section no longer exists": {"prod", Reading{"prod", sections{"b": fresh}}, sections{"b": fresh}},
		"a scan read it before":      {"", Reading{"prod", sections{"a": failed, "b": fresh}}, sections{"a": kept, "b": fresh}},
		"it has left its cluster":    {"prod", Reading{"", sections{"a": failed, "b": fresh}}, sections{"a": failed, "b": fresh}},
	} {
		assert.Equal(t, tc.want, tc.reading.over(sections{"a": old, "b": old}, tc.readBy, now), name)
	}
}

func TestAReadingHasOnlyTheSectionsThatApply(t *testing.T) {
	t.Parallel()

	snapshot := &talosx.Snapshot{Disks: talosx.Section[talosx.Disks]{Error: "denied"}}
	assert.Equal(t, sections{collections.SectionDisks: {Error: "denied"}}, ReadingOf("", snapshot).Sections)

	assert.Contains(t, FailedReading("prod", collections.ControlPlane, "down").Sections, collections.SectionEtcd)
	assert.NotContains(t, FailedReading("prod", "worker", "down").Sections, collections.SectionEtcd)
}

func TestCapacityCountsWritableDisksAndKeepsWhatWasNotRead(t *testing.T) {
	t.Parallel()

	for name, tc := range map[string]struct {
		disks *talosx.Disks
		want  uint64
	}{
		"not read":        {nil, 7},
		"no disks":        {&talosx.Disks{}, 0},
		"some read-only":  {&talosx.Disks{Disks: []talosx.Disk{{Size: 1}, {Size: 2}, {Size: 4, CDROM: true}, {Size: 8, ReadOnly: true}}}, 3},
		"impossibly huge": {&talosx.Disks{Disks: []talosx.Disk{{Size: 1 << 63}, {Size: 1 << 63}}}, maxSize},
	} {
		capacity := Capacity{CPUThreads: 4, DiskSize: 7}
		capacity.Learn(&talosx.Snapshot{Disks: talosx.Section[talosx.Disks]{Data: tc.disks}})

		assert.Equal(t, Capacity{CPUThreads: 4, DiskSize: tc.want}, capacity, name)
	}
}
