//go:build linux

// Command bench measures talos-manager against its targets and against the tools
// that it replaces, on simulated nodes. README.md describes the scenarios.
//
//	go run ./tests/bench [-profile DIR] [-program FILE] SCENARIO [FLAGS]
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"talos-manager/tests/internal/binary"
)

// A scenario parses its own flags, prints its figures, and fails if it misses a target.
type scenario func(ctx context.Context, b bench, args []string) error

var scenarios = map[string]scenario{
	"first-scan":   firstScanScenario,
	"dropped":      isolated(droppedScenario),
	"import":       importScenario,
	"scan":         scanScenario,
	"fleet":        fleetScenario,
	"page":         pageScenario,
	"idle":         idleScenario,
	"sync":         syncScenario,
	"sync-latency": syncLatencyScenario,
	"unchanged":    unchangedScenario,
}

// bench is what every scenario gets.
type bench struct {
	program  binary.Program
	dir      string // scratch space, removed at the end
	profiles string // where profiles go; empty for none
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var b bench
	flag.StringVar(&b.profiles, "profile", "", "write the server's CPU and heap profiles to this `directory`")
	built := flag.String("program", "", "measure this `file` instead of building one; -profile needs it built with -tags profile")
	flag.Parse()
	measure := scenarios[flag.Arg(0)]
	if measure == nil {
		return fmt.Errorf("name a scenario: %s", strings.Join(slices.Sorted(maps.Keys(scenarios)), ", "))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	if b.dir, err = os.MkdirTemp("", "talos-manager-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.program, err = b.build(*built); err != nil {
		return err
	}
	if os.Getenv(isolatedVariable) == "" {
		fmt.Println(hardware())
	}
	return measure(ctx, b, flag.Args()[1:])
}

func (b bench) build(built string) (binary.Program, error) {
	switch {
	case built != "":
		path, err := filepath.Abs(built)
		return binary.Program(path), err
	case b.profiles != "":
		return binary.Build(b.dir, "profile")
	default:
		return binary.Build(b.dir)
	}
}
