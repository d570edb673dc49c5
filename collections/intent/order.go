package intent

import "cmp"

// A machine or Kubernetes node whose label OrderLabel is OrderLast goes after the others of its role.
const (
	OrderLabel = "upgrade-order"
	OrderLast  = "last"
)

// RolloutKey is what decides a node's place in a rollout.
type RolloutKey struct {
	Role string
	// Fitness is lower for a node that does less for the cluster. Leave it zero where health is unknown.
	Fitness int
	// Last means that the node has the label OrderLabel, and Leader that it leads etcd.
	Last, Leader bool
}

// Compare orders a rollout: control planes, then workers. Within a role the least fit go first,
// since the cluster can best spare them. Then come the others, those labelled last, and etcd's leader.
func (k RolloutKey) Compare(other RolloutKey) int {
	return cmp.Or(
		falseFirst(k.Role != controlPlane, other.Role != controlPlane),
		cmp.Compare(k.Fitness, other.Fitness),
		falseFirst(k.Leader && k.Role == controlPlane, other.Leader && other.Role == controlPlane),
		falseFirst(k.Last, other.Last),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
