package steps

import (
	"context"
	"crypto/sha256"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/kubex/kubeops"
)

const argHookDigest = "manifest_sha256"

// HookStep runs the cluster's after-node hook for node. It binds the approval to the hook's manifest.
func (e *Execution) HookStep(node intent.Node) intent.Step {
	step := NewStep(ActionHook, node, "Run the after-node hook for %s", node.Label())
	step.Args = map[string]string{argHookDigest: e.hookDigest()}

	return step
}

func (e *Execution) hookDigest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(e.Cluster.AfterNodeHook)))
}

func hook(ctx context.Context, exec *Execution, step intent.Step, node intent.Node) error {
	if step.Args[argHookDigest] != exec.hookDigest() {
		return PlanOutdated("the cluster's after-node hook has changed")
	}

	return exec.WithKubernetes(ctx, func(client *kubeops.Client) error {
		// The same name on every try, so that a runner that takes over joins the Job.
		name := "after-node-" + exec.Intent.ID + "-" + node.Machine
		if err := exec.SetNote(ctx, step.ID, name); err != nil {
			return err
		}

		return client.RunJob(ctx, kubeops.Job{
			Name: name, Manifest: exec.Cluster.AfterNodeHook, Node: node.KubernetesName, Timeout: exec.Timing.Gate,
			Progress: func(message string) { exec.Say(ctx, "%s", message) },
		})
	})
}
