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

// Observer reads networks and clusters from this machine, and posts what it saw to the server, which records it.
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
	return remoteRun[scan.Request, scan.Observation]{
		client: o.Client, retry: o.Retry, collection: collections.Networks, id: networkID, opening: observation.Opening{AllowSilent: allowSilent},
		observe: func(ctx context.Context, request scan.Request, report func(done, total int)) (scan.Observation, error) {
			if err := o.checkPrefix(request.Prefix); err != nil {
				return scan.Observation{}, err
			}

			request.Options, request.Progress = o.options(), reportToBoth(report, progress)

			return scan.Observe(ctx, request)
		},
	}.perform(ctx)
}

// checkPrefix runs before the scan, in which an address that the guard refuses would look unreachable.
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

	return remoteRun[clustersync.Request, clustersync.Observation]{
		client: o.Client, retry: o.Retry, collection: collections.Clusters, id: clusterID, opening: observation.Opening{Attestation: attestation},
		observe: func(ctx context.Context, request clustersync.Request, report func(done, total int)) (clustersync.Observation, error) {
			if err := completeRequest(&request, credential); err != nil {
				return clustersync.Observation{}, err
			}

			request.Credential, request.Options, request.Progress = credential, o.options(), reportToBoth(report, progress)

			return clustersync.Observe(ctx, request)
		},
	}.perform(ctx)
}

// completeRequest takes from the talosconfig the addresses that the cluster's record lacks.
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

func reportToBoth(report, progress func(done, total int)) func(done, total int) {
	return func(done, total int) {
		report(done, total)

		if progress != nil {
			progress(done, total)
		}
	}
}
