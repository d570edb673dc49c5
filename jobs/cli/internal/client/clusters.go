package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"talos-manager/collections"
)

// A run is polled often at first, since most are short.
const (
	firstPoll   = 25 * time.Millisecond
	slowestPoll = time.Second
)

// Cluster is a cluster's record.
type Cluster struct {
	Named
	Access            string                    `json:"access"`
	Site              string                    `json:"site"`
	HasTalosconfig    bool                      `json:"has_talosconfig"`
	CAFingerprint     string                    `json:"ca_fingerprint"`
	Status            collections.ClusterStatus `json:"status"`
	TalosVersion      string                    `json:"talos_version"`
	KubernetesVersion string                    `json:"kubernetes_version"`
	Findings          []collections.Finding     `json:"findings"`
}

// Editable reports whether the caller may change and sync the cluster.
func (c Cluster) Editable() bool { return c.Access != collections.LevelViewer }

// Run is the record of a scan or sync.
type Run struct {
	Record
	State   collections.RunState        `json:"state"`
	Error   string                      `json:"error"`
	Counts  map[collections.Outcome]int `json:"counts"`
	Results []collections.Result        `json:"results"`
}

// Clusters lists those that the caller may see, by name.
func (c *Client) Clusters(ctx context.Context) ([]Cluster, error) {
	return listByName[Cluster](ctx, c, collections.Clusters)
}

// Sync has the server sync a cluster, and returns the run once it is done or has failed.
func (c *Client) Sync(ctx context.Context, clusterID string) (Run, error) {
	var run Run
	if err := c.Do(ctx, http.MethodPost, routes+"/clusters/"+url.PathEscape(clusterID)+"/sync", nil, &run); err != nil {
		return run, err
	}

	return c.Await(ctx, run)
}

// Await returns a run once it has ended. It polls, since proxies cut off requests that wait long.
func (c *Client) Await(ctx context.Context, run Run) (Run, error) {
	for pause := firstPoll; run.State == collections.RunRunning; pause = min(pause*3/2, slowestPoll) {
		if !Sleep(ctx, pause) {
			return run, ctx.Err()
		}

		var err error
		if run, err = Get[Run](ctx, c, collections.Runs, run.ID); err != nil {
			return run, err
		}
	}

	return run, nil
}
