package kit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections/gate"
	"talos-manager/collections/intent"
	"talos-manager/kubex/kubeops"
)

const argTalosVersion = "talos_version"

// Repaired is the id of the machine that this intent repairs, and is empty if it is no repair.
// That machine is exempt from the health gate, though never from the quorum check.
func (j *Job) Repaired() string {
	if j.Intent.Kind == intent.Rollback || j.Intent.Kind == intent.Reboot {
		return j.Intent.Machine
	}

	return ""
}

// Gate waits until the cluster is healthy, but for the machine whose id is exempt, and its own
// gates hold. It returns the survey that showed it. At its timeout it pauses the intent.
func (j *Job) Gate(ctx context.Context, exempt string) (*Survey, error) {
	return j.gate(ctx, exempt, "")
}

func (j *Job) gate(ctx context.Context, exempt, talosVersion string) (*Survey, error) {
	var survey *Survey

	err := j.Until(ctx, j.Timing.Gate, func() (waiting string, err error) {
		if survey, err = j.Survey(ctx); err != nil {
			return err.Error(), nil
		}

		return strings.Join(slices.Concat(
			survey.Problems(exempt), j.plannedProblems(survey, exempt, talosVersion), j.customProblems(ctx, survey, exempt),
		), "; "), nil
	})
	if errors.Is(err, ErrTimeout) {
		return nil, Pause("The health gate " + err.Error())
	}

	return survey, err
}

// PlanGates warns of what would hold up the first gate now.
func (j *Job) PlanGates(ctx context.Context, survey *Survey, plan *intent.Plan) {
	exempt := j.Repaired()

	for _, problem := range append(survey.Problems(exempt), j.customProblems(ctx, survey, exempt)...) {
		plan.WarnAs(intent.GateWaits, "The health gate would wait, since %s.", problem)
	}

	if len(j.Cluster.Gates) > 0 && j.skipsOwnGates(survey, exempt) {
		plan.WarnAs(intent.GatesSkipped, "The cluster's own gates are skipped, since they may be failing because of the node that this repairs.")
	}
}

// plannedProblems names the planned nodes that no source lists, and those that have restarted into another version than wanted.
func (j *Job) plannedProblems(survey *Survey, exempt, talosVersion string) []string {
	var problems []string

	for _, node := range j.Plan.Nodes {
		switch member := survey.Of(node.Machine); {
		case node.Machine == exempt:
		case member == nil:
			problems = append(problems, node.Label()+" is not among the members")
		case talosVersion != "" && member.Node != nil && member.Node.Version != talosVersion && j.hasRestarted(node.Machine):
			problems = append(problems, fmt.Sprintf("%s runs Talos %s, not %s", node.Label(), member.Node.Version, talosVersion))
		}
	}

	return problems
}

// skipsOwnGates keeps a broken node from barring its own repair. One that is rolled back may be broken and yet Ready.
func (j *Job) skipsOwnGates(survey *Survey, exempt string) bool {
	return j.Intent.Kind == intent.Rollback || survey.isUnwell(exempt)
}

// isUnwell reports whether the machine is a member with a problem other than a cordon.
func (s *Survey) isUnwell(machineID string) bool {
	member := s.Of(machineID)
	if member == nil {
		return false
	}

	problem := s.problemOf(member)

	return problem != "" && problem != isCordoned || !s.Kubernetes.Read
}

// customProblems says which of the cluster's own gates do not hold. One that cannot be checked does not.
func (j *Job) customProblems(ctx context.Context, survey *Survey, exempt string) []string {
	// A new cluster has nothing yet for them to read.
	if len(j.Cluster.Gates) == 0 || j.Intent.Kind == intent.CreateCluster || j.skipsOwnGates(survey, exempt) {
		return nil
	}

	if !survey.Kubernetes.Read {
		return nil // the gate waits for that already
	}

	client, err := j.Kubernetes(ctx)
	if err != nil {
		return []string{"the cluster's own gates cannot be checked: " + err.Error()}
	}
	defer client.Close()

	var problems []string

	for _, spec := range j.Cluster.Gates {
		if err := checkGate(ctx, client, spec); err != nil {
			problems = append(problems, err.Error())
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

func awaitGate(ctx context.Context, job *Job, step intent.Step, node intent.Node) error {
	survey, err := job.gate(ctx, job.Repaired(), step.Args[argTalosVersion])
	if err != nil || node.Machine == "" {
		return err
	}

	return survey.CheckQuorumWithout(node.Machine)
}
