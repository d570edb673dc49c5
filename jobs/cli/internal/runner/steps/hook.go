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
func (j *Execution) HookStep(node intent.Node) intent.Step {
	step := NewStep(ActionHook, node, "Run the after-node hook for %s", node.Label())
	step.Args = map[string]string{argHookDigest: j.hookDigest()}

	return step
}

func (j *Execution) hookDigest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(j.Cluster.AfterNodeHook)))
}

func hook(ctx context.Context, job *Execution, step intent.Step, node intent.Node) error {
	if step.Args[argHookDigest] != job.hookDigest() {
		return Void("the cluster's after-node hook has changed")
	}

	return job.WithKubernetes(ctx, func(client *kubeops.Client) error {
		// The same name on every try, so that a runner that takes over joins the Job.
		name := "after-node-" + job.Intent.ID + "-" + node.Machine
		if err := job.Remember(ctx, step.ID, name); err != nil {
			return err
		}

		return client.RunJob(ctx, kubeops.Job{
			Name: name, Manifest: job.Cluster.AfterNodeHook, Node: node.KubernetesName, Timeout: job.Timing.Gate,
			Progress: func(message string) { job.Say(ctx, "%s", message) },
		})
	})
}
