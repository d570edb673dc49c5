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

// OpenSync is OpenScan for a cluster. A sync assigns machines with the rights of the
// cluster's owner, so the body must prove that the caller holds a talosconfig of the cluster's CA.
func (s *Service) OpenSync(clusterID string, user *core.Record, body []byte) (*Run, error) {
	opening, pending, err := s.readOpening(user, body)
	if err != nil {
		return nil, err
	}

	authority, err := opening.Attestation.Verify(clusterID, time.Now())
	if err != nil {
		return nil, Refusal(fmt.Sprintf("A remote sync needs an attestation of the cluster's talosconfig, and %s.", err))
	}

	source := &postedSource{app: s.app, pending: pending, clusterID: clusterID, user: user, authority: authority}
	if _, err := source.checkCA(s.app); err != nil {
		return nil, err
	}

	return s.open(runs.Target{Kind: collections.KindSync, ID: clusterID}, user, pending, s.syncer.Work(clusterID, source))
}

// postedSource reaches a cluster through a command that runs at its site.
type postedSource struct {
	app       core.App
	pending   *runs.PendingPost
	clusterID string
	user      *core.Record
	authority talosx.Authority
	site      string
}

func (p *postedSource) Observe(ctx context.Context, request clustersync.Request) (clustersync.Observation, error) {
	observation, err := runs.Await(ctx, p.pending, request, clustersync.Decode)
	if err != nil {
		return observation, err
	}

	// Store the CA only after a successful post, so that an attempt with the wrong file leaves no trace.
	return observation, p.app.RunInTransaction(p.storeCA)
}

// checkCA returns the cluster if the attested CA is its CA, or if it has none and the user may set it.
func (p *postedSource) checkCA(app core.App) (*collections.Cluster, error) {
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

// storeCA gives a cluster that has no CA the attested one.
func (p *postedSource) storeCA(tx core.App) error {
	cluster, err := p.checkCA(tx)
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

// Prove relies on the certificates that scans recorded. Any CA can copy another's
// key id, so the id counts only if it is the hash of the CA's key.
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
