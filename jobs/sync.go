package jobs

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"talos-manager/collections"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/jobs/internal/runs"
	"talos-manager/talosx"
)

// Sync starts a sync of a cluster, or joins the one under way. It does not
// check access: userID only records who asked, and is empty for the schedule.
func (s *Service) Sync(clusterID, userID string) (*Run, error) {
	cluster, err := collections.FindCluster(s.app, clusterID)
	if err != nil {
		return nil, err
	}

	if site := cluster.Site(); site != "" {
		return nil, Refusal(fmt.Sprintf(
			"This cluster is at the site %q, out of the server's reach. Run `talos-manager sync --site %s --talosconfig FILE` there.", site, site))
	}

	if !cluster.GetBool(collections.FieldHasTalosconfig) {
		return nil, Refusal("This cluster has no talosconfig. Provide one to sync it.")
	}

	source := &sealedSource{service: s, clusterID: clusterID}

	return s.start(runs.Target{Kind: collections.KindSync, ID: clusterID}, userID, s.syncer.Work(clusterID, source))
}

// credential opens a cluster's talosconfig, if it can be used now.
func (s *Service) credential(clusterID string) (*talosx.Credential, error) {
	plain, err := s.vault.Open(s.app, clusterID)
	if err != nil {
		return nil, err
	}
	defer clear(plain)

	file, err := talosx.ParseTalosconfig(plain)
	if err != nil {
		return nil, err
	}

	credential, err := file.Credential("")
	if err != nil {
		return nil, err
	}

	return credential, credential.ValidAt(time.Now())
}

// sealedSource reaches a cluster from the server, with its sealed talosconfig.
type sealedSource struct {
	service   *Service
	clusterID string
	request   clustersync.Request // as last observed, with the credential
}

func (s *sealedSource) Observe(ctx context.Context, request clustersync.Request) (observation clustersync.Observation, err error) {
	if request.Credential, err = s.service.credential(s.clusterID); err != nil {
		return observation, err
	}

	request.Options, request.Sockets = s.service.options, s.service.sockets
	s.request = request

	return clustersync.Observe(ctx, request)
}

func (s *sealedSource) Prove(ctx context.Context, addresses []netip.AddrPort) map[netip.AddrPort]string {
	return s.request.Prove(ctx, addresses)
}
