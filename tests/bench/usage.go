//go:build linux

package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// usage is what a process has consumed so far.
type usage struct {
	cpu                time.Duration // user and system time of all its threads
	residentMB, peakMB float64       // in millions of bytes
}

var residentLines = regexp.MustCompile(`VmHWM:\s*(\d+) kB\s*VmRSS:\s*(\d+) kB`)

func usageOf(pid int) (usage, error) {
	// This is clock_getcpuclockid(3), which is exact where /proc counts ticks of 10 ms.
	const schedulerClock = 2
	var cpu unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &cpu); err != nil {
		return usage{}, fmt.Errorf("CPU time of process %d: %w", pid, err)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return usage{}, err
	}
	match := residentLines.FindStringSubmatch(string(status))
	if match == nil {
		return usage{}, fmt.Errorf("process %d has no resident size", pid)
	}
	megabytes := func(kibibytes string) float64 {
		n, _ := strconv.ParseFloat(kibibytes, 64) // The pattern admits only digits.
		return n * 1024 / 1e6
	}
	return usage{cpu: time.Duration(cpu.Nano()), peakMB: megabytes(match[1]), residentMB: megabytes(match[2])}, nil
}

// cpuDuring returns the CPU time that a process spends while step runs.
func cpuDuring(pid int, step func() error) (time.Duration, error) {
	before, err := usageOf(pid)
	if err != nil {
		return 0, err
	}
	if err := step(); err != nil {
		return 0, err
	}
	after, err := usageOf(pid)
	return after.cpu - before.cpu, err
}
