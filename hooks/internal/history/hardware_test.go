package history

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/talosx"
)

func messages(entries []entry) (all []string) {
	for _, entry := range entries {
		all = append(all, entry.message)
	}
	return all
}

func TestDisksAreKnownBySerialBeforeName(t *testing.T) {
	t.Parallel()
	type disks = []talosx.Disk
	disk := func(name, serial string, gigabytes uint64) talosx.Disk {
		return talosx.Disk{Name: name, Serial: serial, Size: gigabytes * 1e9}
	}
	for name, test := range map[string]struct {
		after disks
		want  []string
	}{
		"names swapped":      {disks{disk("sda", "B", 200), disk("sdb", "A", 100)}, nil},
		"the first pulled":   {disks{disk("sda", "B", 200)}, []string{"disk sda is gone"}},
		"replaced":           {disks{disk("sda", "A", 100), disk("sdb", "C", 200)}, []string{"disk sdb was replaced"}},
		"grown":              {disks{disk("sda", "A", 100), disk("sdb", "B", 300)}, []string{"disk sdb changed from 200 GB to 300 GB"}},
		"a second path":      {disks{disk("sda", "A", 100), disk("sdb", "B", 200), disk("sdc", "B", 200)}, []string{"disk sdc is new"}},
		"a pod's own volume": {disks{disk("sda", "A", 100), disk("sdb", "B", 200), {Name: "sdc", Transport: "iscsi"}}, nil},
	} {
		before := talosx.Disks{Disks: disks{disk("sda", "A", 100), disk("sdb", "B", 200)}}
		assert.Equal(t, test.want, messages(compareDisks(before, talosx.Disks{Disks: test.after})), name)
	}
}

func TestBoardsAreComparedByTheirPartsOrElseTheirTotals(t *testing.T) {
	t.Parallel()
	modules := []talosx.MemoryModule{{Slot: "A1", Size: 8 << 30}, {Slot: "B1", Size: 8 << 30}}
	cpus := []talosx.CPU{{Socket: "0", Threads: 4}, {Socket: "1", Threads: 4}}
	server := talosx.Hardware{CPUs: cpus, Memory: modules, CPUThreads: 8, MemorySize: 16 << 30}
	board := func(threads int, memory uint64) talosx.Hardware {
		return talosx.Hardware{FromOS: true, CPUThreads: threads, MemorySize: memory}
	}

	assert.Equal(t, []string{"CPU 1 is gone", "memory module A1 is gone"},
		messages(compareCPUAndMemory(server, talosx.Hardware{CPUs: cpus[:1], Memory: modules[1:]})))
	assert.Empty(t, compareCPUAndMemory(server, board(8, 15<<30)), "firmware that says nothing has lost nothing")
	assert.Empty(t, compareCPUAndMemory(board(4, 8<<30), board(4, 8<<30-50<<20)), "another kernel reserves another amount")
	assert.Equal(t, []string{"CPU count changed from 4 threads to 2 threads", "memory changed from 8.0 GiB to 4.0 GiB"},
		messages(compareCPUAndMemory(board(4, 8<<30), board(2, 4<<30))))
}

func TestOnlyPhysicalLinksAreHardware(t *testing.T) {
	t.Parallel()
	before := talosx.Network{Links: []talosx.Link{{Name: "eth0", MAC: "a", Physical: true}, {Name: "eth1", MAC: "b", Physical: true}, {Name: "veth1"}}}
	after := talosx.Network{Links: []talosx.Link{{Name: "enp1s0", MAC: "a", Physical: true, State: "down"}, {Name: "veth2"}}}

	assert.Equal(t, []string{"link eth1 is gone"}, messages(compareLinks(before, after)))

	bonded := []talosx.Link{{Name: "bond0", Kind: "bond", MAC: "a"}, {Name: "eth0", MAC: "a", Physical: true}, {Name: "eth1", MAC: "a", Physical: true}}
	assert.Empty(t, compareLinks(before, talosx.Network{Links: bonded}))
}
