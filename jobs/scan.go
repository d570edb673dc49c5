package jobs

import (
	"context"
	"fmt"

	"talos-manager/collections"
	"talos-manager/jobs/internal/runs"
	"talos-manager/jobs/internal/scan"
)

// Scan starts a scan of a network, or joins the one under way. It does not
// check access: userID only records who asked, and is empty for the schedule.
func (s *Service) Scan(networkID, userID string) (*Run, error) {
	network, err := collections.FindNetwork(s.app, networkID)
	if err != nil {
		return nil, err
	}

	if site := network.Site(); site != "" {
		return nil, Refusal(fmt.Sprintf("This network is at the site %q, out of the server's reach. Run `talos-manager scan --site %s` there.", site, site))
	}

	work := s.scanner.Work(networkID, s.observeNetwork, scan.StillAnswers(s.options, s.sockets))

	return s.start(runs.Target{Kind: collections.KindScan, ID: networkID}, userID, work)
}

func (s *Service) observeNetwork(ctx context.Context, request scan.Request) (scan.Observation, error) {
	// Check first: during the scan, a forbidden address would look like a silent one.
	for address := request.Prefix.Addr(); request.Prefix.Contains(address); address = address.Next() {
		if err := s.guard.Check(address); err != nil {
			return scan.Observation{}, err
		}
	}

	request.Options, request.Sockets, request.Neighbours = s.options, s.sockets, s.neighbours

	return scan.Observe(ctx, request)
}
