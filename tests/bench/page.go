//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// commonText is in most hostnames, and absentText in nothing, so that every field of every machine is read.
	commonText = "worker"
	absentText = "no-such-host"
	// thinking is the pause after each timed request.
	thinking = 100 * time.Millisecond
)

// reader is someone who opens the machines page.
type reader struct {
	client
	name string
}

// pageScenario measures the first page of machines, on a quiet server and during a scan.
func pageScenario(ctx context.Context, b bench, args []string) error {
	flags := flag.NewFlagSet("page", flag.ContinueOnError)
	clusters := flags.Int("clusters", 500, "clusters of 20 machines, each with a network, a user and 10 shares")
	browsers := flags.Int("browsers", 20, "browsers that have the machines page open during the scan")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *browsers < 1 || *browsers > *clusters {
		return errors.New("-browsers must be between 1 and -clusters")
	}
	f, err := b.startFleet(ctx, *clusters)
	if err != nil {
		return err
	}
	defer f.stop()
	if _, err := timed("sync", func() error { return errors.Join(f.fire(ctx, syncJob), f.checkWhole(ctx)) }); err != nil {
		return err
	}
	people, err := f.people(ctx, max(*browsers, 3))
	if err != nil {
		return err
	}
	readers := []reader{{people[0], "admin"}, {people[1], "user who sees all"}, {people[2], "user with a few shares"}}

	var dearest time.Duration
	if err := f.profiled("page", func() (err error) { dearest, err = f.dearestPage(ctx, readers); return err }); err != nil {
		return err
	}
	slowdown, err := f.slowdown(ctx, readers, people[:*browsers])
	if err != nil {
		return err
	}
	used, err := usageOf(f.Pid())
	fmt.Println()
	return errors.Join(err,
		atMost("dearest first page", milliseconds(dearest), 150, "ms of CPU"),
		atMost("worst median during the scan", slowdown, 2, "times as long"),
		atMost("peak resident memory", used.peakMB, maxBusyMB, "MB"),
	)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// people returns the clients of the administrator and the first users.
func (f *fleet) people(ctx context.Context, n int) ([]client, error) {
	people := []client{f.client}
	for _, user := range f.users[:n-1] {
		person, err := f.as(ctx, user)
		if err != nil {
			return nil, err
		}
		people = append(people, person)
	}
	return people, nil
}

// firstPage makes the request of pb_public/src/features/machines/MachineTable.tsx.
func (c client) firstPage(ctx context.Context, text string) error {
	query := url.Values{"perPage": {"50"}, "sort": {"hostname,address,id"}, "expand": {"network,cluster"}}
	if text != "" {
		query.Set("search", text)
	}
	var page struct{ Items []struct{} }
	err := c.get(ctx, "/api/collections/machines/records?"+query.Encode(), &page)
	if err == nil && (len(page.Items) == 0) != (text == absentText) {
		return fmt.Errorf("the search for %q gave %d machines", text, len(page.Items))
	}
	return err
}

// dearestPage returns the highest mean CPU time of any reader and search.
func (f *fleet) dearestPage(ctx context.Context, readers []reader) (dearest time.Duration, err error) {
	const repeats = 10
	for _, r := range readers {
		for _, text := range []string{"", commonText, absentText} {
			cpu, err := cpuDuring(f.Pid(), func() (err error) {
				for range repeats {
					err = errors.Join(err, r.firstPage(ctx, text))
				}
				return err
			})
			if err != nil {
				return 0, err
			}
			figure(fmt.Sprintf("%s, search %q", r.name, text), milliseconds(cpu/repeats), "ms of CPU")
			dearest = max(dearest, cpu/repeats)
		}
	}
	return dearest, nil
}

// slowdown returns the most by which a scan of every network lengthens a reader's median wait.
func (f *fleet) slowdown(ctx context.Context, readers []reader, watchers []client) (worst float64, err error) {
	quiet, err := timePages(ctx, readers, func() error { time.Sleep(5 * time.Second); return nil })
	if err != nil {
		return 0, err
	}
	var busy [][]time.Duration
	if err := f.profiled("page-scan", func() (err error) {
		busy, err = timePages(ctx, readers, func() error { return f.watchedScan(ctx, watchers) })
		return err
	}); err != nil {
		return 0, err
	}
	for i, r := range readers {
		before, during := milliseconds(median(quiet[i])), milliseconds(median(busy[i]))
		fmt.Printf("%-25s median %.0f ms quiet, %.0f ms during the scan (slowest of %d: %.0f ms)\n",
			r.name, before, during, len(busy[i]), milliseconds(slices.Max(busy[i])))
		worst = max(worst, during/before)
	}
	return worst, nil
}

// timePages lets the readers search in turn for as long as meanwhile runs, and returns the waits of each.
func timePages(ctx context.Context, readers []reader, meanwhile func() error) ([][]time.Duration, error) {
	ended := make(chan error, 1)
	go func() { ended <- meanwhile() }()

	waits := make([][]time.Duration, len(readers))
	for len(ended) == 0 || len(waits[0]) == 0 {
		for i, r := range readers {
			start := time.Now()
			if err := r.firstPage(ctx, commonText); err != nil {
				return nil, errors.Join(err, <-ended)
			}
			waits[i] = append(waits[i], time.Since(start))
			time.Sleep(thinking)
		}
	}
	return waits, <-ended
}

// watchedScan has the schedule find one machine in a hundred back, while browsers look on.
func (f *fleet) watchedScan(ctx context.Context, watchers []client) error {
	if err := f.execSQL(ctx, "UPDATE machines SET lifecycle = 'unreachable' WHERE rowid % 100 = 0"); err != nil {
		return err
	}
	open, closeAll := context.WithCancel(ctx)
	defer closeAll()
	var tabs errgroup.Group
	browsers := make([]*browser, len(watchers))
	for i, watcher := range watchers {
		browsers[i] = &browser{client: watcher}
		if err := browsers[i].open(open, &tabs); err != nil {
			return err
		}
	}

	_, err := timed("scan of every network", func() error { return f.fire(ctx, scanJob) })
	time.Sleep(thinking) // for the last events
	closeAll()
	if err := errors.Join(err, tabs.Wait(), f.checkWhole(ctx)); err != nil {
		return err
	}
	if want := len(f.lab.Clusters) * nodesPerCluster / 100; browsers[0].machineEvents != want {
		return fmt.Errorf("the administrator's browser heard of %d machines, and %d changed", browsers[0].machineEvents, want)
	}
	return nil
}
