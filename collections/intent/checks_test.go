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

func TestChecksOfSingleValues(t *testing.T) {
	t.Parallel()

	for _, tc := range []struct {
		check          func(string) error
		valid, invalid []string
		message        string
	}{
		{
			intent.CheckHostname,
			[]string{"", "w1", "w-1.lab.test", strings.Repeat("a.", 126) + "a"},
			[]string{"W1", "-w", "w_1", "w1.", strings.Repeat("a", 64), strings.Repeat("a.", 126) + "ab"},
			"hostname must be a DNS name",
		},
		{
			intent.CheckSchematic,
			[]string{"", strings.Repeat("a", 64)},
			[]string{"gpu", strings.Repeat("A", 64), strings.Repeat("a", 65)},
			"schematic must be an Image Factory id",
		},
		{
			intent.CheckRegistry,
			[]string{"", "mirror.test", "mirror.test:5000/talos", "[::1]:5000"},
			[]string{"https://mirror.test", "user:secret@mirror.test", "mirror.test/", "mirror.test/talos:v1", strings.Repeat("a", 256)},
			"no scheme, user",
		},
		{
			intent.CheckVersionCeiling,
			[]string{"", "1.34", "v1.34", "1.34.0", "v1.34.3"},
			[]string{"latest", "1", "1.3", "2.34", "1.034", "1.34.", "1.34.03", "1.340", "1.34.3-rc.1", "1.34.3+mine", "vv1.34"},
			`in a string, such as "1.34"`,
		},
	} {
		for _, value := range tc.valid {
			assert.NoError(t, tc.check(value), value)
		}

		for _, value := range tc.invalid {
			assert.ErrorContains(t, tc.check(value), tc.message, value)
		}
	}
}
