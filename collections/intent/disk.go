package intent

import (
	"fmt"
	"regexp"
)

var (
	// diskName is a path under /dev, or else any printable text that is no path.
	diskName = regexp.MustCompile(`^(/dev/[!-~]{1,250}|[!-.0-~]([ -~]{0,498}[!-~])?)$`)
	// kernelName is a device whose /dev was forgotten.
	kernelName = regexp.MustCompile(`^(dev/.*|(sd|vd|hd|xvd)[a-z]{1,2}|nvme\d+n\d+|mmcblk\d+)$`)
)

// CheckInstallDisk refuses an install_disk that can name no disk. Which disk it names is for the plan to find.
func CheckInstallDisk(name string) error {
	if name == "" || diskName.MatchString(name) && !kernelName.MatchString(name) {
		return nil
	}

	return fmt.Errorf(`install_disk must be a device such as /dev/sda, a link under /dev/disk, a serial, a WWID `+
		`or a selector such as disk.transport == "nvme", not %.60q`, name)
}
