package intent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections/intent"
)

func TestAnInstallDiskHasManyNames(t *testing.T) {
	t.Parallel()

	for _, name := range []string{
		"", "/dev/sda", "/dev/disk/by-path/pci-0000:00:02.0", "SYS0001", "naa.5000c500a0000001", "t10.ATA     QEMU HARDDISK",
		`disk.transport == "nvme" && disk.size < 1u * TB`, `"/dev/disk/by-id/virtio-SYS0001" in disk.symlinks`,
	} {
		assert.NoError(t, intent.CheckInstallDisk(name), name)
	}

	for _, name := range []string{"sda", "nvme0n1", "dev/sda", "/dev/", "/etc/hosts", "/dev/sda b", " SYS0001", "a\nb", strings.Repeat("a", 501)} {
		assert.ErrorContains(t, intent.CheckInstallDisk(name), "install_disk must be", name)
	}
}
