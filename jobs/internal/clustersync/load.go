package clustersync

import (
	"database/sql"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
)

func clusterOf(record *collections.Cluster) cluster {
	return cluster{
		ID:          record.Id,
		Site:        record.Site(),
		Owner:       record.GetString(collections.FieldOwner),
		IssuerKeyID: record.GetString(collections.FieldCAKeyID),

		Endpoints:         record.Endpoints(),
		CredentialExpires: record.GetDateTime(collections.FieldCredentialExpires).Time(),
	}
}

// load reads the machines and networks that the members might belong to.
func (s *Syncer) load(synced cluster, members *memberList) (records, error) {
	known := records{Cluster: synced, NewID: core.GenerateDefaultRandomId}

	record, err := collections.FindCluster(s.App, synced.ID)
	if err != nil {
		return known, err
	}

	if now := clusterOf(record); now.IssuerKeyID != synced.IssuerKeyID || now.Site != synced.Site || now.Owner != synced.Owner {
		return known, errors.New("the cluster's CA, site or owner changed during the sync: sync it again")
	}

	query := inventory.Query{Cluster: synced.ID, Owner: synced.Owner, IssuerKeyIDs: []string{synced.IssuerKeyID}}

	for _, m := range members.members {
		query.Hardware = append(query.Hardware, m.hardware())
		query.Addresses = append(query.Addresses, inventory.AddressTexts(m.addresses)...)
		query.Addresses = append(query.Addresses, inventory.AddressTexts(m.reachedAt)...)
	}

	if known.Machines, err = inventory.Load(s.App, query); err != nil {
		return known, err
	}

	known.Networks, err = s.loadNetworks(record, query.Addresses)

	return known, err
}

// loadNetworks returns the networks of the cluster's site that hold any of the addresses.
func (s *Syncer) loadNetworks(record *collections.Cluster, addresses []string) ([]network, error) {
	// A site may have hundreds, so only those that matter are loaded whole.
	var all []struct {
		ID   string `db:"id"`
		CIDR string `db:"cidr"`
	}

	err := s.App.DB().Select(collections.FieldID, collections.FieldCIDR).From(collections.Networks).
		Where(dbx.HashExp{collections.FieldSite: record.Site()}).All(&all)
	if err != nil {
		return nil, fmt.Errorf("load networks: %w", err)
	}

	parsed := make([]netip.Addr, len(addresses))
	for i, address := range addresses {
		parsed[i], _ = netip.ParseAddr(address)
	}

	var networks []network

	for _, row := range all {
		prefix, err := collections.ParseCIDR(row.CIDR)
		if err != nil || !slices.ContainsFunc(parsed, prefix.Contains) {
			continue
		}

		candidate, err := s.App.FindRecordById(collections.Networks, row.ID)
		if errors.Is(err, sql.ErrNoRows) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("load networks: %w", err)
		}

		// A network whose owner is gone is trusted with nothing.
		owner, _ := s.App.FindRecordById(collections.Users, candidate.GetString(collections.FieldOwner))

		networks = append(networks, network{
			ID: candidate.Id, Prefix: prefix, Port: collections.AsNetwork(candidate).Port(), Trusted: collections.CanEdit(owner, record.Record),
		})
	}

	return networks, nil
}
