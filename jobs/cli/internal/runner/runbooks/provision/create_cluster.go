package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

const (
	actionSecrets   = "secrets"
	actionBootstrap = "bootstrap"
	actionHealth    = "health"
	actionStore     = "store"
	actionHandOver  = "hand_over"

	argCNI = "cni"
	noCNI  = "none"
)

// CreateCluster makes a cluster of blank machines.
func CreateCluster() steps.Runbook {
	buildConfig := configBuilder(buildInitialNodeConfig)

	return steps.Runbook{
		Plan: planCreation,
		Actions: map[string]steps.Action{
			actionSecrets:   ensureSecrets,
			actionConfigure: buildConfig.configure,
			actionFind:      withCredential(buildConfig.find),
			actionBootstrap: withCredential(bootstrap),
			actionHealth:    withCredential(awaitHealth),
			actionStore:     storeTalosconfig,
			actionVerify:    verify,
			actionHandOver:  writeKubeconfig,
		},
	}
}

// creation is a cluster that is being planned.
type creation struct {
	intent.CreateClusterParams
	exec *steps.Execution
	plan *intent.Plan
	// nodes are the machines, control planes first.
	nodes    []*newNode
	outcomes []steps.Outcome
}

func planCreation(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	c := &creation{exec: exec, plan: plan}
	if err := exec.Params(&c.CreateClusterParams); err != nil {
		return err
	}

	plan.Summary = "Create the cluster " + exec.Cluster.Name

	if _, err := existingSecrets(ctx, exec); err != nil {
		return err
	}

	if err := errors.Join(c.checkEmpty(), c.inspectMachines(ctx)); err != nil {
		return err
	}

	if c.chooseTalos(); len(plan.Blockers) > 0 {
		return nil
	}

	if err := c.chooseKubernetes(); err != nil {
		return err
	}

	if err := c.chooseEndpoint(); err != nil {
		return err
	}

	if err := c.fillPlan(); err != nil {
		return err
	}

	return exec.Preflight(ctx, nil, plan, c.outcomes...)
}

// checkEmpty refuses a cluster that has members, which a bootstrap would fork.
func (c *creation) checkEmpty() error {
	for _, machine := range c.exec.Machines {
		named := slices.ContainsFunc(c.Machines, func(member intent.NewMember) bool { return member.Machine == machine.ID })
		if !named && machine.Lifecycle != string(collections.Maintenance) {
			return fmt.Errorf("the cluster already has the member %s: assign machines to it instead", steps.RecordedNode(machine).Label())
		}
	}

	return nil
}

// inspectMachines inspects the machines and chooses their disks.
func (c *creation) inspectMachines(ctx context.Context) error {
	for _, member := range c.Machines {
		n, err := inspect(ctx, c.exec, member.Machine, member.NewNode)
		if err != nil {
			return err
		}

		if member.Like != "" {
			return fmt.Errorf("%s cannot be like %s: a new cluster has no member to copy", n.node.Label(), member.Like)
		}

		if slices.ContainsFunc(c.nodes, func(other *newNode) bool { return other.node.Machine == n.node.Machine }) {
			return fmt.Errorf("%s is named twice", n.node.Label())
		}

		n.chooseDisk(c.plan)
		c.nodes = append(c.nodes, n)
	}

	slices.SortStableFunc(c.nodes, func(a, b *newNode) int { return strings.Compare(a.Role, b.Role) })

	if len(c.nodes) == 0 || c.nodes[0].Role != collections.ControlPlane {
		return errors.New("a cluster needs at least one control plane")
	}

	return nil
}

// bootedVersions lists the distinct versions that the machines have booted, with "" for machines that report none.
func (c *creation) bootedVersions() []string {
	var booted []string
	for _, n := range c.nodes {
		booted = append(booted, n.host.Node.Version)
	}

	slices.SortFunc(booted, versions.Compare)

	return slices.Compact(booted)
}

// chooseTalos takes the version that all machines have booted, unless one is named. Failing that, it asks.
func (c *creation) chooseTalos() {
	booted := c.bootedVersions()
	question := intent.Blocker{Code: intent.NeedsParam, Param: "talos_version"}

	switch {
	case c.TalosVersion != "" && versions.Normal(c.TalosVersion) == "":
		question.Message = fmt.Sprintf("talos_version must be a version such as v1.13.9, not %q.", c.TalosVersion)
	case c.TalosVersion == "" && booted[0] == "":
		question.Message = "Talos 1.8 and 1.9 do not report their version in maintenance mode. Name the version to install."
	case c.TalosVersion == "" && len(booted) > 1:
		question.Message = "The machines have booted different versions of Talos. Choose the one to install."
	default:
		c.TalosVersion = versions.Normal(cmp.Or(c.TalosVersion, booted[0]))

		for _, n := range c.nodes {
			n.node.TalosVersion = c.TalosVersion
			steps.RefuseOldTalos(c.plan, n.node)
		}

		return
	}

	for _, version := range booted {
		if version != "" {
			question.Choices = append(question.Choices, intent.Choice{Value: version, Label: "Talos " + version})
		}
	}

	c.plan.Raise(question)
}

func (c *creation) chooseKubernetes() error {
	named := versions.Normal(c.KubernetesVersion)

	switch {
	case c.KubernetesVersion == "":
		if c.KubernetesVersion = versions.NewestKubernetesOn(append(c.bootedVersions(), c.TalosVersion)...); c.KubernetesVersion == "" {
			return fmt.Errorf("no version of Kubernetes suits both Talos %s and what the machines have booted", c.TalosVersion)
		}
	case named == "":
		return fmt.Errorf("kubernetes_version must be a version such as v1.35.2, not %q", c.KubernetesVersion)
	case versions.KubernetesOn(c.TalosVersion, named) == versions.Unsupported:
		return fmt.Errorf("the Kubernetes version %s is not supported by Talos %s", named, c.TalosVersion)
	default:
		c.KubernetesVersion = named
	}

	return nil
}

// chooseEndpoint falls back on the first control plane, at the address that it will have.
func (c *creation) chooseEndpoint() error {
	if c.KubernetesEndpoint = cmp.Or(c.KubernetesEndpoint, c.exec.Cluster.KubernetesEndpoint); c.KubernetesEndpoint != "" {
		if endpoint, err := url.Parse(c.KubernetesEndpoint); err != nil || endpoint.Scheme != "https" || endpoint.Hostname() == "" {
			return fmt.Errorf("the Kubernetes endpoint is %q, but must be like https://k8s.example.com:6443", c.KubernetesEndpoint)
		}

		return nil
	}

	first := c.nodes[0]
	c.KubernetesEndpoint = steps.APIServerURL(first.node.Address)

	preview, err := c.previewConfig(first)
	if err != nil {
		return err
	}

	if static := preview.facts.Addresses; len(static) > 0 && !slices.Contains(static, first.node.Address) {
		c.KubernetesEndpoint = steps.APIServerURL(static[0])
	}

	c.plan.WarnAs(intent.EndpointIsNode, "The Kubernetes endpoint is %s, the address of %s. That address must never change, and the endpoint is down whenever that node is. "+
		"A VIP or a DNS name as kubernetes_endpoint avoids both.", c.KubernetesEndpoint, first.node.Label())

	return nil
}

// fillPlan lays out the steps. All machines install side by side, and workers are awaited only once there is a cluster to join.
func (c *creation) fillPlan() error {
	var (
		configures, finds, verifies []intent.Step
		controlPlanes               int
		first                       machineconfig.Facts
	)

	for i, n := range c.nodes {
		args, facts, err := c.addToPlan(n)
		if err != nil {
			return err
		}

		if name := preflight.ShortName(n.node.Hostname); name != "" &&
			slices.ContainsFunc(c.nodes[:i], func(other *newNode) bool { return preflight.ShortName(other.node.Hostname) == name }) {
			return fmt.Errorf("the hostname %s is taken by two of the machines", n.node.Hostname)
		}

		if i == 0 {
			first = facts
		}

		if n.Role == collections.ControlPlane {
			controlPlanes++
		}

		configure, find, verify := n.steps(args)
		configures, finds, verifies = append(configures, configure), append(finds, find), append(verifies, verify)
	}

	var cluster intent.Node

	health := steps.AtBoundary(steps.NewStep(actionHealth, cluster, "Wait for the cluster to be healthy"))
	if first.CNI == noCNI {
		health.Title, health.Args = "Wait for the nodes to register", map[string]string{argCNI: noCNI}
		c.plan.WarnAs(intent.NoCNI, "The CNI is none, so the nodes will not be Ready until you install one.")
	}

	c.plan.Steps = slices.Concat(
		[]intent.Step{steps.AtBoundary(steps.NewStep(actionSecrets, cluster, "Make the cluster's secrets and write them to the runner's disk"))},
		configures, finds[:controlPlanes],
		[]intent.Step{steps.NewStep(actionBootstrap, c.nodes[0].node, "Bootstrap etcd on %s", c.nodes[0].node.Label())},
		finds[controlPlanes:],
		[]intent.Step{health, steps.NewStep(actionStore, cluster, "Store the talosconfig in the server")},
		verifies,
		[]intent.Step{steps.NewStep(actionHandOver, cluster, "Leave a talosconfig and a kubeconfig with the secrets")},
	)
	c.plan.Summary += fmt.Sprintf(" with Talos %s and Kubernetes %s, at %s", c.TalosVersion, c.KubernetesVersion, c.KubernetesEndpoint)

	warnOfEvenEtcd(c.plan, controlPlanes)

	return nil
}
