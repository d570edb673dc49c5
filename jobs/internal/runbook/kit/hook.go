package kit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/kubex/kubeops"
)

const argHookDigest = "manifest_sha256"

// HookStep runs the cluster's after-node hook for node. It binds the approval to the hook's manifest.
func (j *Job) HookStep(node intent.Node) intent.Step {
	step := NewStep(ActionHook, node, "Run the after-node hook for %s", node.Label())
	step.Args = map[string]string{argHookDigest: j.hookDigest()}

	return step
}

func (j *Job) hookDigest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(j.Cluster.AfterNodeHook)))
}

func hook(context.Context, *Job, intent.Step, intent.Node) error {
	return errors.ErrUnsupported
}

func checkGate(context.Context, *kubeops.Client, intent.Gate) error { return errors.ErrUnsupported }
