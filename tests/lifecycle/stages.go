package lifecycle

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
)

const clusterName = "lifecycle"

// stage is one part of a cluster's life. Its run may be called again after a failure, and then goes on.
type stage struct {
	name string
	run  func(*suite, context.Context) error
	// applies is nil for a stage that every run has.
	applies func(*suite) bool
	// watched stages fail on an outage. A repeatable one can then begin anew, to show that a fix works.
	watched, repeatable bool
	// optional stages may be skipped.
	optional bool
}

var stages = []stage{
	{name: "scan", run: (*suite).scan},
	{name: "create", run: (*suite).create},
	{name: "sync", run: (*suite).sync, watched: true, repeatable: true},
	{name: "check", run: (*suite).check, watched: true, repeatable: true, optional: true},
	{name: "add", run: (*suite).add, watched: true},
	{name: "flag", run: (*suite).changeFlag, watched: true, repeatable: true, optional: true},
	{name: "firewall", run: (*suite).changeFirewall, watched: true, repeatable: true, optional: true},
	{name: "reboot", run: (*suite).reboot, watched: true, repeatable: true, optional: true},
	{
		name: "kubernetes", run: (*suite).upgradeKubernetes, watched: true, optional: true,
		applies: func(s *suite) bool { return s.kubernetesUpgradeTo != "" },
	},
	{name: "upgrade", run: (*suite).upgrade, watched: true, optional: true},
	{name: "recheck", run: (*suite).check, watched: true, repeatable: true, optional: true},
	{
		name: "rollback", run: (*suite).rollBack, watched: true, optional: true,
		applies: func(s *suite) bool { return s.progress.of("upgrade").Done },
	},
	{name: "remove", run: (*suite).remove, watched: true, optional: true},
	{name: "destroy", run: (*suite).destroy},
}

func optionalStages() (names []string) {
	for _, stage := range stages {
		if stage.optional {
			names = append(names, stage.name)
		}
	}
	return names
}

func (s *suite) scan(ctx context.Context) (err error) {
	if s.progress.NetworkID == "" {
		if s.progress.NetworkID, err = s.server.create(ctx, "networks", object{"name": clusterName, "cidr": s.network}); err != nil {
			return err
		}
	}
	if err := s.scanNetwork(ctx); err != nil {
		return err
	}
	found, err := all[machine](ctx, &s.server, "machines")
	if err != nil {
		return err
	}
	chosen, err := choose(found, s.settings)
	if err != nil {
		return err
	}
	for _, m := range chosen {
		s.progress.Machines = append(s.progress.Machines, m.ID)
		s.say("%s, with Talos %s, is to be %s.", m.Address, m.TalosVersion, s.hostname(m.ID))
	}
	return nil
}

// describeSite gives the cluster the registry and the patches of the variables.
func (s *suite) describeSite(ctx context.Context) error {
	if err := s.server.update(ctx, "clusters", s.progress.ClusterID, object{"installer_registry": s.registry}); err != nil {
		return err
	}
	return s.setPatches(ctx, sitePrefix, s.sitePatches()...)
}

func (s *suite) create(ctx context.Context) (err error) {
	if s.progress.ClusterID == "" {
		if s.progress.ClusterID, err = s.server.create(ctx, "clusters", object{"name": clusterName}); err != nil {
			return err
		}
		if err := s.describeSite(ctx); err != nil {
			return err
		}
	}
	if s.current.Intent == "" {
		if err := s.requireBlank(ctx, s.controlPlaneIDs()...); err != nil {
			return err
		}
	}

	var machines []object
	for _, id := range s.controlPlaneIDs() {
		machines = append(machines, object{"machine": id, "role": controlPlane, "hostname": s.hostname(id), "install_disk": s.installDisk})
	}
	params := object{"machines": machines, "talos_version": s.talosVersion, "kubernetes_version": s.kubernetesVersion}
	if s.vip.IsValid() {
		params["kubernetes_endpoint"] = "https://" + netip.AddrPortFrom(s.vip, kubernetesPort).String()
	}
	if err := s.carryOut(ctx, "create_cluster", "", params); err != nil {
		return err
	}

	// The watch begins with the next stage, and must not blame it for servers that have yet to start.
	if err := s.connect(ctx); err != nil {
		return err
	}
	defer s.kubernetes.client.CloseIdleConnections()
	return s.awaitAPIServers(ctx)
}

func (s *suite) awaitAPIServers(ctx context.Context) error {
	return s.until(ctx, func() error {
		for _, server := range s.kubernetes.servers {
			if err := s.kubernetes.get(ctx, server, "/readyz", nil); err != nil {
				return fmt.Errorf("the API server of %s is %s", server.name, verdict(err))
			}
		}
		return nil
	})
}

func (s *suite) sync(ctx context.Context) error {
	if err := s.command(ctx, "sync", clusterName); err != nil {
		return err
	}
	return s.awaitMembers(ctx, s.controlPlaneIDs())
}

// check bears with findings that pass, such as a role label that Talos has yet to set.
func (s *suite) check(ctx context.Context) error {
	return s.until(ctx, func() error { return s.command(ctx, "check", clusterName) })
}

func (s *suite) add(ctx context.Context) error {
	id := s.workerID()
	if s.current.Intent == "" {
		if err := s.requireBlank(ctx, id); err != nil {
			return err
		}
	}
	if err := s.carryOut(ctx, "add_node", id, object{"role": worker, "hostname": s.hostname(id), "install_disk": s.installDisk}); err != nil {
		return err
	}
	return s.awaitMembers(ctx, s.progress.Machines)
}

func (s *suite) remove(ctx context.Context) error {
	if err := s.carryOut(ctx, "remove_node", s.workerID(), object{}); err != nil {
		return err
	}
	if err := s.until(ctx, func() error { return s.requireBlank(ctx, s.workerID()) }); err != nil {
		return err
	}
	return s.awaitMembers(ctx, s.controlPlaneIDs())
}

func (s *suite) destroy(ctx context.Context) error {
	if s.current.Intent == "" {
		for _, change := range []object{{"protected": false}, {"status": "deleting"}} {
			if err := s.server.update(ctx, "clusters", s.progress.ClusterID, change); err != nil {
				return err
			}
		}
	}
	if err := s.carryOut(ctx, "destroy_cluster", "", object{"confirm": clusterName}); err != nil {
		return err
	}
	return s.until(ctx, func() error { return s.requireBlank(ctx, s.progress.Machines...) })
}

// awaitMembers waits until both Kubernetes and the server have these machines, and no others, in service.
func (s *suite) awaitMembers(ctx context.Context, ids []string) error {
	if err := s.awaitNodes(ctx, ids, func(string, node) error { return nil }); err != nil {
		return err
	}
	return s.until(ctx, func() error { return s.requireMembers(ctx, ids...) })
}

// awaitNodes waits until the Nodes are those of these machines, and each is Ready, has no cordon and passes check.
func (s *suite) awaitNodes(ctx context.Context, ids []string, check func(id string, n node) error) error {
	return s.until(ctx, func() error {
		nodes, err := s.kubernetes.nodes(ctx)
		if err != nil {
			return err
		}
		if len(nodes) != len(ids) {
			return fmt.Errorf("Kubernetes has %d Nodes, not %d", len(nodes), len(ids))
		}
		if i := slices.IndexFunc(ids, func(id string) bool { return !nodes[s.hostname(id)].Ready || nodes[s.hostname(id)].Cordoned }); i >= 0 {
			return fmt.Errorf("the Node %s is missing, not Ready or cordoned", s.hostname(ids[i]))
		}
		for _, id := range ids {
			if err := check(id, nodes[s.hostname(id)]); err != nil {
				return fmt.Errorf("%s: %w", s.hostname(id), err)
			}
		}
		return nil
	})
}
