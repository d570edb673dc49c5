package steps

import (
	"cmp"
	"fmt"

	"talos-manager/collections"
)

// EtcdHealthy reports whether the member votes in etcd and knows a leader.
func (m *Member) EtcdHealthy() bool {
	status := m.EtcdStatus()

	return status != nil && status.LeaderID != "" && m.Etcd != nil && !m.Etcd.Learner
}

// LeadsEtcd reports whether the member is etcd's leader.
func (m *Member) LeadsEtcd() bool {
	return m.EtcdHealthy() && m.EtcdStatus().LeaderID == m.EtcdStatus().MemberID
}

// Voters counts etcd's voting members, and those of them that are healthy and are not the machine with the id except.
func (s *Survey) Voters(except string) (all, healthyOthers int) {
	for _, member := range s.Etcd.Items {
		if !member.Learner {
			all++
		}
	}

	for _, member := range s.Members {
		if member.EtcdHealthy() && !member.is(except) {
			healthyOthers++
		}
	}

	return all, healthyOthers
}

// CheckQuorumWithout refuses to take a machine down if etcd needs it for its
// quorum. A lone control plane passes, since it has no quorum to keep: the plan warns of that.
func (s *Survey) CheckQuorumWithout(machineID string) error {
	member := s.Of(machineID)
	if member != nil && member.Role != collections.ControlPlane {
		return nil
	}

	if !s.Etcd.Read && !s.isOnlyControlPlane(machineID) {
		return fmt.Errorf("etcd cannot be read, so its quorum cannot be checked: %s", cmp.Or(s.Etcd.Error, "no control plane answers"))
	}

	if all, others := s.Voters(machineID); all > 1 && others <= all/2 {
		return fmt.Errorf("etcd would lose its quorum: it needs %d of its %d members, and %d would be left healthy", all/2+1, all, others)
	}

	return nil
}
