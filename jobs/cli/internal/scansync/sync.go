package scansync

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/sourcegraph/conc/iter"
	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/output"
)

// maxSyncs is how many syncs a command runs at once.
const maxSyncs = 32

// syncReport is what `sync -o json` prints.
type syncReport struct {
	Clusters []SyncedCluster `json:"clusters"`
}

// SyncedCluster is the outcome of one cluster's sync.
type SyncedCluster struct {
	ClusterSummary
	Run     string                      `json:"run"`
	Counts  map[collections.Outcome]int `json:"counts"`
	Results []collections.Result        `json:"results"`

	Findings []collections.Finding `json:"-"`
}

// ClusterSummary has a status and versions only if the sync succeeded, and otherwise an error.
type ClusterSummary struct {
	ID                string                    `json:"id"`
	Name              string                    `json:"name"`
	Synced            bool                      `json:"synced"`
	Error             string                    `json:"error"`
	Status            collections.ClusterStatus `json:"status"`
	TalosVersion      string                    `json:"talos_version"`
	KubernetesVersion string                    `json:"kubernetes_version"`
}

// Sync holds the flags of `sync`.
type Sync struct {
	Site
	Server client.Config
	// Talosconfig is a path. Context, if set, is the only context of it to use.
	Talosconfig, Context string
	Format               output.Format
}

// FromServer has the server sync the named clusters, or else all that it can.
func (o *Sync) FromServer(cmd *cobra.Command, names []string) error {
	api, err := client.FromFlags(cmd, o.Server)
	if err != nil {
		return err
	}
	clusters, err := ChooseClusters(cmd, api, names)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		clusters = skipClusters(cmd, clusters, "at a site or without a talosconfig", func(c client.Cluster) bool { return c.Site != "" || !c.HasTalosconfig })
	}

	report := syncReport{Clusters: SyncOnServer(cmd, api, clusters)}
	if cmd.Context().Err() != nil {
		return errors.New("interrupted; the server finishes the syncs that have started")
	}
	return o.print(cmd, report, report.table())
}

// print writes the report, and returns its failures.
func (o *Sync) print(cmd *cobra.Command, report syncReport, text output.Printer) error {
	if err := o.Format.Print(cmd.OutOrStdout(), report, text); err != nil {
		return err
	}

	var failures []error
	for _, cluster := range report.Clusters {
		if !cluster.Synced {
			failures = append(failures, errors.New(output.Printable(cluster.Failure())))
		}
	}
	cmd.PrintErrf("Synced %d of %s.\n", len(report.Clusters)-len(failures), output.Count(len(report.Clusters), "cluster"))
	return errors.Join(failures...)
}

// ChooseClusters finds the named clusters, or else all that the caller may sync.
// The error names each one that it did not find; the others are returned all the same.
func ChooseClusters(cmd *cobra.Command, api *client.Client, names []string) ([]client.Cluster, error) {
	visible, err := api.Clusters(cmd.Context())
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return skipClusters(cmd, visible, "that you may only view", func(c client.Cluster) bool { return !c.Editable() }), nil
	}

	return chooseTargets(visible, "cluster", "", names)
}

// skipClusters leaves out the clusters for which drop is true, and tells the user.
func skipClusters(cmd *cobra.Command, clusters []client.Cluster, which string, drop func(client.Cluster) bool) []client.Cluster {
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
		cmd.PrintErrf("Leaving out %s %s: %s.\n", output.Count(len(dropped), "cluster"), which, output.Printable(strings.Join(dropped, ", ")))
	}
	return kept
}

// syncFunc returns a cluster's run once it is done or has failed.
type syncFunc func(context.Context, client.Cluster) (client.Run, error)

// SyncOnServer has the server sync clusters.
func SyncOnServer(cmd *cobra.Command, api *client.Client, clusters []client.Cluster) []SyncedCluster {
	return syncEach(cmd, api, client.Retry{}, clusters, func(ctx context.Context, cluster client.Cluster) (client.Run, error) {
		return api.Sync(ctx, cluster.ID)
	})
}

// syncEach syncs clusters concurrently, and returns them in the given order.
func syncEach(cmd *cobra.Command, api *client.Client, retry client.Retry, clusters []client.Cluster, syncOne syncFunc) []SyncedCluster {
	if len(clusters) == 0 {
		return []SyncedCluster{}
	}
	progress := output.NewProgress(cmd.ErrOrStderr(), "Syncing clusters")
	defer progress.Clear()
	progress.Update(0, len(clusters))

	var done atomic.Int64
	return iter.Mapper[client.Cluster, SyncedCluster]{MaxGoroutines: maxSyncs}.Map(clusters, func(cluster *client.Cluster) SyncedCluster {
		synced := SyncedCluster{
			ClusterSummary: ClusterSummary{ID: cluster.ID, Name: cluster.Name},
			Counts:         map[collections.Outcome]int{},
			Results:        []collections.Result{},
		}
		run, err := syncOne(cmd.Context(), *cluster)
		if err == nil {
			err = retry.Do(cmd.Context(), func() error { return synced.load(cmd.Context(), api, run) })
		}
		if err != nil {
			synced.Error = err.Error()
		}
		progress.Update(int(done.Add(1)), len(clusters))
		return synced
	})
}

// load fills in the outcome of run, and the state in which it left the cluster.
func (c *SyncedCluster) load(ctx context.Context, api *client.Client, run client.Run) error {
	if c.Run = run.ID; run.State != collections.RunDone {
		return errors.New(run.Error)
	}
	record, err := client.Get[client.Cluster](ctx, api, collections.Clusters, c.ID)
	if err != nil {
		return err
	}
	c.Synced, c.Counts, c.Results = true, run.Counts, run.Results
	c.Status, c.TalosVersion, c.KubernetesVersion, c.Findings = record.Status, record.TalosVersion, record.KubernetesVersion, record.Findings
	return nil
}

// Failure describes a sync that failed.
func (c ClusterSummary) Failure() string { return c.Name + " was not synced: " + c.Error }

func (r syncReport) table() output.Table {
	t := output.Table{Header: []string{"CLUSTER", "SYNC", "STATUS", "TALOS", "KUBERNETES", "FINDINGS", "MACHINES"}}
	for _, c := range r.Clusters {
		state, findings := collections.RunFailed, ""
		if c.Synced {
			state, findings = collections.RunDone, strconv.Itoa(len(c.Findings))
		}
		t.Add(c.Name, string(state), string(c.Status), c.TalosVersion, c.KubernetesVersion, findings, describeCounts(collections.KindSync, c.Counts))
	}
	return t
}
