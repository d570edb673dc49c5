package jobs

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/runs"
	"talos-manager/talosx"
)

// OpenSync is OpenScan for a cluster. A cluster's word claims machines in its
// owner's name, so the body must attest to a talosconfig of the cluster's CA.
func (s *Service) OpenSync(clusterID string, user *core.Record, body []byte) (*Run, error) {
	opening, desk, err := s.readOpening(user, body)
	if err != nil {
		return nil, err
	}

	authority, err := opening.Attestation.Verify(clusterID, time.Now())
	if err != nil {
		return nil, Refusal(fmt.Sprintf("A remote sync needs an attestation of the cluster's talosconfig, and %s.", err))
	}

	source := &postedSource{app: s.app, desk: desk, clusterID: clusterID, user: user, authority: authority}
	if _, err := source.admit(s.app); err != nil {
		return nil, err
	}

	return s.open(runs.Target{Kind: collections.KindSync, ID: clusterID}, user, desk, s.syncer.Work(clusterID, source))
}

// postedSource reaches a cluster through a command that runs at its site.
type postedSource struct {
	app       core.App
	desk      *runs.Desk
	clusterID string
	user      *core.Record
	authority talosx.Authority
	site      string
}

func (p *postedSource) Observe(ctx context.Context, request clustersync.Request) (clustersync.Observation, error) {
	observation, err := runs.Await(ctx, p.desk, request, clustersync.Decode)
	if err != nil {
		return observation, err
	}

	// Only now, so that a try with the wrong file binds nothing.
	return observation, p.app.RunInTransaction(p.bind)
}

// admit returns the cluster if the CA is its own, or may become so.
func (p *postedSource) admit(app core.App) (*collections.Cluster, error) {
	cluster, err := collections.FindCluster(app, p.clusterID)
	if err != nil {
		return nil, err
	}

	switch bound := cluster.GetString(collections.FieldCAFingerprint); {
	case bound == p.authority.Fingerprint:
		return cluster, nil
	case bound != "":
		return nil, Refusal("This talosconfig is not of the cluster's CA.")
	case !collections.IsAdmin(p.user) && cluster.GetString(collections.FieldOwner) != p.user.Id:
		return nil, Refusal("This cluster has no CA yet. Its owner or an admin must run its first sync, or provide its talosconfig.")
	}

	holders, err := app.CountRecords(collections.Clusters, dbx.HashExp{collections.FieldCAFingerprint: p.authority.Fingerprint})
	if holders > 0 {
		return nil, Refusal("This talosconfig's CA already belongs to another cluster. One CA has one cluster record.")
	}

	return cluster, err
}

// bind gives a cluster that has no CA the attested one.
func (p *postedSource) bind(tx core.App) error {
	cluster, err := p.admit(tx)
	if err != nil {
		return err
	}

	if p.site = cluster.Site(); cluster.GetString(collections.FieldCAFingerprint) != "" {
		return nil
	}

	cluster.Set(collections.FieldCAFingerprint, p.authority.Fingerprint)
	cluster.Set(collections.FieldCAKeyID, p.authority.KeyID)
	inventory.Attribute(cluster.Record, p.user)

	return tx.Save(cluster)
}

// Prove goes by what scans recorded. Any CA can claim another's key id, so one that is no hash of its key proves nothing.
func (p *postedSource) Prove(_ context.Context, addresses []netip.AddrPort) map[netip.AddrPort]string {
	if !p.authority.KeyIDDerived || len(addresses) == 0 {
		return nil
	}

	proofs, err := clustersync.ScannedProofs(p.app, p.site, p.authority.KeyID, addresses)
	if err != nil {
		p.app.Logger().Error("Could not read what scans saw of a cluster", "cluster", p.clusterID, "error", err)
	}

	return proofs
}
