package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/jobs/cli/internal/runner/preflight"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/talosx"
)

var errNoCredential = errors.New("this runner has no talosconfig for the cluster")

// Survey is the cluster as it is now.
type Survey struct {
	clustersync.Observation
	// Members are sorted by hostname. They include nodes that do not answer, and stale entries in etcd, Kubernetes or discovery.
	Members []*Member

	recordedControlPlanes []string
	baseline              baseline
}

// Member is a node of the cluster, with the server's record of it.
type Member struct {
	clustersync.Member
	// Machine is nil if the server has no record of it in this cluster.
	Machine *intent.Machine
}

// Survey looks at the whole cluster as a sync does, asking each node at its own address.
func (e *Execution) Survey(ctx context.Context) (*Survey, error) {
	if e.Credential == nil {
		return nil, errNoCredential
	}

	request := clustersync.Request{
		Credential: e.Credential, Options: e.Options, Endpoints: e.endpoints(), Nodes: e.Cluster.Nodes,
		KubernetesEndpoint: e.Cluster.KubernetesEndpoint, VIPs: e.Cluster.VIPs,
	}

	for _, machine := range e.Machines {
		if address := e.addressOf(machine.ID, machine.Address); address.IsValid() {
			request.Recorded = append(request.Recorded, address)
		}
	}

	observation, err := clustersync.Observe(ctx, request)
	if err != nil {
		return nil, err
	}

	survey := &Survey{Observation: observation, baseline: e.baseline()}
	for _, member := range clustersync.Members(observation, e.Cluster.VIPs) {
		survey.Members = append(survey.Members, &Member{Member: member})
	}

	survey.match(e.Machines)

	for _, machine := range e.Machines {
		if machine.Role == collections.ControlPlane && machine.Status != string(collections.Pending) {
			survey.recordedControlPlanes = append(survey.recordedControlPlanes, machine.ID)
		}
	}

	return survey, nil
}

// endpoints are the control planes' own addresses, and then the cluster's endpoints.
func (e *Execution) endpoints() []string {
	var endpoints []string

	for _, machine := range e.Machines {
		if address := e.addressOf(machine.ID, machine.Address); machine.Role == collections.ControlPlane && address.IsValid() {
			endpoints = append(endpoints, e.addrPort(machine.ID, address).String())
		}
	}

	return append(endpoints, e.Cluster.Endpoints...)
}

// match pairs members with machines by hardware, and members that do not answer by name or address.
func (s *Survey) match(machines []intent.Machine) {
	taken := map[string]bool{}

	for _, fits := range []func(*Member, intent.Machine) bool{
		func(m *Member, machine intent.Machine) bool {
			return m.Node != nil && IsNode(RecordedNode(machine), m.Node)
		},
		func(m *Member, machine intent.Machine) bool {
			return m.Node == nil && machine.Hostname != "" && preflight.ShortName(m.Hostname) == preflight.ShortName(machine.Hostname)
		},
		func(m *Member, machine intent.Machine) bool {
			return m.Node == nil && machine.Hostname == "" && slices.Contains(m.Addresses, machine.Address)
		},
	} {
		for _, member := range s.Members {
			for i, machine := range machines {
				if member.Machine == nil && !taken[machine.ID] && fits(member, machine) {
					member.Machine, taken[machine.ID] = &machines[i], true
				}
			}
		}
	}
}

// Of returns the member that is this machine, or nil.
func (s *Survey) Of(machineID string) *Member {
	i := slices.IndexFunc(s.Members, func(m *Member) bool { return m.is(machineID) })
	if i < 0 {
		return nil
	}

	return s.Members[i]
}

// Answering returns the members of a role that answered, or of any role if it is empty.
func (s *Survey) Answering(role string) []*Member {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m *Member) bool { return m.Node == nil || role != "" && m.Role != role })
}

// Label names the member for people.
func (m *Member) Label() string {
	return cmp.Or(m.Hostname, output.Join(m.Addresses, ", "), "a member with no name")
}

// EtcdStatus is what the member's own etcd says, or nil if it says nothing.
func (m *Member) EtcdStatus() *talosx.Etcd {
	if m.Snapshot == nil || m.Snapshot.Etcd.Error != "" {
		return nil
	}

	return m.Snapshot.Etcd.Data
}

// PlanNode describes the member for a plan. One that the server has no record
// of can be read, but no step may name it.
func (m *Member) PlanNode() intent.Node {
	var node intent.Node
	if m.Machine != nil {
		node = RecordedNode(*m.Machine)
	}

	node.Role, node.Hostname = m.Role, cmp.Or(m.Hostname, node.Hostname)

	if m.Kubernetes != nil {
		node.KubernetesName = m.Kubernetes.Name
	}

	if m.Node == nil {
		return node
	}

	node.UUID, node.Serial, node.MACs = m.Node.UUID, m.Node.Serial, m.Node.MACs
	node.KubernetesName, node.TalosVersion = cmp.Or(m.Node.KubernetesName, node.KubernetesName), m.Node.Version

	own := slices.DeleteFunc(slices.Clone(m.Addresses), func(address netip.Addr) bool { return slices.Contains(m.Node.Overlay, address) })
	if len(own) > 0 && !slices.Contains(m.Addresses, node.Address) {
		node.Address = own[0]
	}

	if m.Snapshot != nil && m.Snapshot.Disks.Data != nil {
		for _, disk := range m.Snapshot.Disks.Data.Disks {
			if disk.System {
				node.Disk = disk.Path
			}
		}
	}

	return node
}

// RecordedNode describes a machine for a plan, from the server's record alone.
func RecordedNode(machine intent.Machine) intent.Node {
	return intent.Node{
		Machine: machine.ID, Hostname: machine.Hostname, Address: machine.Address,
		UUID: machine.UUID, Serial: machine.Serial, MACs: machine.MACs, Role: machine.Role,
	}
}

// AllNodes returns the members as a plan's nodes, control planes first. It blocks the plan unless all answer and are recorded.
func (s *Survey) AllNodes(plan *intent.Plan) []intent.Node {
	var nodes []intent.Node

	for _, member := range s.Members {
		switch {
		case member.HasDeparted():
		case member.Node == nil:
			plan.BlockAs(intent.NodeSilent, "%s does not answer: %s", member.Label(), member.Silence)
		case member.Machine == nil:
			plan.BlockAs(intent.NodeUnrecorded, "%s is a member that the server does not have in this cluster. Sync the cluster first.", member.Label())
		default:
			nodes = append(nodes, member.PlanNode())
		}
	}

	slices.SortStableFunc(nodes, func(a, b intent.Node) int { return strings.Compare(a.Role, b.Role) })

	return nodes
}

// CheckNoNewMember returns an ErrPlanOutdated if the cluster has a member that the plan lacks.
func (s *Survey) CheckNoNewMember(plan *intent.Plan) error {
	for _, member := range s.Answering("") {
		if !slices.ContainsFunc(plan.Nodes, func(node intent.Node) bool { return IsNode(node, member.Node) }) {
			return PlanOutdated("%s has joined the cluster since", member.Label())
		}
	}

	return nil
}

// Describe formats a host's name, UUID and serial for a message.
func Describe(node *talosx.Node) string {
	return fmt.Sprintf("%s (UUID %s, serial %s)", cmp.Or(node.Hostname, "a host with no name"), cmp.Or(node.UUID, "none"), cmp.Or(node.Serial, "none"))
}

// HasStagedConfig reports whether the member is known to have a config that awaits its next boot.
func (m *Member) HasStagedConfig() bool {
	if m == nil || m.Snapshot == nil || m.Snapshot.Status.Data == nil {
		return false
	}

	staged := m.Snapshot.Status.Data.ConfigStaged

	return staged != nil && *staged
}
