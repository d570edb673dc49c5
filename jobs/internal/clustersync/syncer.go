package clustersync

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/runs"
	"talos-manager/jobs/internal/versions"
)

// Source reads a cluster: the server dials it, or a command at its site posts what it saw.
type Source interface {
	// Observe is this package's Observe, with the source's credential and way to dial.
	Observe(ctx context.Context, request Request) (Observation, error)
	// Prove returns the hostname at each address that shows a certificate of the cluster's CA.
	Prove(ctx context.Context, addresses []netip.AddrPort) map[netip.AddrPort]string
}

// Syncer runs syncs against an app's records.
type Syncer struct {
	App   core.App
	Store *inventory.Store
}

// Work returns the body of a run that syncs a cluster from source.
func (s *Syncer) Work(clusterID string, source Source) runs.Work {
	return func(ctx context.Context, run *runs.Run) ([]collections.Result, error) {
		record, err := collections.FindCluster(s.App, clusterID)
		if err != nil {
			return nil, err
		}

		request, err := RequestFor(s.App, record)
		if err != nil {
			return nil, err
		}

		request.Progress = run.Progress

		observation, err := source.Observe(ctx, request)

		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, runs.ErrExpired), errors.Is(err, runs.ErrInterrupted):
			return nil, err // the run failed, not the cluster
		case err != nil:
			// The machines stay as they are: a sync that could not reach the cluster has learnt nothing about them.
			return nil, errors.Join(err, s.updateCluster(clusterID, func(record *collections.Cluster) {
				record.Set(collections.FieldConnectionError, runs.ErrorText(err))
			}))
		}

		// A cluster's first remote sync has just given it its CA.
		if record.GetString(collections.FieldCAFingerprint) == "" {
			if record, err = collections.FindCluster(s.App, clusterID); err != nil {
				return nil, err
			}
		}

		results, err := s.apply(ctx, record, run.Sequence(), observation, source)
		if err == nil {
			run.Progress(len(results), len(results))
		}

		return results, err
	}
}

// RequestFor gathers what the records know of how to reach a cluster.
func RequestFor(app core.App, record *collections.Cluster) (Request, error) {
	request := Request{
		Endpoints:          record.Endpoints(),
		Nodes:              record.Nodes(),
		KubernetesEndpoint: record.GetString(collections.FieldKubernetesEndpoint),
		VIPs:               record.VIPs(),
	}

	machines, err := inventory.Load(app, inventory.Query{Cluster: record.Id})
	if err != nil {
		return Request{}, err
	}

	for _, machine := range machines {
		if !machine.Address.IsValid() || machine.Lifecycle == collections.Maintenance {
			continue
		}

		request.Recorded = append(request.Recorded, machine.Address)

		if machine.Role == collections.ControlPlane {
			request.ControlPlanes = append(request.ControlPlanes, machine.AddrPort().String())
		}
	}

	return request, nil
}

func (s *Syncer) apply(ctx context.Context, record *collections.Cluster, sequence int64, observation Observation, source Source) ([]collections.Result, error) {
	var (
		d      *decision
		proofs map[netip.AddrPort]string
		wanted []netip.AddrPort
	)

	attempt := func(mayPostpone bool) error {
		return s.Store.Update(ctx, sequence, func() ([]inventory.Change, error) {
			members := joinMembers(observation, record.VIPs())

			known, err := s.load(clusterOf(record), members)
			if err != nil {
				return nil, err
			}

			known.Sequence, known.Proofs = sequence, proofs
			d = newDecision(known, members, observation)

			if wanted = d.wantedProofs(); mayPostpone && len(wanted) > 0 {
				return nil, nil
			}

			d.decide()

			return d.changes, nil
		})
	}

	// Checking certificates uses the network, so it happens between two attempts, without the store's lock.
	err := attempt(true)
	if err == nil && len(wanted) > 0 {
		proofs = source.Prove(ctx, wanted)
		err = attempt(false)
	}

	if err != nil {
		return nil, err
	}

	return d.results, s.updateCluster(record.Id, func(record *collections.Cluster) {
		inventory.Attribute(record.Record, inventory.Poster(ctx))
		d.summarise(record, time.Now())
	})
}

// summarise writes what the sync concluded about the cluster as a whole.
func (d *decision) summarise(record *collections.Cluster, now time.Time) {
	record.SetFindings(d.findings(now))
	record.Set(collections.FieldMembers, d.rows())
	record.SetVIPs(d.vips)
	record.Set(collections.FieldConnectionError, "")
	record.Set(collections.FieldLastSynced, now)

	for field, value := range map[string]string{
		collections.FieldTalosVersion:      d.oldestTalosVersion(),
		collections.FieldKubernetesVersion: d.observation.KubernetesVersion,
	} {
		if value != "" {
			record.Set(field, value)
		}
	}

	if record.GetString(collections.FieldKubernetesEndpoint) == "" {
		record.Set(collections.FieldKubernetesEndpoint, d.observation.KubernetesEndpoint)
	}
}

// oldestTalosVersion is the cluster's version: it counts as upgraded only once every node is.
func (d *decision) oldestTalosVersion() string {
	var oldest string

	for _, m := range d.members {
		if m.node != nil && m.node.Version != "" && (oldest == "" || versions.Compare(m.node.Version, oldest) < 0) {
			oldest = m.node.Version
		}
	}

	return oldest
}

// updateCluster applies change, and then corrects the cluster by its machines, which a scan may have seen later.
func (s *Syncer) updateCluster(id string, change func(*collections.Cluster)) error {
	return s.App.RunInTransaction(func(tx core.App) error {
		record, err := collections.FindCluster(tx, id)
		if err != nil {
			return err
		}

		change(record)

		if _, err := correctByMachines(tx, record); err != nil {
			return err
		}

		record.SetHealth(record.Health())

		return tx.Save(record)
	})
}
