//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"
)

const (
	// scanPeriod is the shorter of the two default schedules.
	scanPeriod = 5 * time.Minute
	maxBusyMB  = 300
	maxIdleMB  = 80
	// idleAfter is how long a server has had no request when it counts as idle.
	idleAfter = 5 * time.Second
)

// rounds is what the schedule cost on one fleet.
type rounds struct {
	took, cpu      []time.Duration
	peakMB, idleMB float64
}

// fleetScenario compares full rounds of scans and syncs on a fleet and on a tenth of it.
func fleetScenario(ctx context.Context, b bench, args []string) error {
	flags := flag.NewFlagSet("fleet", flag.ContinueOnError)
	clusters := flags.Int("clusters", 500, "clusters of 20 machines, each with a network, a user and 10 shares")
	count := flags.Int("rounds", 1, "rounds on each fleet; those after the first find nothing new")
	compare := flags.Bool("compare", true, "also measure a tenth of the fleet")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *count < 1 {
		return errors.New("-rounds must be at least 1")
	}
	var small rounds
	if *compare {
		var err error
		if small, err = b.measureRounds(ctx, *clusters/10, *count); err != nil {
			return err
		}
	}
	large, err := b.measureRounds(ctx, *clusters, *count)
	if err != nil {
		return err
	}

	fmt.Println()
	miss := errors.Join(
		atMost("slowest round", slices.Max(large.took).Seconds(), scanPeriod.Seconds(), "s"),
		atMost("peak resident memory", large.peakMB, maxBusyMB, "MB"),
		atMost("restarted on this data, and idle", large.idleMB, maxIdleMB, "MB"),
	)
	// A round's length is set by the pauses between its starts, so only CPU time shows how the cost grows.
	for i, cpu := range small.cpu {
		label := fmt.Sprintf("round %d against a tenth of the fleet", i+1)
		miss = errors.Join(miss, atMost(label, large.cpu[i].Seconds()/cpu.Seconds(), 12, "times the CPU time"))
	}
	return miss
}

func (b bench) measureRounds(ctx context.Context, clusters, count int) (r rounds, err error) {
	f, err := b.startFleet(ctx, clusters)
	if err != nil {
		return r, err
	}
	defer f.stop()

	r.took, r.cpu = make([]time.Duration, count), make([]time.Duration, count)
	for i := range r.took {
		if r.took[i], r.cpu[i], err = f.round(ctx, i+1); err != nil {
			return r, err
		}
	}
	used, err := usageOf(f.Pid())
	if err != nil {
		return r, err
	}
	r.peakMB = used.peakMB

	f.Stop()
	restarted, err := b.startServerIn(ctx, f.dir, f.lab.AllowTargets)
	if err != nil {
		return r, err
	}
	defer restarted.Stop()
	r.idleMB, err = restarted.idleMB()
	return r, err
}

// round fires both schedules at once, as every tenth minute does.
func (f *fleet) round(ctx context.Context, number int) (elapsed, cpu time.Duration, err error) {
	if err := f.profiled(fmt.Sprintf("fleet-%d-round-%d", len(f.lab.Clusters), number), func() (err error) {
		cpu, err = cpuDuring(f.Pid(), func() (err error) {
			elapsed, err = timed(fmt.Sprint("round ", number), func() error { return f.fire(ctx, scanJob, syncJob) })
			return err
		})
		return err
	}); err != nil {
		return 0, 0, err
	}
	used, err := usageOf(f.Pid())
	if err != nil {
		return 0, 0, err
	}
	figure("  the server's CPU time", cpu.Seconds(), "s")
	figure("  its peak resident memory so far", used.peakMB, "MB")
	return elapsed, cpu, f.checkWhole(ctx)
}

// idleScenario measures a new server after its administrator has signed in.
func idleScenario(ctx context.Context, b bench, args []string) error {
	if err := flag.NewFlagSet("idle", flag.ContinueOnError).Parse(args); err != nil {
		return err
	}
	s, err := b.startServer(ctx, "127.0.0.1/32", "--scan-cron", "", "--sync-cron", "")
	if err != nil {
		return err
	}
	defer s.Stop()
	resident, err := s.idleMB()
	if err != nil {
		return err
	}
	return atMost("resident memory", resident, maxIdleMB, "MB")
}

func (s *server) idleMB() (float64, error) {
	time.Sleep(idleAfter)
	used, err := usageOf(s.Pid())
	return used.residentMB, err
}
