//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"time"

	"talos-manager/tests/internal/binary"
)

// syncScenario compares a cluster's first sync with a bare client and with a script.
func syncScenario(ctx context.Context, b bench, args []string) error {
	flags := flag.NewFlagSet("sync", flag.ContinueOnError)
	nodes := flags.Int("nodes", 100, "nodes in the cluster")
	runs := flags.Int("runs", 5, "syncs and bare reads, of which the median counts")
	withScript := flags.Bool("script", true, "also run the script, which needs talosctl and kubectl on PATH")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	cluster, err := b.startCluster(ctx, *nodes, 0)
	if err != nil {
		return err
	}
	defer cluster.Stop()

	// They take turns, so that a busy moment hits both.
	bare, synced := make([]time.Duration, *runs), make([]time.Duration, *runs)
	for i := range *runs {
		if bare[i], err = cluster.timeBare(ctx); err != nil {
			return err
		}
		if synced[i], err = b.firstSync(ctx, cluster, "sync"); err != nil {
			return err
		}
	}
	took := median(synced).Seconds()
	fmt.Println()
	figure("bare client, median", median(bare).Seconds(), "s")
	figure("first sync, median", took, "s")
	miss := atMost("sync against the bare client", took/median(bare).Seconds(), 2.5, "times as long")
	if !*withScript {
		return miss
	}

	script := syncScript{labCluster: cluster, home: b.dir}
	batched, err := timed("script, all nodes in each talosctl", func() error { return script.run(ctx, *nodes) })
	if err != nil {
		return errors.Join(miss, err)
	}
	single, err := timed("script, one node in each talosctl", func() error { return script.run(ctx, 1) })
	if err != nil {
		return errors.Join(miss, err)
	}
	figure("sync against all nodes in each talosctl", batched.Seconds()/took, "times faster")
	return errors.Join(miss, atLeast("sync against one node in each talosctl", single.Seconds()/took, 40, "times faster"))
}

// syncLatencyScenario counts the round trips that a first sync waits for.
func syncLatencyScenario(ctx context.Context, b bench, args []string) error {
	flags := flag.NewFlagSet("sync-latency", flag.ContinueOnError)
	nodes := flags.Int("nodes", 100, "nodes in the cluster")
	runs := flags.Int("runs", 5, "syncs at each distance, of which the median counts")
	latency := flags.Duration("latency", 50*time.Millisecond, "time added to each reply")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *runs < 1 || *latency <= 0 {
		return errors.New("-runs and -latency must be more than 0")
	}
	near, err := b.startCluster(ctx, *nodes, 0)
	if err != nil {
		return err
	}
	defer near.Stop()
	far, err := b.startCluster(ctx, *nodes, *latency)
	if err != nil {
		return err
	}
	defer far.Stop()

	nearby, distant := make([]time.Duration, *runs), make([]time.Duration, *runs)
	for i := range *runs {
		if nearby[i], err = b.firstSync(ctx, near, "sync-near"); err != nil {
			return err
		}
		if distant[i], err = b.firstSync(ctx, far, "sync-far"); err != nil {
			return err
		}
	}
	fmt.Println()
	figure("no latency, median", median(nearby).Seconds(), "s")
	figure(latency.String()+" on each reply, median", median(distant).Seconds(), "s")
	return atMost("longer by", float64(median(distant)-median(nearby))/float64(*latency), 20, "round trips")
}

// labCluster is a lab of one cluster.
type labCluster struct {
	*binary.Lab
	nodes int
}

func (b bench) startCluster(ctx context.Context, nodes int, latency time.Duration) (labCluster, error) {
	lab, err := b.startLab("--nodes", strconv.Itoa(nodes), "--latency", latency.String())
	if err != nil {
		return labCluster{}, err
	}
	cluster := labCluster{Lab: lab, nodes: nodes}
	// The lab makes keys and configs on first use, which no side should pay for.
	if err := cluster.readBare(ctx); err != nil {
		lab.Stop()
		return labCluster{}, err
	}
	fmt.Printf("a cluster of %d nodes in %s, %s away\n", nodes, lab.Networks[0], latency)
	return cluster, nil
}

// timeBare also shows how much of the work is the simulator's, which a sync waits for too.
func (c labCluster) timeBare(ctx context.Context) (elapsed time.Duration, err error) {
	var own time.Duration
	lab, err := cpuDuring(c.Pid(), func() (err error) {
		own, err = cpuDuring(os.Getpid(), func() (err error) {
			elapsed, err = timed("bare client", func() error { return c.readBare(ctx) })
			return err
		})
		return err
	})
	if err != nil {
		return 0, err
	}
	figure("  its CPU time", own.Seconds(), "s")
	figure("  the lab's CPU time", lab.Seconds(), "s")
	return elapsed, nil
}

// firstSync times the sync that creates the cluster's machines and snapshots on a new server.
func (b bench) firstSync(ctx context.Context, cluster labCluster, name string) (elapsed time.Duration, err error) {
	s, err := b.startServer(ctx, cluster.AllowTargets)
	if err != nil {
		return 0, err
	}
	defer s.Stop()
	paths, err := s.addLab(ctx, cluster.Lab)
	if err != nil {
		return 0, err
	}

	var cpu time.Duration
	if err := s.profiled(name, func() (err error) {
		cpu, err = cpuDuring(s.Pid(), func() (err error) {
			elapsed, err = timed(name, func() error {
				_, err := s.finish(ctx, paths.syncs[0])
				return err
			})
			return err
		})
		return err
	}); err != nil {
		return 0, err
	}
	figure("  the server's CPU time", cpu.Seconds(), "s")
	return elapsed, s.checkSynced(ctx, cluster.nodes)
}

// labPaths are what client.finish takes to scan each network of a lab, and to sync each cluster.
type labPaths struct{ scans, syncs []string }

// addLab defines a lab's networks and onboards its clusters.
func (c client) addLab(ctx context.Context, lab *binary.Lab) (paths labPaths, err error) {
	talosconfig, err := os.ReadFile(lab.Talosconfig)
	if err != nil {
		return paths, err
	}
	for _, cidr := range lab.Networks {
		id, err := c.create(ctx, "networks", record{"name": cidr, "cidr": cidr})
		if err != nil {
			return paths, err
		}
		paths.scans = append(paths.scans, "networks/"+id+"/scan")
	}
	for _, name := range lab.Clusters {
		id, err := c.create(ctx, "clusters", record{"name": name, "context": name, "talosconfig": string(talosconfig)})
		if err != nil {
			return paths, err
		}
		paths.syncs = append(paths.syncs, "clusters/"+id+"/sync")
	}
	return paths, nil
}

// checkSynced requires that many Ready machines, each with every section of its snapshot.
func (c client) checkSynced(ctx context.Context, nodes int) error {
	filter := "machine.status = 'ready' && (machine.role = 'worker' || sections.etcd.data != null)"
	for _, section := range []string{"hardware", "status", "disks", "network", "services", "extensions", "kubernetes"} {
		filter += " && sections." + section + ".data != null"
	}
	whole, err := c.count(ctx, "snapshots", filter)
	if err == nil && whole != nodes {
		return fmt.Errorf("%d of %d nodes are Ready and have a full snapshot", whole, nodes)
	}
	return err
}
