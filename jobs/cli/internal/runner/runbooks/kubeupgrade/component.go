package kubeupgrade

import (
	"context"
	"errors"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/kubex/kubeops"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

var errStaged = errors.New("it has a staged config, which this upgrade would discard: reboot it first")

// change takes one component of one node to a release.
type change struct {
	exec           *steps.Execution
	node           intent.Node
	component      machineconfig.Component
	release, image string
	disabled       bool
}

func (s stage) perform(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
	c := change{
		exec: exec, node: node, component: s.component,
		release: step.Args[argVersion], image: step.Args[argImage], disabled: step.Args[argDisabled] != "",
	}

	// What was sent already may be what keeps the cluster from passing the gate.
	if waiting, err := c.runChecks(ctx, c.checkConfig); errors.Is(err, steps.ErrWrongHost) {
		return err
	} else if waiting != "" {
		if err := c.gate(ctx, step); err != nil {
			return err
		}

		if err := c.send(ctx); err != nil {
			return fmt.Errorf("%s: %w", node.Label(), err)
		}
	}

	err := c.await(ctx)
	if errors.Is(err, steps.ErrTimeout) {
		return fmt.Errorf("%w. The node was sent the image %s, and nothing after it has been changed", err, c.image)
	}

	if err == nil {
		exec.Say(ctx, "%s has %s", node.Label(), c.image)
	}

	return err
}

func (c change) key() string { return string(c.component) + ":" + c.release }

// restartsPod is false for kube-proxy, which changes only with the manifests.
func (c change) restartsPod() bool {
	return !c.disabled && c.component != machineconfig.Proxy && c.component != machineconfig.Kubelet
}

// checkStep refuses to go down or skip a minor version, which only a change since the plan can lead to.
func (c change) checkStep(ctx context.Context, client *talosops.Client) error {
	running, err := c.runningVersion(ctx, client)
	if err != nil {
		return err
	}

	if versions.IsKubernetes(running) && (versions.Compare(running, c.release) > 0 || versions.MinorsApart(running, c.release) > 1) {
		return steps.PlanOutdated("%s now runs %s, from which it cannot go to %s", c.component, running, c.release)
	}

	return nil
}

// runningVersion is empty for a component that this change does not restart.
func (c change) runningVersion(ctx context.Context, client *talosops.Client) (version string, err error) {
	switch {
	case c.restartsPod():
		pods, err := client.StaticPods(ctx)

		return machineconfig.ImageVersion(pods[string(c.component)].Image), err
	case c.component == machineconfig.Kubelet:
		err = c.exec.WithKubernetes(ctx, func(api *kubeops.Client) error {
			node, err := c.kubernetesNode(ctx, api)
			version = node.KubeletVersion

			return err
		})
	}

	return version, err
}

// checkRelease checks a step's release against the intent, the cluster's current ceiling and the Talos versions.
func checkRelease(exec *steps.Execution, release string, talos ...string) error {
	params, err := useParams(exec)
	if err != nil {
		return err
	}

	if versions.Compare(release, params.Version) > 0 {
		return steps.PlanOutdated("%s is beyond the version that was asked for", release)
	}

	if err := versions.CheckKubernetesTarget(release, release, exec.Cluster.MaxKubernetesVersion, talos...); err != nil {
		return steps.PlanOutdated("%s", err)
	}

	return nil
}

// send changes one image in the node's current config. A lost reply is not an error, since await checks the result.
func (c change) send(ctx context.Context) error {
	client, host, err := c.exec.Open(ctx, c.node)
	if err != nil {
		return err
	}
	defer client.Close()

	if err := checkRelease(c.exec, c.release, host.Version); err != nil {
		return err
	}

	configs, err := readConfigs(ctx, c.exec, client)
	if err != nil {
		return err
	}

	wanted, image, err := machineconfig.SetComponentVersion(configs.Running, c.component, c.release)

	switch {
	case err != nil:
		return err
	case configs.Trial:
		return steps.Pause("it is trying out a config, which this upgrade would make permanent: continue once that is kept or reverted")
	case image != c.image:
		return steps.PlanOutdated("its config now leads to the image %s, and not %s", image, c.image)
	case configs.Staged != nil:
		return steps.Pause(errStaged.Error())
	}

	if err := c.checkStep(ctx, client); err != nil {
		return err
	}

	if err := c.exec.BeforeChange(ctx, c.node, c.key()); err != nil {
		return err
	}

	// BeforeChange writes nothing on a retry, so this note is what checks that the lease is still held.
	if err := c.exec.SetNote(ctx, string(c.component)+":"+c.node.Machine, c.release); err != nil {
		return err
	}

	if err := client.Apply(ctx, wanted, talosops.NoReboot); !talosops.OutcomeUnknown(err) {
		return err
	}

	return nil
}
