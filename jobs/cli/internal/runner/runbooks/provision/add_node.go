package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

const (
	actionReady = "ready"
	actionVote  = "vote"

	// argLike names the template: the member whose config is copied.
	argLike = "like"
)

// AddNode joins a blank machine to a running cluster.
func AddNode() steps.Runbook {
	buildConfig := configBuilder(buildAddedNodeConfig)

	return steps.Runbook{
		Plan: planAddition,
		Actions: map[string]steps.Action{
			actionConfigure: buildConfig.configure,
			actionFind:      buildConfig.find,
			actionReady: func(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
				return exec.AwaitReady(ctx, node)
			},
			actionVote: func(ctx context.Context, exec *steps.Execution, _ intent.Step, node intent.Node) error {
				_, err := awaitMember(ctx, exec, node, voteProblem)

				return err
			},
			actionHealth: func(ctx context.Context, exec *steps.Execution, _ intent.Step, _ intent.Node) error {
				_, err := exec.LiveGate(ctx, intent.Node{})

				return err
			},
			actionVerify: verify,
		},
	}
}

// addition is a new node and the cluster that it is to join.
type addition struct {
	*newNode
	exec   *steps.Execution
	survey *steps.Survey
}

func planAddition(ctx context.Context, exec *steps.Execution, plan *intent.Plan) error {
	var params intent.NewNode
	if err := exec.Params(&params); err != nil {
		return err
	}

	n, err := inspect(ctx, exec, exec.Intent.Machine, params)
	if err != nil {
		return err
	}

	plan.Summary = fmt.Sprintf("Add %s to %s as a %s", n.node.Label(), exec.Cluster.Name, roleName(n.Role))
	hasDisk := n.chooseDisk(plan)

	a, err := newAddition(ctx, exec, n)
	if err != nil || !hasDisk {
		return err
	}

	chosen, err := a.chooseDraft(ctx, plan)
	if chosen == nil {
		return err
	}

	return a.fillPlan(ctx, plan, chosen)
}

func roleName(role string) string {
	if role == collections.ControlPlane {
		return "control plane"
	}

	return role
}

// newAddition surveys the cluster, and fails if that cannot take the node now.
func newAddition(ctx context.Context, exec *steps.Execution, n *newNode) (*addition, error) {
	survey, err := exec.Survey(ctx)
	if err != nil {
		return nil, err
	}

	if versions.Normal(survey.KubernetesVersion) == "" {
		return nil, fmt.Errorf("the running Kubernetes version cannot be read, and a node is never given a guessed one: %s",
			cmp.Or(survey.Kubernetes.Error, "the API does not report it"))
	}

	a := &addition{newNode: n, exec: exec, survey: survey}

	return a, a.checkEtcd()
}

func (a *addition) checkHostname() error {
	if a.node.Hostname == "" {
		return nil
	}

	for _, member := range a.survey.Members {
		// The new machine's own record does not count as a clash.
		other := *member
		if other.Machine != nil && other.Machine.ID == a.node.Machine {
			other.Machine = nil
		}

		if !other.HasDeparted() && preflight.ShortName(member.Hostname) == preflight.ShortName(a.node.Hostname) {
			return fmt.Errorf("the hostname %s is taken by a member of the cluster: choose another", a.node.Hostname)
		}
	}

	return nil
}

// checkEtcd refuses a control plane while etcd is unhealthy, since one more voter raises the quorum.
func (a *addition) checkEtcd() error {
	if a.Role != collections.ControlPlane {
		return nil
	}

	var problems []string

	for _, member := range a.survey.Members {
		if member.Etcd == nil && (member.Node == nil || member.Role != collections.ControlPlane) {
			continue
		}

		if problem := voteProblem(member); problem != "" {
			problems = append(problems, member.Label()+" "+problem)
		} else if alarms := member.EtcdStatus().Alarms; len(alarms) > 0 {
			problems = append(problems, member.Label()+" reports the alarm "+alarms[0].Alarm)
		}
	}

	if !a.survey.Etcd.Read {
		problems = []string{"it cannot be read: " + cmp.Or(a.survey.Etcd.Error, "no control plane answers")}
	}

	if len(problems) > 0 {
		return fmt.Errorf("cannot add a control plane while etcd is unhealthy: %s", strings.Join(problems, "; "))
	}

	return nil
}

// fillPlan fills the plan in from the chosen draft.
func (a *addition) fillPlan(ctx context.Context, plan *intent.Plan, chosen *draft) error {
	a.node.TalosVersion = chosen.install.version

	config, gaps, err := a.patched(chosen)
	if err != nil {
		return err
	}

	template := chosen.member.Label()
	a.planGaps(plan, template, gaps)

	if err := a.validate(plan, a.exec, config); err != nil {
		return err
	}

	text, err := a.exec.Diff(a.node, chosen.live, config)
	if err != nil {
		return err
	}

	args, err := a.addToPlan(plan, chosen.install, config, intent.Diff{Against: "the config of " + template, Text: text, Digest: machineconfig.Digest(config)})
	if err != nil {
		return err
	}

	if err := a.checkHostname(); err != nil {
		return err
	}

	args[argLike] = template
	configure, find, verify := a.steps(args)

	plan.Steps = []intent.Step{configure, find, steps.NewStep(actionReady, a.node, "Wait for %s to be Ready", a.node.Label())}

	if a.Role == collections.ControlPlane {
		warnOfEvenEtcd(plan, len(a.survey.Etcd.Items)+1)
		plan.Steps = append(plan.Steps, steps.NewStep(actionVote, a.node, "Wait for %s to vote in etcd", a.node.Label()))
	}

	plan.Steps = append(plan.Steps, steps.NewStep(actionHealth, intent.Node{}, "Wait until the cluster is healthy"), verify)
	a.exec.PlanLiveGates(ctx, a.survey, plan)

	if chosen.member.Role != a.Role {
		plan.WarnAs(intent.ConfigGenerated, "No %s answers that could be copied, so the config is generated with the secrets and settings of %s.", a.Role, template)
	}

	return a.exec.Preflight(ctx, a.survey, plan, a.outcome(a.exec, config))
}

func buildAddedNodeConfig(ctx context.Context, exec *steps.Execution, step intent.Step, n *newNode) ([]byte, error) {
	if err := exec.Params(&n.NewNode); err != nil {
		return nil, err
	}

	a, err := newAddition(ctx, exec, n)
	if err != nil {
		return nil, err
	}

	template, err := a.named(step.Args[argLike])
	if err != nil {
		return nil, err
	}

	d, err := a.draftFrom(ctx, template)
	if err != nil {
		return nil, err
	}

	config, _, err := a.patched(d)
	if err != nil {
		return nil, err
	}

	return config, errors.Join(a.checkHostname(), checkDigest(exec, n.node, machineconfig.Digest(config)))
}
