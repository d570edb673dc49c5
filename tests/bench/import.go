//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"

	"talos-manager/collections"
)

// importScenario imports a spreadsheet of new machines while browsers watch, then changes every one.
func importScenario(ctx context.Context, b bench, args []string) error {
	flags := flag.NewFlagSet("import", flag.ContinueOnError)
	rows := flags.Int("rows", 100_000, "rows in the spreadsheet")
	browsers := flags.Int("browsers", 20, "realtime subscribers")
	if err := flags.Parse(args); err != nil {
		return err
	}
	s, err := b.startServer(ctx, "127.0.0.1/32")
	if err != nil {
		return err
	}
	defer s.Stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	for _, cidr := range []string{"127.1.0.0/16", "127.2.0.0/16"} {
		if _, err := s.create(ctx, collections.Networks, record{"name": cidr, "cidr": cidr}); err != nil {
			return err
		}
	}
	heard := func() (int, error) { return 0, nil }
	for range *browsers {
		if heard, err = s.watchMachines(ctx); err != nil {
			return err
		}
	}

	for _, step := range []importStep{
		{name: "preview", query: "?dry_run=true", rack: "a", outcome: "created"},
		{name: "import", rack: "a", outcome: "created"},
		{name: "repeat", rack: "a", outcome: "unchanged"},
		{name: "relabel", rack: "b", outcome: "updated"},
	} {
		if err := s.profiled(step.name, func() error { return step.measure(ctx, s, *rows) }); err != nil {
			return err
		}
	}

	events, err := s.count(ctx, collections.Events, `subject = "machines"`)
	if err != nil || events != 2**rows {
		return errors.Join(err, fmt.Errorf("%d events for %d machines that were added and changed", events, *rows))
	}
	messages, err := heard()
	return errors.Join(err, atMost("machine messages to a browser", float64(messages), 0, ""))
}

// importStep is one upload, all of whose rows must have the same outcome.
type importStep struct{ name, query, rack, outcome string }

func (step importStep) measure(ctx context.Context, s *server, rows int) error {
	var file strings.Builder
	file.WriteString("IP,Host,Serial,Rack\n")
	for i := range rows {
		host := i%65_000 + 1 // neither of a network's ends
		fmt.Fprintf(&file, "127.%d.%d.%d,node-%d,S%d,%s%d\n", 1+i/65_000, host>>8, host&255, i, i, step.rack, i/40)
	}

	var report struct{ Counts map[string]int }
	cpu, err := cpuDuring(s.Pid(), func() error {
		_, err := timed(step.name, func() error {
			return s.send(ctx, http.MethodPost, "/api/talos/machines/import"+step.query, "text/csv", strings.NewReader(file.String()), &report)
		})
		return err
	})
	if err != nil {
		return err
	}
	if report.Counts[step.outcome] != rows {
		return fmt.Errorf("%s: got %v, want %d %s", step.name, report.Counts, rows, step.outcome)
	}
	used, err := usageOf(s.Pid())
	figure("  server CPU", cpu.Seconds(), "s")
	figure("  peak resident so far", used.peakMB, "MB")
	return err
}
