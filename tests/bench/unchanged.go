//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pocketbase/pocketbase/core"
)

// unchangedScenario scans and syncs a fleet that does not change, round after round.
func unchangedScenario(ctx context.Context, b bench, args []string) error {
	flags := flag.NewFlagSet("unchanged", flag.ContinueOnError)
	clusters := flags.Int("clusters", 4, "clusters in the lab")
	nodes := flags.Int("nodes", 25, "nodes in each")
	blank := flags.Int("blank", 50, "blank nodes")
	rounds := flags.Int("rounds", 100, "rounds; the last is compared with the middle one")
	keep := flags.Int("keep-runs", 20, "runs kept of each network and cluster")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *rounds/2 <= *keep {
		return errors.New("-rounds must be more than twice -keep-runs")
	}
	lab, err := b.startLab("--clusters", strconv.Itoa(*clusters), "--nodes", strconv.Itoa(*nodes), "--blank", strconv.Itoa(*blank))
	if err != nil {
		return err
	}
	defer lab.Stop()
	s, err := b.startServer(ctx, lab.AllowTargets, "--keep-runs", strconv.Itoa(*keep))
	if err != nil {
		return err
	}
	defer s.Stop()
	paths, err := s.addLab(ctx, lab)
	if err != nil {
		return err
	}
	fleet := unchangedFleet{server: s, paths: paths, members: *clusters * *nodes, blank: *blank}
	fmt.Printf("%d clusters of %d nodes, and %d blank nodes\n\n", *clusters, *nodes, *blank)
	return fleet.measure(ctx, *rounds)
}

type unchangedFleet struct {
	*server
	paths          labPaths
	members, blank int
}

func (f unchangedFleet) measure(ctx context.Context, rounds int) error {
	// The first round finds the fleet.
	if _, err := f.round(ctx); err != nil {
		return err
	}
	eventsBefore, err := f.count(ctx, "events", "")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	countMessages, err := f.watchMachines(ctx)
	if err != nil {
		return err
	}

	middle, err := f.repeat(ctx, 2, rounds/2)
	if err != nil {
		return err
	}
	last, err := f.repeat(ctx, rounds/2+1, rounds)
	if err != nil {
		return err
	}
	eventsAfter, err := f.count(ctx, "events", "")
	if err != nil {
		return err
	}
	messages, err := countMessages()
	if err != nil {
		return err
	}
	fmt.Println()
	return errors.Join(
		atMost("added to the history", float64(eventsAfter-eventsBefore), 0, "events"),
		atMost("realtime, of machines and snapshots", float64(messages), 0, "messages"),
		atMost(fmt.Sprintf("database growth from round %d to %d", rounds/2, rounds), 100*(last/middle-1), 5, "%"),
	)
}

// round scans every network, then syncs every cluster, and adds up the outcomes.
func (f unchangedFleet) round(ctx context.Context) (map[string]int, error) {
	outcomes := map[string]int{}
	for _, path := range slices.Concat(f.paths.scans, f.paths.syncs) {
		counts, err := f.finish(ctx, path)
		if err != nil {
			return nil, err
		}
		for outcome, count := range counts {
			outcomes[outcome] += count
		}
	}
	return outcomes, nil
}

// repeat runs those rounds, and returns the database's size after them.
func (f unchangedFleet) repeat(ctx context.Context, from, to int) (float64, error) {
	if err := f.profiled("unchanged", func() error {
		return errorOf(timed(fmt.Sprintf("rounds %d to %d", from, to), func() error {
			for round := from; round <= to; round++ {
				outcomes, err := f.round(ctx)
				if err != nil {
					return err
				}
				if outcomes["unchanged"] != f.members+f.blank || outcomes["already_here"] != f.members {
					return fmt.Errorf("round %d did not find every machine as it was: %v", round, outcomes)
				}
			}
			return nil
		}))
	}); err != nil {
		return 0, err
	}

	path := filepath.Join(f.dir, "pb_data", "data.db")
	size, err := checkpointedSize(path)
	if err != nil {
		return 0, err
	}
	log, err := os.Stat(path + "-wal")
	if err != nil {
		return 0, err
	}
	figure("  data.db", size/1e3, "kB")
	figure("  its write-ahead log, which is reused", float64(log.Size())/1e3, "kB")
	return size, nil
}

// checkpointedSize is the bytes of a database in use once its log is written back, free pages included.
func checkpointedSize(path string) (size float64, err error) {
	db, err := core.DefaultDBConnect(path)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	err = db.NewQuery("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Row(&size)
	return size, err
}

// watchMachines subscribes to machines and snapshots until ctx ends. The function that it returns counts the
// messages so far: it edits a machine and reads up to that edit, so a dead subscription cannot pass for a quiet one.
func (c client) watchMachines(ctx context.Context) (func() (int, error), error) {
	const marker = "the end of the benchmark"
	next, err := c.subscribeToMachines(ctx)
	if err != nil {
		return nil, err
	}
	var messages int
	ended := make(chan error, 1)
	go func() {
		for {
			data, err := next()
			switch {
			case errors.Is(err, io.EOF): // PocketBase ends a stream that was quiet for five minutes.
				next, err = c.subscribeToMachines(ctx)
			case strings.Contains(data, marker):
				ended <- nil
				return
			default:
				messages++
			}
			if err != nil {
				ended <- fmt.Errorf("the subscription to machines: %w", err)
				return
			}
		}
	}()

	return func() (int, error) {
		var page struct{ Items [1]struct{ ID string } }
		if err := c.get(ctx, "/api/collections/machines/records?perPage=1", &page); err != nil {
			return 0, err
		}
		if err := c.call(ctx, http.MethodPatch, "/api/collections/machines/records/"+page.Items[0].ID, record{"notes": marker}, nil); err != nil {
			return 0, err
		}
		select {
		case err := <-ended:
			return messages, err
		case <-time.After(time.Minute):
			return 0, errors.New("the subscription did not hear of an edit")
		}
	}, nil
}

// subscribeToMachines returns a function that waits for the next message.
func (c client) subscribeToMachines(ctx context.Context) (next func() (string, error), err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+"/api/realtime", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	stream := bufio.NewReader(response.Body)
	next = func() (string, error) {
		for {
			line, err := stream.ReadString('\n')
			if data, ok := strings.CutPrefix(line, "data:"); ok || err != nil {
				return data, err
			}
		}
	}

	// The greeting holds the client's id.
	greeting, err := next()
	subscription := record{"subscriptions": []string{"machines/*", "snapshots/*"}}
	if err = errors.Join(err, json.Unmarshal([]byte(greeting), &subscription)); err != nil {
		return nil, err
	}
	return next, c.post(ctx, "/api/realtime", subscription, nil)
}
