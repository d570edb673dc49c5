package preflight_test

import (
	"fmt"
	"testing"

	blockpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/block"

	"talos-manager/collections/intent"
)

func userDisk(device, size string) string {
	return fmt.Sprintf(`machine: {disks: [{device: %s, partitions: [{mountpoint: /var/mnt/a, size: %q}]}]}`, device, size)
}

func volume(kind, name, match string) string {
	return fmt.Sprintf(`{kind: %s, name: %s, provisioning: {diskSelector: {match: '%s'}, minSize: 10GB}}`, kind, name, match)
}

func withID(n node) {
	n.setDisk("sdb", &blockpb.DiskSpec{Size: 500e9, Symlinks: []string{"/dev/disk/by-id/own"}})
}

func TestDisksAndVolumesAreOnTheMachine(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a disk that it lacks", blocks: intent.FailsAtBoot, says: "/dev/sdc, which the machine does not have",
			arrange: func(f *fleet) { f.worker().gets(userDisk("/dev/sdc", "")) },
		},
		{
			name: "the system disk", blocks: intent.FailsAtBoot, says: "holds Talos itself",
			arrange: func(f *fleet) { f.add("worker", userDisk("/dev/sda", "")) },
		},
		{
			name: "a disk that is too small", blocks: intent.FailsAtBoot, says: "wants 2.0 TB",
			arrange: func(f *fleet) { f.worker().gets(userDisk("/dev/sdb", "2TB")) },
		},
		{
			name: "another machine's disk, by its id", blocks: intent.FailsAtBoot,
			arrange: func(f *fleet) { withID(f.add("worker", userDisk("/dev/disk/by-id/other", ""))) },
		},
		{
			name: "EPHEMERAL larger than the system disk", blocks: intent.FailsAtBoot, says: "minSize, 900 GB",
			arrange: func(f *fleet) {
				f.add("worker", `{kind: VolumeConfig, name: EPHEMERAL, provisioning: {minSize: 900GB}}`)
			},
		},
		{
			name: "EPHEMERAL on a kind of disk that it lacks", blocks: intent.FailsAtBoot, says: "matches none of its disks",
			arrange: func(f *fleet) { f.add("worker", volume("VolumeConfig", "EPHEMERAL", `disk.transport == "nvme"`)) },
		},
		{
			name: "a user volume on a kind of disk that it lacks", warns: intent.ConfigWarning, says: "will not make it",
			arrange: func(f *fleet) { f.worker().gets(volume("UserVolumeConfig", "data", `disk.transport == "nvme"`)) },
		},
		{
			name: "a disk by its id, where Talos tells no ids", warns: intent.NotChecked,
			arrange: func(f *fleet) { f.worker().gets(userDisk("/dev/disk/by-id/own", "")) },
		},
		{name: "a disk by its id", arrange: func(f *fleet) {
			withID(f.worker().gets(userDisk("/dev/disk/by-id/own", "100GB")))
		}},
		{name: "a user volume on the other disk", arrange: func(f *fleet) {
			f.workers.get(volume("UserVolumeConfig", "data", "!system_disk && disk.size > 200u * GB"))
		}},
		{name: "EPHEMERAL where it exists already", arrange: func(f *fleet) {
			f.worker().gets(volume("VolumeConfig", "EPHEMERAL", `disk.transport == "nvme"`))
		}},
		{name: "a user volume that is a folder", arrange: func(f *fleet) {
			f.worker().gets(`{kind: UserVolumeConfig, name: data, volumeType: directory}`)
		}},
	})
}
