package steps

import (
	"cmp"
	"context"
	"slices"
	"time"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/talosx"
)

// problem is something wrong with a member or with the whole cluster. Its Text is a whole clause.
type problem struct {
	clustersync.Problem
	subject string
}

func clusterProblem(kind clustersync.ProblemKind, part, text string) problem {
	return problem{Problem: clustersync.Problem{Kind: kind, Part: part, Text: text}, subject: wholeCluster}
}

func (m *Member) is(machineID string) bool { return m.Machine != nil && m.Machine.ID == machineID }

// subject identifies the member in a baseline.
func (m *Member) subject() string {
	if m.Machine != nil {
		return m.Machine.ID
	}

	return "member " + m.Label()
}

// HasDeparted reports whether only discovery lists the member, as it does for half an hour after a node has left.
func (m *Member) HasDeparted() bool {
	return m.Node == nil && m.Machine == nil && m.Kubernetes == nil && m.Etcd == nil
}

func (m *Member) has(kind clustersync.ProblemKind) bool {
	return slices.ContainsFunc(m.Problems, func(p clustersync.Problem) bool { return p.Kind == kind })
}

// isUnwell reports whether the member has a problem other than a cordon.
func (m *Member) isUnwell() bool {
	return slices.ContainsFunc(m.Problems, func(p clustersync.Problem) bool { return p.Kind != clustersync.Cordoned })
}

func (m *Member) pods() []talosx.StaticPod {
	if m.ControlPlane == nil {
		return nil
	}

	return m.ControlPlane.Pods
}

// servesAPI checks /readyz, or the static pod's status if /readyz cannot be reached.
func (m *Member) servesAPI() bool {
	plane := m.ControlPlane

	return plane != nil && (plane.API == clustersync.APIReady || plane.API == clustersync.APIUnknown && plane.Pod(clustersync.APIServerPod).Ready)
}

func (m *Member) problems() []problem {
	if m.HasDeparted() {
		return nil
	}

	problems := make([]problem, len(m.Problems))
	for i, own := range m.Problems {
		own.Text = m.Label() + " " + own.Text
		problems[i] = problem{Problem: own, subject: m.subject()}
	}

	return problems
}

// Problems lists why the cluster cannot do without the machine whose id is exempt, or if that is empty, why it is not
// healthy. That machine's own problems do not count, nor do those in the baseline.
func (s *Survey) Problems(exempt string) []string {
	return append(s.beyondBaseline(s.problems(exempt)), s.lastAPIServer(exempt)...)
}

func (s *Survey) problems(exempt string) []problem {
	if s.isOnlyControlPlane(exempt) && (!s.Kubernetes.Read || !s.Etcd.Read) {
		// Kubernetes and etcd both run on that node, and without them little is known of the others.
		return nil
	}

	problems := s.clusterProblems(exempt)

	for _, member := range s.Members {
		if !member.is(exempt) {
			problems = append(problems, member.problems()...)
		}
	}

	return problems
}

func (s *Survey) clusterProblems(exempt string) []problem {
	problems := s.kubernetesProblems()

	if !s.Etcd.Read {
		problems = append(problems, clusterProblem(etcdUnread, "", "etcd cannot be read: "+cmp.Or(s.Etcd.Error, "no control plane answers")))
	}

	leaders := map[string]bool{}

	for _, member := range s.Members {
		if status := member.EtcdStatus(); status != nil && status.LeaderID != "" && !member.is(exempt) {
			leaders[status.LeaderID] = true
		}
	}

	if len(leaders) > 1 {
		problems = append(problems, clusterProblem(etcdSplit, "", "etcd's members follow different leaders"))
	}

	return problems
}

func (s *Survey) kubernetesProblems() []problem {
	if s.Kubernetes.Read {
		return nil
	}

	return []problem{clusterProblem(kubernetesUnread, "", "the Kubernetes API cannot be read: "+s.Kubernetes.Error)}
}

func (s *Survey) beyondBaseline(problems []problem) (texts []string) {
	for _, p := range problems {
		if !s.baseline.covers(p) {
			texts = append(texts, p.Text)
		}
	}

	return texts
}

// nodeProblems lists a node's problems for which counts is true, and that are not in the baseline.
func (s *Survey) nodeProblems(node intent.Node, counts func(clustersync.Problem) bool) []string {
	member := s.Of(node.Machine)
	if member == nil || member.Node == nil {
		return []string{node.Label() + " does not answer as a member"}
	}

	own := slices.DeleteFunc(member.problems(), func(p problem) bool { return !counts(p.Problem) })

	return s.beyondBaseline(append(own, s.kubernetesProblems()...))
}

// lastAPIServer returns a problem if the machine has the only working API server of several. No request can accept that.
func (s *Survey) lastAPIServer(machineID string) []string {
	member := s.Of(machineID)
	if member == nil || !member.servesAPI() {
		return nil
	}

	others := slices.DeleteFunc(slices.Clone(s.Members), func(m *Member) bool {
		return m == member || m.Role != collections.ControlPlane || m.HasDeparted()
	})
	if len(others) == 0 || slices.ContainsFunc(others, (*Member).servesAPI) {
		return nil
	}

	return []string{member.Label() + " has the last API server that serves"}
}

// isOnlyControlPlane checks the server's records too: while etcd is down, a survey misses control planes that do not answer.
func (s *Survey) isOnlyControlPlane(machineID string) bool {
	return slices.Equal(s.recordedControlPlanes, []string{machineID}) &&
		!slices.ContainsFunc(s.Members, func(m *Member) bool { return m.Role == collections.ControlPlane && !m.is(machineID) })
}

// AwaitSurvey is WaitUntil with a fresh survey for each check. If a survey fails, it keeps waiting.
func (e *Execution) AwaitSurvey(ctx context.Context, timeout time.Duration, check func(*Survey) (waiting string, err error)) error {
	return e.WaitUntil(ctx, timeout, func() (string, error) {
		survey, err := e.Survey(ctx)
		if err != nil {
			return err.Error(), nil
		}

		return check(survey)
	})
}
