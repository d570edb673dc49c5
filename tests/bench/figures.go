//go:build linux

package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// atMost prints a figure beside its target, and returns a miss as an error.
// A scenario joins these errors, so that one miss hides no other figure.
func atMost(label string, got, target float64, unit string) error {
	return judge(label, got, "at most", target, unit, got <= target)
}

// atLeast is atMost for a figure that should be high.
func atLeast(label string, got, target float64, unit string) error {
	return judge(label, got, "at least", target, unit, got >= target)
}

func judge(label string, got float64, bound string, target float64, unit string, met bool) error {
	verdict, err := "met", error(nil)
	if !met {
		verdict, err = "MISSED", fmt.Errorf("%s: %.2f %s, and the target is %s %g", label, got, unit, bound, target)
	}
	fmt.Printf("%-45s %8.2f %s (%s %g: %s)\n", label, got, unit, bound, target, verdict)
	return err
}

// figure prints a figure that has no target.
func figure(label string, got float64, unit string) {
	fmt.Printf("%-45s %8.2f %s\n", label, got, unit)
}

// timed runs step and prints how long it took.
func timed(label string, step func() error) (time.Duration, error) {
	start := time.Now()
	if err := step(); err != nil {
		return 0, fmt.Errorf("%s: %w", label, err)
	}
	elapsed := time.Since(start)
	fmt.Printf("%-45s %8.3f s\n", label, elapsed.Seconds())
	return elapsed, nil
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func hardware() string {
	model := "unknown model"
	info, _ := os.ReadFile("/proc/cpuinfo") // Not every architecture names its model.
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		model = string(match[1])
	}
	return fmt.Sprintf("%s/%s, %d CPUs (%s), %s; all nodes are simulated",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), model, runtime.Version())
}
