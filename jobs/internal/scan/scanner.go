package scan

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/runs"
)

// Observer produces an observation: it calls Observe, or waits for a remote command's post.
type Observer func(ctx context.Context, request Request) (Observation, error)

// Scanner runs scans against an app's records.
type Scanner struct {
	App   core.App
	Store *inventory.Store
}

// Work returns the body of a run that scans a network by observe. recheck is nil
// if the server cannot reach the network.
func (s *Scanner) Work(networkID string, observe Observer, recheck Recheck) runs.Work {
	return func(ctx context.Context, run *runs.Run) ([]collections.Result, error) {
		scanned, _, err := loadNetwork(s.App, networkID)
		if err != nil {
			return nil, err
		}

		expected, err := s.expectedAddresses(scanned)
		if err != nil {
			return nil, err
		}

		observation, err := observe(ctx, Request{Prefix: scanned.Prefix, Port: scanned.Port, Expected: expected, Snapshots: true, Progress: run.Progress})
		if err != nil {
			return nil, err
		}

		vacated, err := s.findVacated(ctx, scanned, observation, recheck)
		if err != nil {
			return nil, err
		}

		return s.apply(ctx, scanned, run.Sequence(), observation, vacated)
	}
}

func loadNetwork(app core.App, id string) (network, *collections.Network, error) {
	record, err := collections.FindNetwork(app, id)
	if err != nil {
		return network{}, nil, err
	}

	prefix, err := record.Prefix()

	return network{ID: id, Prefix: prefix, Port: record.Port(), Site: record.Site()}, record, err
}

func (s *Scanner) expectedAddresses(scanned network) ([]netip.Addr, error) {
	machines, err := inventory.Load(s.App, inventory.Query{Network: scanned.ID})
	if err != nil {
		return nil, err
	}

	var expected []netip.Addr

	for _, machine := range machines {
		if scanned.expects(machine) && machine.Lifecycle != collections.Unreachable {
			expected = append(expected, machine.Address)
		}
	}

	return expected, nil
}

func (s *Scanner) apply(ctx context.Context, scanned network, sequence int64, observation Observation, vacated map[string]bool) ([]collections.Result, error) {
	var results []collections.Result

	err := s.Store.Update(ctx, sequence, func() (changes []inventory.Change, err error) {
		known, err := s.load(ctx, scanned, observation)
		if err != nil {
			return nil, err
		}

		known.Sequence, known.Vacated = sequence, vacated
		changes, results = decide(known, observation)

		return changes, nil
	})
	if err != nil {
		return nil, err
	}

	return results, s.App.RunInTransaction(func(tx core.App) error {
		record, err := collections.FindNetwork(tx, scanned.ID)
		if err != nil {
			return err
		}

		record.Set(collections.FieldLastScanned, types.NowDateTime())

		return tx.Save(record)
	})
}

func (s *Scanner) load(ctx context.Context, scanned network, observation Observation) (records, error) {
	current, record, err := loadNetwork(s.App, scanned.ID)
	if err != nil {
		return records{}, err
	}

	if current != scanned {
		return records{}, errors.New("the network's addresses, port or site changed during the scan: scan it again")
	}

	query := inventory.Query{Network: scanned.ID, Owner: record.GetString(collections.FieldOwner), Poster: inventory.Poster(ctx)}

	for _, sighting := range observation.Sightings {
		h := hostOf(sighting)
		query.Hardware = append(query.Hardware, h.hardware)
		query.IssuerKeyIDs = append(query.IssuerKeyIDs, h.certificate.IssuerKeyID)
		query.Addresses = append(query.Addresses, sighting.Address.String())
	}

	known := records{Network: scanned, Posted: query.Poster != nil, VIPs: map[string][]netip.Addr{}, NewID: core.GenerateDefaultRandomId}

	clusters, err := s.App.FindAllRecords(collections.Clusters, inventory.AnyOf(collections.FieldCAKeyID, query.IssuerKeyIDs))
	if err != nil {
		return records{}, fmt.Errorf("load the clusters' VIPs: %w", err)
	}

	for _, cluster := range clusters {
		issuer := cluster.GetString(collections.FieldCAKeyID)
		known.VIPs[issuer] = append(known.VIPs[issuer], collections.AsCluster(cluster).VIPs()...)
	}

	known.Machines, err = inventory.Load(s.App, query)

	return known, err
}
