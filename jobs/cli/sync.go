package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/sourcegraph/conc/iter"
	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/talosx"
)

// maxSyncs bounds the syncs that a command awaits at once.
const maxSyncs = 32

type syncOptions struct {
	siteOptions
	talosconfig, context string
	remote               client.Config
	format               format
}

// syncReport is what `sync -o json` prints.
type syncReport struct {
	Clusters []syncedCluster `json:"clusters"`
}

type syncedCluster struct {
	clusterSummary
	Run     string                      `json:"run"`
	Counts  map[collections.Outcome]int `json:"counts"`
	Results []collections.Result        `json:"results"`

	findings []collections.Finding
}

// clusterSummary has a status and versions only if the sync succeeded, and otherwise an error.
type clusterSummary struct {
	ID                string                    `json:"id"`
	Name              string                    `json:"name"`
	Synced            bool                      `json:"synced"`
	Error             string                    `json:"error"`
	Status            collections.ClusterStatus `json:"status"`
	TalosVersion      string                    `json:"talos_version"`
	KubernetesVersion string                    `json:"kubernetes_version"`
}

func newSyncCommand(dial talosx.DialFunc) *cobra.Command {
	o := syncOptions{siteOptions: siteOptions{talos: talosx.Options{Dial: dial}}}
	cmd := &cobra.Command{
		Use:   "sync [CLUSTER...]",
		Short: "Sync clusters, from the server or from here",
		Long: "Have the server sync clusters, given by name or id, and print the outcome. With none, it syncs all that you may.\n" +
			"With --talosconfig it reads the clusters from here, and reports to the server.",
		Example: "  talos-manager sync production --server https://talos.example.com\n" +
			"  talos-manager sync --site berlin --talosconfig ~/.talos/config --every 10m",
		RunE: o.run,
	}
	addRemoteFlags(cmd, &o.remote)
	o.addFlags(cmd, "clusters")
	cmd.Flags().StringVar(&o.talosconfig, "talosconfig", "", "sync from here, with this file; its keys are not sent")
	cmd.Flags().StringVar(&o.context, "context", "", "use only this context of the file")
	addFormatFlag(cmd, &o.format)
	return cmd
}

func (o *syncOptions) run(cmd *cobra.Command, names []string) error {
	if o.talosconfig != "" {
		return o.runHere(cmd, names)
	}
	if err := refuseFlags(cmd, "needs --talosconfig", append([]string{"context", "connect-timeout", "call-timeout"}, siteFlags...)...); err != nil {
		return err
	}
	api, err := newRemoteClient(cmd, o.remote)
	if err != nil {
		return err
	}
	clusters, err := chooseClusters(cmd, api, names)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		clusters = leaveOut(cmd, clusters, "at a site or without a talosconfig", func(c client.Cluster) bool { return c.Site != "" || !c.HasTalosconfig })
	}

	report := syncReport{Clusters: syncAll(cmd, api, clusters)}
	if cmd.Context().Err() != nil {
		return errors.New("interrupted; the server finishes the syncs that have started")
	}
	return o.print(cmd, report, report.table())
}

// print writes the report, and returns its failures.
func (o *syncOptions) print(cmd *cobra.Command, report syncReport, text printer) error {
	if err := o.format.print(cmd.OutOrStdout(), report, text); err != nil {
		return err
	}

	var failures []error
	for _, cluster := range report.Clusters {
		if !cluster.Synced {
			failures = append(failures, errors.New(printable(cluster.failure())))
		}
	}
	cmd.PrintErrf("Synced %d of %s.\n", len(report.Clusters)-len(failures), count(len(report.Clusters), "cluster"))
	return errors.Join(failures...)
}

// chooseClusters finds the named clusters, or else all that the caller may sync.
// The error names each one that it did not find; the others are returned all the same.
func chooseClusters(cmd *cobra.Command, api *client.Client, names []string) ([]client.Cluster, error) {
	visible, err := api.Clusters(cmd.Context())
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return leaveOut(cmd, visible, "that you may only view", func(c client.Cluster) bool { return !c.Editable() }), nil
	}

	var chosen []client.Cluster
	var unknown []error
	for _, name := range names {
		cluster, err := client.Pick(visible, "cluster", name)
		if err != nil {
			unknown = append(unknown, err)
		} else if !slices.ContainsFunc(chosen, func(c client.Cluster) bool { return c.ID == cluster.ID }) {
			chosen = append(chosen, cluster)
		}
	}
	return chosen, errors.Join(unknown...)
}

// leaveOut drops some clusters, and says so.
func leaveOut(cmd *cobra.Command, clusters []client.Cluster, which string, drop func(client.Cluster) bool) []client.Cluster {
	var kept []client.Cluster
	var dropped []string
	for _, cluster := range clusters {
		if drop(cluster) {
			dropped = append(dropped, cluster.Name)
		} else {
			kept = append(kept, cluster)
		}
	}
	if len(dropped) > 0 {
		cmd.PrintErrf("Leaving out %s %s: %s.\n", count(len(dropped), "cluster"), which, printable(strings.Join(dropped, ", ")))
	}
	return kept
}

// syncFunc returns a cluster's run once it is done or has failed.
type syncFunc func(context.Context, client.Cluster) (client.Run, error)

// syncAll has the server sync clusters.
func syncAll(cmd *cobra.Command, api *client.Client, clusters []client.Cluster) []syncedCluster {
	return syncEach(cmd, api, client.Retry{}, clusters, func(ctx context.Context, cluster client.Cluster) (client.Run, error) {
		return api.Sync(ctx, cluster.ID)
	})
}

// syncEach syncs clusters side by side, and keeps their order.
func syncEach(cmd *cobra.Command, api *client.Client, retry client.Retry, clusters []client.Cluster, sync syncFunc) []syncedCluster {
	if len(clusters) == 0 {
		return []syncedCluster{}
	}
	meter := newProgress(cmd.ErrOrStderr(), "Syncing clusters")
	defer meter.clear()
	meter.update(0, len(clusters))

	var done atomic.Int64
	return iter.Mapper[client.Cluster, syncedCluster]{MaxGoroutines: maxSyncs}.Map(clusters, func(cluster *client.Cluster) syncedCluster {
		synced := syncedCluster{
			clusterSummary: clusterSummary{ID: cluster.ID, Name: cluster.Name},
			Counts:         map[collections.Outcome]int{},
			Results:        []collections.Result{},
		}
		run, err := sync(cmd.Context(), *cluster)
		if err == nil {
			err = retry.Do(cmd.Context(), func() error { return synced.describe(cmd.Context(), api, run) })
		}
		if err != nil {
			synced.Error = err.Error()
		}
		meter.update(int(done.Add(1)), len(clusters))
		return synced
	})
}

func (c *syncedCluster) describe(ctx context.Context, api *client.Client, run client.Run) error {
	if c.Run = run.ID; run.State != collections.RunDone {
		return errors.New(run.Error)
	}
	record, err := client.Get[client.Cluster](ctx, api, collections.Clusters, c.ID)
	if err != nil {
		return err
	}
	c.Synced, c.Counts, c.Results = true, run.Counts, run.Results
	c.Status, c.TalosVersion, c.KubernetesVersion, c.findings = record.Status, record.TalosVersion, record.KubernetesVersion, record.Findings
	return nil
}

func (c clusterSummary) failure() string { return c.Name + " was not synced: " + c.Error }

func (r syncReport) table() table {
	t := table{header: []string{"CLUSTER", "SYNC", "STATUS", "TALOS", "KUBERNETES", "FINDINGS", "MACHINES"}}
	for _, c := range r.Clusters {
		state, findings := collections.RunFailed, ""
		if c.Synced {
			state, findings = collections.RunDone, strconv.Itoa(len(c.findings))
		}
		t.rows = append(t.rows, []string{c.Name, string(state), string(c.Status), c.TalosVersion, c.KubernetesVersion, findings, describeCounts(collections.KindSync, c.Counts)})
	}
	return t
}
