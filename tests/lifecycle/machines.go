package lifecycle

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
)

const (
	controlPlanes  = 3
	machinesNeeded = controlPlanes + 1

	controlPlane = "controlplane"
	worker       = "worker"
)

// machine is a record of the server's.
type machine struct {
	ID, Hostname               string
	Address                    netip.Addr
	Addresses                  []netip.Addr
	Lifecycle, Cluster, Status string
	Role                       string
	TalosVersion               string `json:"talos_version"`
	DuplicateUUID              bool   `json:"duplicate_uuid"`
}

func (m machine) blank() bool { return m.Lifecycle == "maintenance" }

func (m machine) has(address netip.Addr) bool {
	return m.Address == address || slices.Contains(m.Addresses, address)
}

// choose picks the machines to wipe from those that a scan found, control planes first. It never guesses.
func choose(found []machine, s settings) ([]machine, error) {
	chosen, err := consented(found, s)
	if err != nil {
		return nil, err
	}
	if s.vip.IsValid() && slices.ContainsFunc(found, func(m machine) bool { return m.has(s.vip) }) {
		return nil, fmt.Errorf("the VIP %s is the address of a machine", s.vip)
	}
	for _, m := range chosen {
		switch {
		case m.DuplicateUUID:
			return nil, fmt.Errorf("%s shares its UUID with another machine, so they could be mistaken for each other", m.Address)
		case m.TalosVersion == s.upgradeTo:
			return nil, fmt.Errorf("%s runs Talos %s already, as after an earlier run: give it an older one on an empty disk", m.Address, s.upgradeTo)
		}
	}
	return chosen, nil
}

func consented(found []machine, s settings) (chosen []machine, err error) {
	blank := slices.DeleteFunc(slices.Clone(found), func(m machine) bool { return !m.blank() })
	for _, address := range s.named {
		i := slices.IndexFunc(blank, func(m machine) bool { return m.has(address) })
		if i < 0 {
			return nil, fmt.Errorf("%sWIPE names %s, where no blank machine answers", variablePrefix, address)
		}
		if slices.ContainsFunc(chosen, func(m machine) bool { return m.has(address) }) {
			return nil, fmt.Errorf("%sWIPE names the machine at %s twice", variablePrefix, address)
		}
		chosen = append(chosen, blank[i])
	}

	switch {
	case chosen != nil:
		return chosen, nil
	case len(blank) < machinesNeeded:
		return nil, fmt.Errorf("the suite needs %d blank machines, and %s has %d", machinesNeeded, s.network, len(blank))
	case len(blank) > machinesNeeded:
		return nil, fmt.Errorf("%s has %d blank machines, and the suite needs %d: list the addresses of those that it may wipe in %sWIPE",
			s.network, len(blank), machinesNeeded, variablePrefix)
	}
	slices.SortFunc(blank, func(a, b machine) int { return a.Address.Compare(b.Address) })
	return blank, nil
}

// hostname is what the suite calls one of its machines, and so also the name of its Kubernetes Node.
func (s *suite) hostname(id string) string {
	if i := slices.Index(s.progress.Machines, id); i < controlPlanes {
		return fmt.Sprintf("lifecycle-cp-%d", i+1)
	}
	return "lifecycle-worker"
}

func (s *suite) controlPlaneIDs() []string { return s.progress.Machines[:controlPlanes] }

func (s *suite) workerID() string { return s.progress.Machines[controlPlanes] }

func (s *suite) scanNetwork(ctx context.Context) error {
	_, err := s.server.observe(ctx, "networks/"+s.progress.NetworkID+"/scan")
	return err
}

// requireBlank scans anew, and fails unless these machines are in maintenance mode and in no cluster.
func (s *suite) requireBlank(ctx context.Context, ids ...string) error {
	if err := s.scanNetwork(ctx); err != nil {
		return err
	}
	for _, id := range ids {
		m, err := get[machine](ctx, &s.server, "machines", id)
		if err != nil {
			return err
		}
		if !m.blank() || m.Cluster != "" {
			return fmt.Errorf("%s is not blank: it is %s and %s", m.Address, m.Lifecycle, m.Status)
		}
	}
	return nil
}

// requireMembers syncs, and fails unless these machines, and no others, are the cluster's and ready.
func (s *suite) requireMembers(ctx context.Context, ids ...string) error {
	counts, err := s.server.observe(ctx, "clusters/"+s.progress.ClusterID+"/sync")
	if err != nil {
		return err
	}
	if counts["already_here"] != len(ids) || counts["created"]+counts["assigned"] > 0 {
		return fmt.Errorf("a sync should find %d machines already here, and counts %v", len(ids), counts)
	}
	for _, id := range ids {
		m, err := get[machine](ctx, &s.server, "machines", id)
		if err != nil {
			return err
		}
		if m.Cluster != s.progress.ClusterID || m.Status != "ready" || (m.Role == worker) != (id == s.workerID()) {
			return fmt.Errorf("%s is %s, with the role %q", s.hostname(id), m.Status, m.Role)
		}
	}
	return nil
}
