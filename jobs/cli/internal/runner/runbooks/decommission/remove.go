// Package decommission holds the runner's runbooks that take machines out of a cluster: remove_node and destroy_cluster.
package decommission

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/kubex"
	"talos-manager/kubex/kubeops"
)

const (
	actionLeaveEtcd  = "leave_etcd"
	actionEvictEtcd  = "remove_etcd_member"
	actionReset      = "reset"
	actionDeleteNode = "delete_node"
	actionFind       = "find"

	argEtcdMember = "etcd_member"

	// notReadyDrain limits the drain of a node that is not Ready, whose kubelet may never stop its pods.
	notReadyDrain = time.Minute
)

// RemoveNode returns a member to maintenance mode, or clears away a dead one.
func RemoveNode() steps.Runbook {
	return steps.Runbook{Plan: planRemoval, Actions: map[string]steps.Action{
		steps.ActionDrain: drain,
		actionLeaveEtcd:   withRecheck(leaveEtcd),
		actionEvictEtcd:   removeDeadEtcdMember,
		actionReset:       withRecheck(reset),
		actionDeleteNode:  deleteNode,
		actionFind:        withRecheck(find(deleteNode)),
	}}
}

// withRecheck repeats the drain, its gate and the leaving of etcd, if another runner reported them done and the node does not show it.
func withRecheck(action steps.Action) steps.Action {
	again := map[string]steps.Action{steps.ActionDrain: drain, actionLeaveEtcd: leaveEtcd}

	return func(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
		recheck := exec.MustRecheck(ctx, node.Machine)

		for _, earlier := range exec.Plan.Steps {
			if repeat := again[earlier.Action]; recheck && repeat != nil && exec.Intent.IsDone(earlier.ID) {
				if err := repeat(ctx, exec, earlier, node); err != nil {
					return err
				}
			}
		}

		return action(ctx, exec, step, node)
	}
}

func removalParams(exec *steps.Execution) (intent.RemoveNodeParams, error) {
	var params intent.RemoveNodeParams
	if err := exec.Params(&params); err != nil {
		return params, err
	}

	return params, steps.SetTimeout(&exec.Timing.Drain, "drain_timeout", params.DrainTimeout)
}

func planRemoval(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	params, err := removalParams(exec)
	if err != nil {
		return err
	}

	machine, found := exec.Machine(exec.Intent.Machine)
	if !found {
		return errors.New("the machine is no longer in this cluster")
	}

	survey, err := exec.Survey(ctx)
	if err != nil {
		return err
	}

	node, member := steps.RecordedNode(machine), survey.Of(machine.ID)
	if member != nil {
		node = member.PlanNode()
	}

	plan.Nodes = []intent.Node{node}
	plan.Summary = fmt.Sprintf("Remove %s from %s", node.Label(), exec.Cluster.Name)

	steps.RefuseOldTalos(plan, node)

	if !survey.Kubernetes.Read {
		plan.Block("Kubernetes cannot be read, so the node can be neither drained nor deleted: %s", survey.Kubernetes.Error)
	}

	if node.Role == collections.ControlPlane {
		planControlPlaneLoss(exec, survey, plan, node)
	}

	switch answers := member != nil && member.Node != nil; {
	case answers && params.Dead:
		plan.Raise(deadQuestion(node.Label()+" answers, so it is not dead.", "false", "Drain and reset it"))
	case answers:
		exec.PlanRemovalGate(ctx, survey, plan, node)
		planLiveRemoval(ctx, exec, plan, member)
	case params.Dead:
		planDeadRemoval(plan, member)
	default:
		plan.Raise(deadQuestion(node.Label()+" does not answer as a member, so it cannot be reset.", "true", "Remove it as dead"))
	}

	return nil
}

func deadQuestion(message, value, label string) intent.Blocker {
	return intent.Blocker{Code: intent.NeedsParam, Message: message, Param: "dead", Choices: []intent.Choice{{Value: value, Label: label}}}
}

func planControlPlaneLoss(exec *steps.Execution, survey *steps.Survey, plan *intent.Plan, node intent.Node) {
	if err := checkEtcdCanLose(survey, node); err != nil {
		plan.BlockAs(intent.QuorumLost, "%s cannot be removed: %s.", node.Label(), err)

		return
	}

	if all, _ := survey.Voters(""); all%2 == 1 && etcdMemberOf(survey, node) != "" {
		plan.WarnAs(intent.EvenMembers, "etcd will have %d members. An even number survives no more failures than one fewer.", all-1)
	}

	if endpoint, err := url.Parse(survey.KubernetesEndpoint); err == nil && endpoint.Hostname() == node.Address.String() {
		plan.WarnAs(intent.EndpointIsNode, "The Kubernetes endpoint of %s, %s, is this node's address. Change cluster.controlPlane.endpoint first, or new nodes will not find the cluster.",
			exec.Cluster.Name, survey.KubernetesEndpoint)
	}
}

func planLiveRemoval(ctx context.Context, exec *steps.Execution, plan *intent.Plan, member *steps.Member) {
	node := plan.Nodes[0]

	if len(plan.Blockers) == 0 {
		if err := exec.ForecastDrains(ctx, plan, node); err != nil {
			plan.Block("%s", err)
		}
	}

	if member.Kubernetes != nil && !member.Kubernetes.Ready {
		plan.WarnAs(intent.NotDrained, "%s is not Ready, so the removal goes on even if its drain fails.", node.Label())
	}

	plan.Steps = append(plan.Steps, steps.AtBoundary(steps.NewStep(steps.ActionDrain, node, "Cordon and drain %s", node.Label())))

	if member.Etcd != nil {
		plan.Steps = append(plan.Steps, etcdStep(actionLeaveEtcd, node, member.Etcd.ID, "Have %s leave etcd"))
	}

	plan.Steps = append(plan.Steps, resetStep(node), deleteNodeStep(node), findStep(node))
}

// planDeadRemoval plans without touching the node. member is nil if etcd, Kubernetes and discovery no longer list it.
func planDeadRemoval(plan *intent.Plan, member *steps.Member) {
	node := plan.Nodes[0]

	if member == nil || !member.Blank {
		plan.WarnAs(intent.SecretsRemain, "%s is not touched. Its disk still holds the cluster's secrets: wipe or destroy it, and do not start it again as it is.", node.Label())
	}

	if member != nil && member.Etcd != nil {
		plan.Steps = append(plan.Steps, steps.AtBoundary(etcdStep(actionEvictEtcd, node, member.Etcd.ID, "Remove the etcd member of %s through a survivor")))
	}

	plan.Steps = append(plan.Steps, deleteNodeStep(node))
}

func deleteNodeStep(node intent.Node) intent.Step {
	return steps.NewStep(actionDeleteNode, node, "Delete the Kubernetes Node of %s", node.Label())
}

func drain(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	params, err := removalParams(exec)
	if err != nil {
		return err
	}

	if err := exec.CheckHost(ctx, node); err != nil {
		return err
	}

	survey, err := exec.RemovalGate(ctx, node)
	if err != nil {
		return err
	}

	if err := checkEtcdCanLose(survey, node); err != nil {
		return err
	}

	// A failed drain is tolerated only if Kubernetes itself reports the node as not Ready.
	member := survey.Of(node.Machine)
	notReady := member != nil && member.Kubernetes != nil && !member.Kubernetes.Ready

	if notReady {
		exec.Timing.Drain = min(exec.Timing.Drain, notReadyDrain)
	}

	err = exec.Drain(ctx, node, params.EvictBarePods)
	if notReady && errors.Is(err, steps.ErrDrain) {
		exec.Say(ctx, "Warning: going on, since the node is not Ready, although %s", err)

		return nil
	}

	return err
}

// deleteNode comes after the reset, since a running kubelet would register again.
func deleteNode(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
	if node.KubernetesName == "" {
		exec.Say(ctx, "Kubernetes has no Node for it.")

		return nil
	}

	survey, err := awaitKubernetes(ctx, exec)
	if err != nil {
		return err
	}

	if !slices.ContainsFunc(survey.Kubernetes.Items, func(listed kubex.Node) bool { return listed.Name == node.KubernetesName }) {
		return nil
	}

	for _, member := range survey.Answering("") {
		if member.Node.KubernetesName == node.KubernetesName && (!steps.IsNode(node, member.Node) || !wasReset(exec, node)) {
			return steps.PlanOutdated("%s answers as the Node %s", steps.Describe(member.Node), node.KubernetesName)
		}
	}

	return exec.WithKubernetes(ctx, func(client *kubeops.Client) error {
		if err := exec.SetNote(ctx, "deleted:"+node.Machine, node.KubernetesName); err != nil {
			return err
		}

		return client.DeleteNode(ctx, node.KubernetesName)
	})
}

// awaitKubernetes waits for the API, which is down briefly while a VIP moves off the removed node.
func awaitKubernetes(ctx context.Context, exec *steps.Execution) (survey *steps.Survey, err error) {
	err = exec.AwaitSurvey(ctx, exec.Timing.Gate, func(latest *steps.Survey) (string, error) {
		survey = latest

		return survey.Kubernetes.Error, nil
	})

	return survey, err
}
