package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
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

// runRemote scans the server's networks from here.
func (o *scanOptions) runRemote(cmd *cobra.Command, names []string) error {
	if err := refuseFlags(cmd, "goes with --cidr: a network has its own", "port"); err != nil {
		return err
	}
	observer, err := o.observer(cmd, o.remote)
	if err != nil {
		return err
	}
	return o.repeat(cmd, func() error { return o.scanRound(cmd, observer, names) })
}

// scanRound takes one network after another, since each may use all of this machine's sockets.
func (o *scanOptions) scanRound(cmd *cobra.Command, observer client.Observer, names []string) error {
	ctx := cmd.Context()
	var visible []client.Network
	err := o.listing(cmd, observer.Retry).Do(ctx, func() (err error) {
		visible, err = observer.Client.Networks(ctx)
		return err
	})
	if err != nil {
		return err
	}
	networks, unknown := chooseAt(visible, "network", o.site, names)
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
			failures = append(failures, errors.New(printable(network.Name+" was not scanned: "+scanned.Error)))
		}
	}
	if err := o.format.print(cmd.OutOrStdout(), report, report.text()); err != nil {
		return err
	}
	cmd.PrintErrf("Scanned %d of %s.\n", len(networks)-len(failures), count(len(networks), "network"))
	return errors.Join(append(failures, unknown)...)
}

func (o *scanOptions) scanNetwork(cmd *cobra.Command, observer client.Observer, network client.Network) scannedNetwork {
	meter := newProgress(cmd.ErrOrStderr(), "Scanning "+printable(network.Name))
	defer meter.clear()

	run, err := observer.Scan(cmd.Context(), network.ID, o.allowSilent, meter.update)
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

func (r networksReport) text() printer {
	text := &withResults{summary: table{header: []string{"NETWORK", "CIDR", "SCAN", "MACHINES"}}}
	for _, n := range r.Networks {
		state := collections.RunFailed
		if n.Scanned {
			state = collections.RunDone
		}
		text.summary.rows = append(text.summary.rows, []string{n.Name, n.CIDR, string(state), describeCounts(collections.KindScan, n.Counts)})
		text.add(n.Name, n.Results)
	}
	return text
}
