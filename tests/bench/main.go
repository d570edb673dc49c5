// Command bench measures talos-manager against the tools that it replaces, on
// a lab that it starts on loopback. docs/performance.md describes the scenarios.
//
//	go run ./tests/bench SCENARIO [FLAGS]
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"talos-manager/tests/internal/binary"
)

// A scenario parses its own flags, prints its figures, and fails if it misses its target.
type scenario func(ctx context.Context, b bench, args []string) error

var scenarios = map[string]scenario{
	"scan": scanScenario,
}

// bench is what every scenario gets.
type bench struct {
	program binary.Program
	dir     string // scratch space, removed at the end
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 || scenarios[args[0]] == nil {
		return fmt.Errorf("name a scenario: %s", strings.Join(slices.Sorted(maps.Keys(scenarios)), ", "))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	dir, err := os.MkdirTemp("", "talos-manager-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program, err := binary.Build(dir)
	if err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d CPUs, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	return scenarios[args[0]](ctx, bench{program: program, dir: dir}, args[1:])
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
