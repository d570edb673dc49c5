//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sourcegraph/conc/pool"
)

// talosctlAtOnce is how many talosctl processes the script runs side by side.
const talosctlAtOnce = 8

// A read is one talosctl call that the script makes for each node.
type read struct {
	command string
	expect  string // proves that the node answered
	scanned bool   // whether a scan reads it too
}

var reads = []read{
	{"get systeminformation -o json", `"uuid"`, true},
	{"get links -o json", `"hardwareAddr"`, true},
	{"get version -o json", `"version": "v`, true},
	{"get disks -o json", `"dev_path"`, false},
}

var openPort = regexp.MustCompile(`(?m)^Host: (\S+) .*50000/open/`)

// scanScenario compares `scan --cidr` with a script of nmap and talosctl.
func scanScenario(ctx context.Context, b bench, args []string) error {
	flags := flag.NewFlagSet("scan", flag.ContinueOnError)
	nodes := flags.Int("nodes", 200, "blank nodes in the lab")
	runs := flags.Int("runs", 5, "scans, of which the median counts")
	target := flags.Float64("target", 40, "fail unless the scan is this many times faster")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *nodes < 1 || *runs < 1 {
		return errors.New("-nodes and -runs must be at least 1")
	}

	lab, err := b.startLab("--clusters", "0", "--blank", strconv.Itoa(*nodes))
	if err != nil {
		return err
	}
	defer lab.Stop()
	cidr := lab.Networks[0]
	fmt.Printf("%d blank nodes in %s\n\n", *nodes, cidr)

	samples := make([]time.Duration, *runs)
	for i := range samples {
		if samples[i], err = timed("talos-manager scan --cidr", func() error { return b.scan(cidr, *nodes) }); err != nil {
			return err
		}
	}
	whole, shared, err := b.script(ctx, cidr, *nodes)
	if err != nil {
		return err
	}

	scan := median(samples).Seconds()
	ratio := whole.Seconds() / scan
	fmt.Printf("\nscan %.3f s (median), script %.3f s: %.1f times faster\n", scan, whole.Seconds(), ratio)
	fmt.Printf("counting only what a scan reads too, script %.3f s: %.1f times faster\n", shared.Seconds(), shared.Seconds()/scan)
	if ratio < *target {
		return fmt.Errorf("the target is %g times faster", *target)
	}
	return nil
}

// scan runs the command, and checks that it identified every node.
func (b bench) scan(cidr string, nodes int) error {
	output, err := stdout(b.program.Command(b.dir, "scan", "--cidr", cidr, "-o", "json"))
	if err != nil {
		return err
	}
	var report struct {
		Machines []struct {
			UUID    string   `json:"uuid"`
			Version string   `json:"talos_version"`
			MACs    []string `json:"macs"`
		} `json:"machines"`
	}
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		return err
	}
	identified := map[string]bool{}
	for _, machine := range report.Machines {
		if machine.UUID != "" && machine.Version != "" && len(machine.MACs) > 0 {
			identified[machine.UUID] = true
		}
	}
	if len(identified) != nodes {
		return fmt.Errorf("identified %d of %d nodes", len(identified), nodes)
	}
	return nil
}

// script does the job by hand. It returns the whole time, and the time without
// the reads that a scan does not make.
func (b bench) script(ctx context.Context, cidr string, nodes int) (whole, shared time.Duration, err error) {
	hosts, whole, err := findHosts(ctx, cidr, nodes)
	if err != nil {
		return 0, 0, err
	}

	shared = whole
	for _, r := range reads {
		elapsed, err := timed("talosctl "+r.command, func() error { return b.readAll(ctx, r, hosts) })
		if err != nil {
			return 0, 0, err
		}
		whole += elapsed
		if r.scanned {
			shared += elapsed
		}
	}
	return whole, shared, nil
}

func (b bench) readAll(ctx context.Context, r read, hosts []string) error {
	calls := pool.New().WithMaxGoroutines(talosctlAtOnce).WithContext(ctx).WithCancelOnError().WithFirstError()
	for _, host := range hosts {
		calls.Go(func(ctx context.Context) error {
			output, err := stdout(b.insecureTalosctl(ctx, host, r.command))
			if err == nil && !strings.Contains(output, r.expect) {
				return fmt.Errorf("%s did not answer with %s:\n%s", host, r.expect, output)
			}
			return err
		})
	}
	return calls.Wait()
}

// findHosts has nmap list the lab's nodes.
func findHosts(ctx context.Context, cidr string, nodes int) (hosts []string, elapsed time.Duration, err error) {
	elapsed, err = timed("nmap", func() error {
		output, err := stdout(exec.CommandContext(ctx, "nmap", "-n", "-Pn", "-sT", "-T4", "-p", "50000", "-oG", "-", cidr))
		for _, match := range openPort.FindAllStringSubmatch(output, -1) {
			hosts = append(hosts, match[1])
		}
		if err == nil && len(hosts) != nodes {
			return fmt.Errorf("found %d of %d nodes", len(hosts), nodes)
		}
		return err
	})
	return hosts, elapsed, err
}

func (b bench) insecureTalosctl(ctx context.Context, host, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "talosctl", append(strings.Fields(command), "--insecure", "--nodes", host)...)
	// Keeps talosctl away from the user's own configuration and proxy.
	cmd.Env = []string{"HOME=" + b.dir, "TALOSCONFIG=" + filepath.Join(b.dir, "talosconfig")}
	return cmd
}

// stdout runs cmd, and adds what it printed on stderr to a failure.
func stdout(cmd *exec.Cmd) (string, error) {
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	return string(output), err
}
