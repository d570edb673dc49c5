package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
)

// syncRetry is how long to wait for a sync that the site's scanner has already begun.
const syncRetry = 30 * time.Second

// syncAtSite syncs the intent's cluster if that is at a site, which the server cannot reach.
func (r *Runner) syncAtSite(ctx context.Context, record intent.Record) {
	if !needsSync(record) {
		return
	}

	if err := r.syncIfAtSite(ctx, record.Cluster); err != nil && ctx.Err() == nil {
		r.Warn(fmt.Errorf("intent %s is %s, but its cluster was not synced: %w", record.ID, record.State, err))
	}
}

// needsSync reports whether the intent has stopped, and may have changed its cluster.
func needsSync(record intent.Record) bool {
	switch record.State {
	case intent.Done:
		return !record.Kind.Traits().DestroysCluster
	case intent.Failed, intent.Cancelled:
		return record.Started != ""
	default:
		return record.State == intent.Paused && record.Kind.Traits().SyncWhenPaused
	}
}

func (r *Runner) syncIfAtSite(ctx context.Context, clusterID string) error {
	cluster, err := client.Get[client.Cluster](ctx, r.Server, collections.Clusters, clusterID)
	if err != nil || cluster.Site == "" {
		return err
	}

	credential, err := r.credentialFor(clusterID, cluster.CAFingerprint)
	if err != nil || credential == nil {
		return err
	}

	observer := client.Observer{Client: r.Server, Retry: client.Retry{For: syncRetry}, Talos: r.Options}

	run, err := observer.Sync(ctx, clusterID, credential, nil)
	if err == nil && run.State != collections.RunDone {
		return errors.New(run.Error)
	}

	return err
}
