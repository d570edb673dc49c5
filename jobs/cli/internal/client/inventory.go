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

// Network is a network's record.
type Network struct {
	Named
	Site string `json:"site"`
	CIDR string `json:"cidr"`
	Port uint16 `json:"port"`
}

// Target is a Network or a Cluster.
type Target interface {
	named
	IsAt(site string) bool
	Key() string
}

// IsAt reports whether the network is at that site.
func (n Network) IsAt(site string) bool { return n.Site == site }

// IsAt reports whether the cluster is at that site.
func (c Cluster) IsAt(site string) bool { return c.Site == site }

// Key is the record's id, for generic code.
func (r Record) Key() string { return r.ID }

// Networks lists the records that the caller may see, by name.
func (c *Client) Networks(ctx context.Context) ([]Network, error) {
	return listByName[Network](ctx, c, collections.Networks)
}

// Run is the record of a scan or sync.
type Run struct {
	Record
	State   collections.RunState        `json:"state"`
	Error   string                      `json:"error"`
	Counts  map[collections.Outcome]int `json:"counts"`
	Results []collections.Result        `json:"results"`
}

// Clusters lists the records that the caller may see, by name.
func (c *Client) Clusters(ctx context.Context) ([]Cluster, error) {
	return listByName[Cluster](ctx, c, collections.Clusters)
}

// Scan has the server scan a network, and returns the run once it is done or has failed.
func (c *Client) Scan(ctx context.Context, networkID string) (Run, error) {
	return c.runOnServer(ctx, "/networks/"+url.PathEscape(networkID)+"/scan")
}

// Sync has the server sync a cluster, and returns the run once it is done or has failed.
func (c *Client) Sync(ctx context.Context, clusterID string) (Run, error) {
	return c.runOnServer(ctx, "/clusters/"+url.PathEscape(clusterID)+"/sync")
}

// runOnServer starts a run and waits for its end. It polls, since proxies cut off requests that wait long.
func (c *Client) runOnServer(ctx context.Context, path string) (Run, error) {
	var run Run
	if err := c.Do(ctx, http.MethodPost, routes+path, nil, &run); err != nil {
		return run, err
	}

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
