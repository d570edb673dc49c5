package cli

import (
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"syscall"
)

// cleanMapping matches a read-only mapping of a file in smaps, and the size of its private copies.
var cleanMapping = regexp.MustCompile(`(?ms)^([0-9a-f]+)-([0-9a-f]+) r-.p [^/\n]+/.*?^Anonymous: +(\d+).*?^Swap: +(\d+)`)

// settle gives back the memory that only starting needed: its garbage, and the pages of
// the program that it touched, most of them to initialise packages that only runners use.
// The kernel maps a page again when it is next read.
func settle() {
	smaps, _ := os.ReadFile("/proc/self/smaps") // Without it, the pages stay.
	mappings := cleanMapping.FindAllStringSubmatch(string(smaps), -1)
	debug.FreeOSMemory()

	for _, mapping := range mappings {
		// What the loader or a debugger wrote is in no file.
		if mapping[3] != "0" || mapping[4] != "0" {
			continue
		}
		start, _ := strconv.ParseUint(mapping[1], 16, strconv.IntSize) // The pattern admits only digits.
		end, _ := strconv.ParseUint(mapping[2], 16, strconv.IntSize)
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(start), uintptr(end-start), syscall.MADV_DONTNEED)
	}
}
