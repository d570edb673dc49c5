package kit

import (
	"cmp"
	"fmt"
	"slices"

	"talos-manager/collections"
)

const isCordoned = "is cordoned"

// EtcdHealthy reports whether the member votes in etcd and knows a leader.
func (m *Member) EtcdHealthy() bool {
	status := m.EtcdStatus()

	return status != nil && status.LeaderID != "" && m.Etcd != nil && !m.Etcd.Learner
}

// LeadsEtcd reports whether the member is etcd's leader.
func (m *Member) LeadsEtcd() bool {
	return m.EtcdHealthy() && m.EtcdStatus().LeaderID == m.EtcdStatus().MemberID
}

func (m *Member) is(machineID string) bool { return m.Machine != nil && m.Machine.ID == machineID }

// Problems lists what keeps the cluster from being healthy. Nothing that is
// wrong with the machine whose id is exempt counts.
func (s *Survey) Problems(exempt string) []string {
	var problems []string

	if s.isOnlyControlPlane(exempt) && (!s.Kubernetes.Read || !s.Etcd.Read) {
		// Both are that node's own, and without them little can be told of the rest.
		return nil
	}

	if !s.Kubernetes.Read {
		problems = append(problems, "the Kubernetes API cannot be read: "+s.Kubernetes.Error)
	}

	if !s.Etcd.Read {
		problems = append(problems, "etcd cannot be read: "+cmp.Or(s.Etcd.Error, "no control plane answers"))
	}

	var leaders []string

	for _, member := range s.Members {
		if member.is(exempt) {
			continue
		}

		if problem := s.problemOf(member); problem != "" {
			problems = append(problems, member.Label()+" "+problem)
		}

		if status := member.EtcdStatus(); status != nil && status.LeaderID != "" && !slices.Contains(leaders, status.LeaderID) {
			leaders = append(leaders, status.LeaderID)
		}
	}

	if len(leaders) > 1 {
		problems = append(problems, "etcd's members follow different leaders")
	}

	return problems
}

// isOnlyControlPlane asks the server's records too, since a cluster without etcd lists no silent member.
func (s *Survey) isOnlyControlPlane(machineID string) bool {
	return slices.Equal(s.recordedControlPlanes, []string{machineID}) &&
		!slices.ContainsFunc(s.Members, func(m *Member) bool { return m.Role == collections.ControlPlane && !m.is(machineID) })
}

func (s *Survey) problemOf(m *Member) string {
	etcd := m.EtcdStatus()

	switch {
	case m.Node == nil && m.Machine == nil && m.Kubernetes == nil && m.Etcd == nil:
		return "" // discovery remembers the departed for half an hour
	case m.Node == nil:
		return "does not answer: " + m.Silence
	case m.Node.Stage != "running":
		return "is " + m.Node.Stage
	case s.Kubernetes.Read && (m.Kubernetes == nil || !m.Kubernetes.Ready):
		return "is not Ready"
	case s.Kubernetes.Read && m.Kubernetes.Cordoned:
		return isCordoned
	case m.Role != collections.ControlPlane || !s.Etcd.Read:
		return ""
	case m.Etcd == nil:
		return "is no member of etcd"
	case m.Etcd.Learner:
		return "is still a learner in etcd"
	case etcd == nil:
		return "does not tell its etcd status"
	case etcd.LeaderID == "":
		return "knows no etcd leader"
	case len(etcd.Alarms) > 0:
		return "reports the etcd alarm " + etcd.Alarms[0].Alarm
	default:
		return ""
	}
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
