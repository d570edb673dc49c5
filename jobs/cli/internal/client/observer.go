package client

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"talos-manager/collections"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/jobs/internal/netguard"
	"talos-manager/jobs/internal/observation"
	"talos-manager/jobs/internal/scan"
	"talos-manager/talosx"
)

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

// Networks lists those that the caller may see, by name.
func (c *Client) Networks(ctx context.Context) ([]Network, error) {
	return listByName[Network](ctx, c, collections.Networks)
}

// Observer looks at networks and clusters from this machine, and has the server decide what that means.
// Its methods return the run once it is done or has failed; progress may be nil.
type Observer struct {
	Client *Client
	Retry  Retry
	Talos  talosx.Options
	// AllowTargets, unless empty, lists the only networks that may be dialled.
	AllowTargets []netip.Prefix
}

func (o Observer) guard() *netguard.Guard { return netguard.New(o.Talos.Dial, o.AllowTargets, nil) }

func (o Observer) options() talosx.Options {
	if len(o.AllowTargets) > 0 {
		o.Talos.Dial = o.guard().Dial
	}

	return o.Talos
}

// Scan scans a network.
func (o Observer) Scan(ctx context.Context, networkID string, allowSilent bool, progress func(done, total int)) (Run, error) {
	return job[scan.Request, scan.Observation]{
		client: o.Client, retry: o.Retry, collection: collections.Networks, id: networkID, opening: observation.Opening{AllowSilent: allowSilent},
		observe: func(ctx context.Context, request scan.Request, report func(done, total int)) (scan.Observation, error) {
			if err := o.checkPrefix(request.Prefix); err != nil {
				return scan.Observation{}, err
			}

			request.Options, request.Progress = o.options(), both(report, progress)

			return scan.Observe(ctx, request)
		},
	}.perform(ctx)
}

// checkPrefix comes first, since the guard's refusal would otherwise pass for silence.
func (o Observer) checkPrefix(prefix netip.Prefix) error {
	if _, err := collections.ParseCIDR(prefix.String()); err != nil || len(o.AllowTargets) == 0 {
		return err
	}

	guard := o.guard()
	for address := prefix.Masked().Addr(); prefix.Contains(address); address = address.Next() {
		if guard.Check(address) != nil {
			return fmt.Errorf("%s is outside the scanner's --allow-targets", address)
		}
	}

	return nil
}

// Sync syncs a cluster with a credential of its CA, which stays on this machine.
func (o Observer) Sync(ctx context.Context, clusterID string, credential *talosx.Credential, progress func(done, total int)) (Run, error) {
	if err := credential.ValidAt(time.Now()); err != nil {
		return Run{}, err
	}

	attestation, err := credential.Attest(clusterID)
	if err != nil {
		return Run{}, err
	}

	return job[clustersync.Request, clustersync.Observation]{
		client: o.Client, retry: o.Retry, collection: collections.Clusters, id: clusterID, opening: observation.Opening{Attestation: attestation},
		observe: func(ctx context.Context, request clustersync.Request, report func(done, total int)) (clustersync.Observation, error) {
			if err := completeRequest(&request, credential); err != nil {
				return clustersync.Observation{}, err
			}

			request.Credential, request.Options, request.Progress = credential, o.options(), both(report, progress)

			return clustersync.Observe(ctx, request)
		},
	}.perform(ctx)
}

// completeRequest takes from the file the addresses that the cluster's record lacks.
func completeRequest(request *clustersync.Request, credential *talosx.Credential) error {
	if len(request.Endpoints) > 0 || credential.Placeholder {
		return nil
	}

	endpoints, endpointsErr := talosx.NormalizeEndpoints(credential.Endpoints)
	nodes, nodesErr := talosx.NormalizeNodes(credential.Nodes)

	if request.Endpoints = endpoints; len(request.Nodes) == 0 {
		request.Nodes = nodes
	}

	return errors.Join(endpointsErr, nodesErr)
}

func both(report, progress func(done, total int)) func(done, total int) {
	return func(done, total int) {
		report(done, total)

		if progress != nil {
			progress(done, total)
		}
	}
}
