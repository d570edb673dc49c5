package jobs

import (
	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/upgradeoptions"
)

// Upgrades says where a cluster can go, by what its last sync saw. It dials nothing, and does not check access.
func (s *Service) Upgrades(cluster *collections.Cluster) (intent.Upgrades, error) {
	return upgradeoptions.Of(s.app, cluster)
}
