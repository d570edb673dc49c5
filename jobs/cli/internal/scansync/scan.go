package scansync

import (
	"errors"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/output"
)

// networksReport is what `scan NETWORK… -o json` prints.
type networksReport struct {
	Networks []scannedNetwork `json:"networks"`
}

type scannedNetwork struct {
	ID      string                      `json:"id"`
	Name    string                      `json:"name"`
	CIDR    string                      `json:"cidr"`
	Scanned bool                        `json:"scanned"`
	Error   string                      `json:"error"`
	Run     string                      `json:"run"`
	Counts  map[collections.Outcome]int `json:"counts"`
	Results []collections.Result        `json:"results"`
}

// Scan holds the flags of `scan`.
type Scan struct {
	Site
	Server      client.Config
	AllowSilent bool
	Format      output.Format
}

// Networks scans the named networks, or else those of the site, and reports to the server.
func (o *Scan) Networks(cmd *cobra.Command, names []string) error {
	observer, err := o.observer(cmd, o.Server)
	if err != nil {
		return err
	}
	return o.repeat(cmd, func() error { return o.scanRound(cmd, observer, names) })
}

// scanRound takes one network after another, since each may use all of this machine's sockets.
func (o *Scan) scanRound(cmd *cobra.Command, observer client.Observer, names []string) error {
	ctx := cmd.Context()
	visible, err := listTargets(cmd, &o.Site, observer.Retry, observer.Client.Networks)
	if err != nil {
		return err
	}
	networks, unknown := chooseTargets(visible, "network", o.Name, names)
	if len(networks) == 0 {
		return unknown
	}

	var report networksReport
	var failures []error
	for _, network := range networks {
		scanned := o.scanNetwork(cmd, observer, network)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if report.Networks = append(report.Networks, scanned); !scanned.Scanned {
			failures = append(failures, errors.New(output.Printable(network.Name+" was not scanned: "+scanned.Error)))
		}
	}
	if err := o.Format.Print(cmd.OutOrStdout(), report, report.text()); err != nil {
		return err
	}
	cmd.PrintErrf("Scanned %d of %s.\n", len(networks)-len(failures), output.Count(len(networks), "network"))
	return errors.Join(append(failures, unknown)...)
}

func (o *Scan) scanNetwork(cmd *cobra.Command, observer client.Observer, network client.Network) scannedNetwork {
	progress := output.NewProgress(cmd.ErrOrStderr(), "Scanning "+network.Name)
	defer progress.Clear()

	run, err := observer.Scan(cmd.Context(), network.ID, o.AllowSilent, progress.Update)
	scanned := scannedNetwork{
		ID: network.ID, Name: network.Name, CIDR: network.CIDR, Run: run.ID, Error: run.Error,
		Counts: map[collections.Outcome]int{}, Results: []collections.Result{},
	}
	if err != nil {
		scanned.Error = err.Error()
	} else if run.State == collections.RunDone {
		scanned.Scanned, scanned.Counts, scanned.Results = true, run.Counts, run.Results
	}
	return scanned
}

func (r networksReport) text() output.Printer {
	text := &resultTables{summary: output.Table{Header: []string{"NETWORK", "CIDR", "SCAN", "MACHINES"}}}
	for _, n := range r.Networks {
		state := collections.RunFailed
		if n.Scanned {
			state = collections.RunDone
		}
		text.summary.Add(n.Name, n.CIDR, string(state), describeCounts(collections.KindScan, n.Counts))
		text.add(n.Name, n.Results)
	}
	return text
}
