package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections/gate"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/kubex/kubeops"
)

const (
	argTalosVersion = "talos_version"
	argLive         = "live"
)

// gateSpec holds the options of one pass through the health gate.
type gateSpec struct {
	// exempt is the id of a machine whose problems do not count, and next of the one that is about to be changed.
	exempt, next string
	// ignored is a kind of problem that does not count.
	ignored clustersync.ProblemKind
	// talosVersion, if set, is required of the nodes that have restarted.
	talosVersion string
}

// RepairTarget is the id of the machine that this intent repairs, and is empty if it is no repair.
// That machine is exempt from the health gate, though never from the quorum check.
func (e *Execution) RepairTarget() string {
	if e.Intent.Kind.Traits().RepairsMachine {
		return e.Intent.Machine
	}

	return ""
}

// GateStep waits for a healthy cluster before node is touched, or with a zero node, at the end.
func GateStep(node intent.Node) intent.Step {
	if node.Machine == "" {
		return AtBoundary(NewStep(intent.ActionGate, node, "Wait until the cluster is healthy"))
	}

	return AtBoundary(NewStep(intent.ActionGate, node, "Check the cluster's health before %s", node.Label()))
}

// LiveGateStep is GateStep for a change that restarts no node. It does not check etcd's quorum, and ignores cordons.
func LiveGateStep(node intent.Node) intent.Step {
	step := GateStep(node)
	step.Args = map[string]string{argLive: "yes"}

	return step
}

// Gate waits until the cluster is healthy and its owner's gates hold, ignoring the machine whose id is exempt. It returns
// the survey that passed. On timeout it pauses the intent.
func (e *Execution) Gate(ctx context.Context, exempt string) (*Survey, error) {
	return e.gate(ctx, gateSpec{exempt: exempt, next: exempt})
}

// LiveGate is what a LiveGateStep does.
func (e *Execution) LiveGate(ctx context.Context, node intent.Node) (*Survey, error) {
	return e.gate(ctx, gateSpec{next: node.Machine, ignored: clustersync.Cordoned})
}

// GateWithoutCNI is the gate for a new cluster whose nodes can register, but not get Ready.
func (e *Execution) GateWithoutCNI(ctx context.Context) error {
	_, err := e.gate(ctx, gateSpec{ignored: clustersync.NotReady})

	return err
}

// RemovalGate is the gate before node leaves the cluster. It ignores cordons, since people often cordon all nodes to be removed.
func (e *Execution) RemovalGate(ctx context.Context, node intent.Node) (*Survey, error) {
	return e.gate(ctx, removalGate(node))
}

func removalGate(node intent.Node) gateSpec {
	return gateSpec{exempt: node.Machine, next: node.Machine, ignored: clustersync.Cordoned}
}

func (e *Execution) gate(ctx context.Context, spec gateSpec) (passed *Survey, err error) {
	if err = e.RecordBaseline(ctx); err == nil {
		err = e.AwaitSurvey(ctx, e.Timing.Gate, func(survey *Survey) (string, error) {
			passed = survey

			// Waiting cannot fix this.
			if behind := e.rolledBack(survey, spec); len(behind) > 0 {
				return "", Pause(strings.Join(behind, "; ") + ", so it has been rolled back.")
			}

			return strings.Join(slices.Concat(
				survey.beyondBaseline(e.gateProblems(ctx, survey, spec)), survey.lastAPIServer(spec.next), e.plannedProblems(survey, spec),
			), "; "), nil
		})
	}

	if errors.Is(err, ErrTimeout) {
		return nil, Pause("The health gate " + err.Error())
	} else if err != nil {
		return nil, err
	}

	return passed, e.narrowBaseline(ctx, passed)
}

func (e *Execution) gateProblems(ctx context.Context, survey *Survey, spec gateSpec) []problem {
	problems := slices.DeleteFunc(survey.problems(spec.exempt), func(p problem) bool { return p.Kind == spec.ignored })
	if e.skipsClusterGates(survey, spec.exempt) {
		return problems
	}

	return append(problems, e.clusterGateProblems(ctx, survey)...)
}

// PlanGates warns of what would hold up the first gate now.
func (e *Execution) PlanGates(ctx context.Context, survey *Survey, plan *intent.Plan) {
	e.planGates(ctx, survey, plan, gateSpec{exempt: e.RepairTarget()})
}

// PlanLiveGates is PlanGates for a plan whose gates are LiveGateSteps.
func (e *Execution) PlanLiveGates(ctx context.Context, survey *Survey, plan *intent.Plan) {
	e.planGates(ctx, survey, plan, gateSpec{ignored: clustersync.Cordoned})
}

// PlanRemovalGate is PlanGates for RemovalGate.
func (e *Execution) PlanRemovalGate(ctx context.Context, survey *Survey, plan *intent.Plan, node intent.Node) {
	e.planGates(ctx, survey, plan, removalGate(node))
}

func (e *Execution) planGates(ctx context.Context, survey *Survey, plan *intent.Plan, spec gateSpec) {
	problems := e.gateProblems(ctx, survey, spec)

	for _, p := range problems {
		if e.acceptsUnwell() {
			plan.WarnAs(intent.ClusterUnwell, "The health gate will ignore that %s.", p.Text)
		} else {
			plan.WarnAs(intent.ClusterUnwell, "The health gate would wait, since %s.", p.Text)
		}
	}

	if len(problems) > 0 && !e.acceptsUnwell() {
		plan.WarnAs(intent.ClusterUnwell, `To continue anyway, as for a repair, request this with "accept": [%q]. `+
			"The gate then ignores existing problems, and stops at anything that gets worse.", intent.ClusterUnwell)
	}

	for _, node := range plan.Nodes {
		for _, reason := range survey.lastAPIServer(node.Machine) {
			plan.WarnAs(intent.GateWaits, "%s, so it will wait until another one does.", reason)
		}
	}

	if len(e.Cluster.Gates) > 0 && e.skipsClusterGates(survey, spec.exempt) {
		plan.WarnAs(intent.GatesSkipped, "The cluster's own gates are skipped, since they may be failing because of the node that this repairs.")
	}
}

// plannedProblems names the planned nodes that are missing from the survey.
func (e *Execution) plannedProblems(survey *Survey, spec gateSpec) []string {
	var problems []string

	for _, node := range e.Plan.Nodes {
		if node.Machine != spec.exempt && survey.Of(node.Machine) == nil {
			problems = append(problems, node.Label()+" is not among the members")
		}
	}

	return problems
}

// rolledBack names the nodes that were upgraded, and now run another version than wanted.
func (e *Execution) rolledBack(survey *Survey, spec gateSpec) []string {
	var behind []string

	for _, node := range e.Plan.Nodes {
		switch member := survey.Of(node.Machine); {
		case spec.talosVersion == "", node.Machine == spec.exempt, member == nil, member.Node == nil:
		case member.Node.Version != spec.talosVersion && e.hasRestarted(node.Machine):
			behind = append(behind, fmt.Sprintf("%s runs Talos %s, not %s", node.Label(), member.Node.Version, spec.talosVersion))
		}
	}

	return behind
}

// skipsClusterGates reports whether to skip the gates that the cluster's owner wrote, so that a broken node cannot block
// its own repair.
func (e *Execution) skipsClusterGates(survey *Survey, exempt string) bool {
	member := survey.Of(exempt)

	return e.Intent.Kind.Traits().SkipsClusterGates || member != nil && (member.isUnwell() || !survey.Kubernetes.Read)
}

// clusterGateProblems lists the owner's gates that do not hold or cannot be checked.
func (e *Execution) clusterGateProblems(ctx context.Context, survey *Survey) []problem {
	// A new cluster has nothing yet for them to read, and an API that cannot be read is a problem already.
	if len(e.Cluster.Gates) == 0 || e.Intent.Kind.Traits().CreatesCluster || !survey.Kubernetes.Read {
		return nil
	}

	client, err := e.Kubernetes(ctx)
	if err != nil {
		return []problem{clusterProblem(kubernetesUnread, "", "the cluster's own gates cannot be checked: "+err.Error())}
	}
	defer client.Close()

	var problems []problem

	for _, spec := range e.Cluster.Gates {
		if err := checkGate(ctx, client, spec); err != nil {
			problems = append(problems, clusterProblem(clusterGate, spec.Name, err.Error()))
		}
	}

	return problems
}

func checkGate(ctx context.Context, client *kubeops.Client, spec intent.Gate) error {
	compiled, err := gate.Compile(spec)
	if err != nil {
		return err
	}

	items, err := client.List(ctx, kubeops.Resource{
		APIVersion: spec.APIVersion, Resource: spec.Resource, Namespace: spec.Namespace, LabelSelector: spec.LabelSelector,
	})
	if err != nil {
		return fmt.Errorf("gate %q cannot be checked: %w", spec.Name, err)
	}

	return compiled.Check(items)
}

// specOf is what a gate step asks for.
func (e *Execution) specOf(step intent.Step) gateSpec {
	spec := gateSpec{exempt: e.RepairTarget(), next: step.Machine, talosVersion: step.Args[argTalosVersion]}
	if step.Args[argLive] != "" {
		spec.ignored = clustersync.Cordoned
	}

	return spec
}

func awaitGate(ctx context.Context, exec *Execution, step intent.Step, node intent.Node) error {
	survey, err := exec.gate(ctx, exec.specOf(step))
	if err != nil || node.Machine == "" || step.Args[argLive] != "" {
		return err
	}

	return survey.CheckQuorumWithout(node.Machine)
}
