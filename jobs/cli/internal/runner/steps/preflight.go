package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
	"talos-manager/kubex/kubeops"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// preflightReaders is how many nodes a preflight reads at once.
const preflightReaders = 16

// Outcome is the config, image and versions that a plan would leave one node with.
type Outcome struct {
	Node intent.Node
	// Config is the whole config. Nil means the one that the node has, staged or else running.
	Config []byte
	// Blank is the snapshot of a machine that is not a member yet.
	Blank *talosx.Snapshot
	// TalosVersion and Installer are what the node would boot next, if that is not what it runs.
	TalosVersion, Installer string
	// KeepsKernelArgs means that the upgrade hands the config's extraKernelArgs to the installer.
	KeepsKernelArgs bool
	// RegistryNamed means that a person chose the Installer's registry, and so vouches for its signing keys.
	RegistryNamed bool
	// RollsBack means that it boots its other entry, whose version Talos does not report.
	RollsBack bool
	// Reboots means that the intent restarts it. An Installer and RollsBack imply that.
	Reboots bool
	// KubernetesVersion is the one that an upgrade of Kubernetes takes it to.
	KubernetesVersion string
}

// Preflight checks the outcomes against each other and against all other members, and adds blockers and warnings to plan.
// It only reads. survey is nil for a cluster that does not exist yet.
func (e *Execution) Preflight(ctx context.Context, survey *Survey, plan *intent.Plan, outcomes ...Outcome) error {
	if len(outcomes) == 0 {
		return nil
	}

	for _, outcome := range outcomes {
		RefuseOldTalos(plan, outcome.Node)
	}

	// That blocker is final, and such a node lacks much of what is read below.
	if slices.ContainsFunc(outcomes, func(outcome Outcome) bool { return len(preflight.TooOld(outcome.Node)) > 0 }) {
		return nil
	}

	nodes, err := e.observeForPreflight(ctx, survey, outcomes)
	if err != nil {
		return errors.New(e.Mask(err.Error()))
	}

	for _, result := range preflight.Check(nodes, e.askForRemovedAPIs(ctx, plan, nodes)) {
		if result.Message = e.Mask(result.Message); result.Warning {
			plan.WarnAs(result.Code, "%s", result.Message)
		} else {
			plan.Raise(result.Blocker)
		}
	}

	return ctx.Err()
}

// observeForPreflight fails only for a node that changes. Of any other, it notes why it could not be read.
func (e *Execution) observeForPreflight(ctx context.Context, survey *Survey, outcomes []Outcome) ([]*preflight.Node, error) {
	var (
		nodes   []*preflight.Node
		members []*Member
		readers errgroup.Group
	)

	if survey != nil {
		members = slices.Clone(survey.Members)
	}

	readers.SetLimit(preflightReaders)

	for _, outcome := range outcomes {
		node := &preflight.Node{Node: outcome.Node, Snapshot: outcome.Blank, Change: outcome.change()}
		nodes = append(nodes, node)

		if i := slices.IndexFunc(members, outcome.isOf); i >= 0 {
			if outcome.Blank == nil {
				node.Snapshot, node.Addresses = members[i].Snapshot, members[i].Addresses
			}

			members = slices.Delete(members, i, i+1)
		}

		readers.Go(func() error {
			if err := e.readForPreflight(ctx, node); err != nil {
				return fmt.Errorf("check what %s would end with: %w", node.Label(), err)
			}

			return nil
		})
	}

	for _, member := range members {
		if member.HasDeparted() {
			continue
		}

		node := &preflight.Node{Node: member.PlanNode(), Snapshot: member.Snapshot, Addresses: member.Addresses}
		node.Hostname = member.Label()
		nodes = append(nodes, node)

		if member.Node == nil {
			node.Unread = "it does not answer"

			continue
		}

		readers.Go(func() error {
			if err := e.readForPreflight(ctx, node); err != nil {
				node.Unread = err.Error()
			}

			return nil
		})
	}

	return nodes, readers.Wait()
}

func (o Outcome) change() *preflight.Change {
	return &preflight.Change{
		Config: o.Config, Joins: o.Blank != nil, Talos: o.TalosVersion, Installer: o.Installer, Kubernetes: o.KubernetesVersion,
		KeepsKernelArgs: o.KeepsKernelArgs, RegistryNamed: o.RegistryNamed, RollsBack: o.RollsBack,
		Reboots: o.Reboots || o.RollsBack || o.Installer != "",
	}
}

func (o Outcome) isOf(member *Member) bool {
	return member.Machine != nil && member.Machine.ID == o.Node.Machine || member.Node != nil && IsNode(o.Node, member.Node)
}

func (e *Execution) readForPreflight(ctx context.Context, node *preflight.Node) error {
	var (
		client *talosops.Client
		err    error
	)

	joins := node.Change != nil && node.Change.Joins
	if joins {
		client, _, err = e.OpenBlank(ctx, node.Node)
	} else {
		client, _, err = e.Open(ctx, node.Node)
	}

	if err != nil {
		return err
	}
	defer client.Close()

	if !joins {
		if err := e.readMemberForPreflight(ctx, client, node); err != nil {
			return err
		}
	}

	if node.Change == nil {
		return nil
	}

	e.AddSecrets(machineconfig.Secrets(node.Change.Config)...)

	makeup, err := client.Makeup(ctx)
	if err != nil {
		node.Unread = err.Error()
	} else {
		node.Makeup = *makeup
	}

	if !joins && node.Change.Installer != "" {
		if node.Kernel, err = client.Kernel(ctx); err != nil {
			node.Unread = err.Error()
		}
	}

	node.Files = map[string]bool{}

	for _, path := range preflight.FilesNeeded(node) {
		// preflight.Check warns of each file that has no entry here.
		if exists, err := client.HasFile(ctx, path); err == nil {
			node.Files[path] = exists
		}
	}

	return nil
}

func (e *Execution) readMemberForPreflight(ctx context.Context, client *talosops.Client, node *preflight.Node) error {
	configs, err := client.Config(ctx)
	if err != nil {
		return err
	}

	node.Running, node.Staged = configs.Running, configs.Staged
	e.AddSecrets(slices.Concat(machineconfig.Secrets(configs.Running), machineconfig.Secrets(configs.Staged))...)

	// A call to an etcd that is down would hang, and the version then stays unknown.
	if node.Role == collections.ControlPlane && node.Snapshot != nil && node.Snapshot.Etcd.Data != nil {
		node.EtcdVersion, _ = client.EtcdVersion(ctx)
	}

	return nil
}

// askForRemovedAPIs returns those of the APIs that the change removes which still have objects.
func (e *Execution) askForRemovedAPIs(ctx context.Context, plan *intent.Plan, nodes []*preflight.Node) []preflight.API {
	removed := preflight.RemovedAPIs(nodes)
	if len(removed) == 0 {
		return nil
	}

	unchecked := func(err error) {
		plan.WarnAs(intent.NotChecked, "Whether the APIs that the new Kubernetes removes still have objects was not checked: %s", e.Mask(err.Error()))
	}

	client, err := e.Kubernetes(ctx)
	if err != nil {
		unchecked(err)

		return nil
	}
	defer client.Close()

	var inUse []preflight.API

	for _, api := range removed {
		if used, err := client.HasObjects(ctx, kubeops.Resource{APIVersion: api.Version, Resource: api.Resource}); err != nil {
			unchecked(err)
		} else if used {
			inUse = append(inUse, api)
		}
	}

	return inUse
}
