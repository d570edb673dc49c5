//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sourcegraph/conc/pool"
)

var blankSections = []string{"hardware", "status", "disks", "network", "services", "extensions"}

// firstScanScenario compares a server's first scan of blank nodes with a bare client and with a script.
func firstScanScenario(ctx context.Context, b bench, args []string) error {
	flags := flag.NewFlagSet("first-scan", flag.ContinueOnError)
	nodes := flags.Int("nodes", 1000, "blank nodes in the lab")
	runs := flags.Int("runs", 3, "runs of the scan and of the bare client, of which the medians count")
	sample := flags.Int("script-nodes", 100, "nodes that talosctl reads, from whose time that of all is worked out; 0 skips the script")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *nodes < 1 || *runs < 1 || *sample < 0 {
		return errors.New("-nodes and -runs must be at least 1, and -script-nodes at least 0")
	}

	lab, err := b.startLab("--clusters", "0", "--blank", strconv.Itoa(*nodes))
	if err != nil {
		return err
	}
	defer lab.Stop()
	cidr := lab.Networks[0]
	network, err := netip.ParsePrefix(cidr)
	if err != nil {
		return err
	}
	fmt.Printf("%d blank nodes in %s\n\n", *nodes, cidr)

	// The simulator makes each node's certificate on first contact, which is neither side's work.
	if err := errors.Join(checkBareCalls(ctx), sweepBare(ctx, network, *nodes)); err != nil {
		return err
	}
	bare, scans := make([]time.Duration, *runs), make([]time.Duration, *runs)
	for i := range *runs {
		if bare[i], err = timeBare(ctx, network, *nodes, lab.Pid()); err != nil {
			return err
		}
		scan, err := b.firstScan(ctx, "first-scan", cidr)
		if err != nil {
			return err
		}
		if scan.whole != *nodes {
			return fmt.Errorf("%d of %d nodes were stored with a whole snapshot", scan.whole, *nodes)
		}
		scans[i] = scan.elapsed
	}
	scan := median(scans).Seconds()
	miss := atMost("scan against the bare client", scan/median(bare).Seconds(), 2.5, "times")
	if *sample == 0 {
		return miss
	}

	script, err := b.snapshotScript(ctx, cidr, *nodes, min(*sample, *nodes))
	if err != nil {
		return errors.Join(miss, err)
	}
	return errors.Join(miss, atLeast("scan against the script", script.Seconds()/scan, 40, "times faster"))
}

func timeBare(ctx context.Context, network netip.Prefix, nodes, labPid int) (elapsed time.Duration, err error) {
	var own time.Duration
	lab, err := cpuDuring(labPid, func() (err error) {
		own, err = cpuDuring(os.Getpid(), func() error {
			start := time.Now()
			defer func() { elapsed = time.Since(start) }()
			return sweepBare(ctx, network, nodes)
		})
		return err
	})
	if err == nil {
		fmt.Printf("%-45s %8.3f s (%.2f s of CPU; the nodes %.2f s)\n", "bare client", elapsed.Seconds(), own.Seconds(), lab.Seconds())
	}
	return elapsed, err
}

// scanned is how a first scan went.
type scanned struct {
	elapsed time.Duration
	whole   int // machines that were stored with their identity and a snapshot without errors
}

// firstScan times a new server's scan of a network, from the request to the finished run.
func (b bench) firstScan(ctx context.Context, name, cidr string) (result scanned, err error) {
	s, err := b.startServer(ctx, cidr)
	if err != nil {
		return result, err
	}
	defer s.Stop()
	network, err := s.create(ctx, "networks", record{"name": "bench", "cidr": cidr})
	if err != nil {
		return result, err
	}

	var cpu time.Duration
	err = s.profiled(name, func() (err error) {
		cpu, err = cpuDuring(s.Pid(), func() error {
			start := time.Now()
			_, err := s.finish(ctx, "networks/"+network+"/scan")
			result.elapsed = time.Since(start)
			return err
		})
		return err
	})
	if err != nil {
		return result, err
	}
	used, err := usageOf(s.Pid())
	if err != nil {
		return result, err
	}
	fmt.Printf("%-45s %8.3f s (server: %.2f s of CPU, %.0f MB at most)\n", "first scan", result.elapsed.Seconds(), cpu.Seconds(), used.peakMB)

	result.whole, err = s.wholeBlankSnapshots(ctx)
	return result, err
}

func (c client) wholeBlankSnapshots(ctx context.Context) (whole int, err error) {
	for number := 1; ; number++ {
		var page struct {
			Items []struct {
				Sections map[string]struct{ Error string }
			}
		}
		query := fmt.Sprintf("?perPage=500&page=%d&sort=id&fields=sections&filter=%s", number, url.QueryEscape(`machine.uuid != ""`))
		if err := c.get(ctx, "/api/collections/snapshots/records"+query, &page); err != nil || len(page.Items) == 0 {
			return whole, err
		}
		for _, snapshot := range page.Items {
			if !slices.ContainsFunc(blankSections, func(name string) bool {
				section, ok := snapshot.Sections[name]
				return !ok || section.Error != ""
			}) {
				whole++
			}
		}
	}
}

// snapshotScript reads by hand what a scan stores, and returns how long that takes for all nodes.
func (b bench) snapshotScript(ctx context.Context, cidr string, nodes, sample int) (time.Duration, error) {
	hosts, finding, err := findHosts(ctx, cidr, nodes)
	if err != nil {
		return 0, err
	}
	reading, err := timed(fmt.Sprintf("talosctl get, %d nodes", sample), func() error {
		calls := pool.New().WithMaxGoroutines(talosctlAtOnce).WithContext(ctx).WithCancelOnError().WithFirstError()
		for _, host := range hosts[:sample] {
			for _, resource := range blankResources {
				calls.Go(func(ctx context.Context) error {
					_, err := stdout(b.insecureTalosctl(ctx, host, "get "+strings.ToLower(resource.kind)+" -o json"))
					return err
				})
			}
		}
		return calls.Wait()
	})
	whole := finding + reading*time.Duration(nodes)/time.Duration(sample)
	if err == nil {
		figure(fmt.Sprintf("script, worked out for %d nodes", nodes), whole.Seconds(), "s")
	}
	return whole, err
}
