package steps

import (
	"context"
	"encoding/json"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
)

// baselineNote is the note that stores the baseline.
const baselineNote = "unwell_at_start"

// The subjects of a problem, other than a single member. These values are stored in notes.
const (
	wholeCluster = "cluster"
	everyNode    = "every node"
)

// The kinds of problem that are the whole cluster's.
const (
	kubernetesUnread clustersync.ProblemKind = "kubernetes_unread"
	etcdUnread       clustersync.ProblemKind = "etcd_unread"
	etcdSplit        clustersync.ProblemKind = "etcd_split"
	clusterGate      clustersync.ProblemKind = "gate"
)

// seenOnlyInKubernetes are the problems that can be detected only while the Kubernetes API is readable.
var seenOnlyInKubernetes = []clustersync.ProblemKind{clustersync.NotReady, clustersync.Unregistered, clustersync.Cordoned}

// baseline lists, by subject, the problems that the cluster had before the intent began. If the intent accepts an unwell
// cluster, the health gate ignores them. An entry is "kind:part", or "kind" for every part.
type baseline map[string][]string

func baselineKey(kind clustersync.ProblemKind, part string) string {
	if part == "" {
		return string(kind)
	}

	return string(kind) + ":" + part
}

func (b baseline) add(subject string, kind clustersync.ProblemKind, part string) {
	if key := baselineKey(kind, part); !slices.Contains(b[subject], key) {
		b[subject] = append(b[subject], key)
	}
}

func (b baseline) has(subject string, kind clustersync.ProblemKind, part string) bool {
	return slices.Contains(b[subject], string(kind)) || slices.Contains(b[subject], baselineKey(kind, part))
}

// covers reports whether p is no worse than the baseline. For a node that did not answer then, no problem is worse.
func (b baseline) covers(p problem) bool {
	return b.has(p.subject, p.Kind, p.Part) || b.has(p.subject, clustersync.Silent, "") || p.subject != wholeCluster && b.has(everyNode, p.Kind, p.Part)
}

// addCurrent adds the cluster's current problems, and those that they may hide or cause.
func (b baseline) addCurrent(s *Survey, clusterGates []problem) {
	for _, p := range slices.Concat(s.clusterProblems(""), clusterGates) {
		b.add(p.subject, p.Kind, p.Part)
	}

	if !s.Etcd.Read {
		b.add(everyNode, clustersync.Etcd, "")
	}

	if !s.Kubernetes.Read {
		b.add(wholeCluster, clusterGate, "")

		for _, kind := range seenOnlyInKubernetes {
			b.add(everyNode, kind, "")
		}
	}

	// A node that this intent adds has no baseline.
	members := slices.DeleteFunc(s.Answering(""), (*Member).isPending)
	if len(members) > 0 && !slices.ContainsFunc(members, func(m *Member) bool { return !m.has(clustersync.NotReady) }) {
		b.add(everyNode, clustersync.NotReady, "") // as without a CNI, where a new node cannot be Ready either
	}

	for _, m := range s.Members {
		if !m.isPending() {
			b.addMember(m, s.Kubernetes.Read)
		}
	}
}

func (b baseline) addMember(m *Member, kubernetesRead bool) {
	subject := m.subject()

	for _, p := range m.problems() {
		b.add(subject, p.Kind, p.Part)
	}

	if m.has(clustersync.Unregistered) {
		b.add(subject, clustersync.NotReady, "")
	}

	switch {
	case m.ControlPlane == nil:
	case !m.servesAPI():
		// A crashing API server shows now in one way and now in another.
		b.add(subject, clustersync.APIServer, "")
		b.add(subject, clustersync.StaticPod, clustersync.APIServerPod)
		b.add(subject, clustersync.Condition, clustersync.StaticPodsCondition)

		if !kubernetesRead { // the other two pods exit when they find no API server
			b.add(subject, clustersync.StaticPod, "")
		}
	case !kubernetesRead && m.ControlPlane.API == clustersync.APIUnknown:
		b.add(subject, clustersync.APIServer, "")
	}
}

func (m *Member) isPending() bool {
	return m.Machine != nil && m.Machine.Status == string(collections.Pending)
}

// acceptsUnwell reports whether the health gate ignores the baseline's problems. A new cluster has no baseline. Adding a
// node needs no explicit acceptance: it takes nothing down, and may replace a node that has died.
func (e *Execution) acceptsUnwell() bool {
	traits := e.Intent.Kind.Traits()

	return !traits.CreatesCluster && (traits.AddsMachines || slices.Contains(e.Accepted(), intent.ClusterUnwell))
}

// baseline is empty until RecordBaseline has run, and if the note is damaged.
func (e *Execution) baseline() baseline {
	noted := baseline{}
	if e.acceptsUnwell() && json.Unmarshal([]byte(e.Note(baselineNote)), &noted) == nil && noted != nil {
		return noted
	}

	return baseline{}
}

// RecordBaseline stores the baseline, once, if the intent accepts an unwell cluster.
func (e *Execution) RecordBaseline(ctx context.Context) error {
	if !e.acceptsUnwell() || e.Note(baselineNote) != "" {
		return nil
	}

	return e.AwaitSurvey(ctx, e.Timing.Gate, func(survey *Survey) (string, error) {
		present := baseline{}
		present.addCurrent(survey, e.clusterGateProblems(ctx, survey))

		return "", e.setJSONNote(ctx, baselineNote, present)
	})
}

// narrowBaseline removes the problems that were only assumed while Kubernetes was unreadable, once an API server is ready
// and a gate has passed. Otherwise a repair that restores the API could go on to break every node.
func (e *Execution) narrowBaseline(ctx context.Context, survey *Survey) error {
	noted := e.baseline()
	isReady := func(m *Member) bool { return m.ControlPlane != nil && m.ControlPlane.API == clustersync.APIReady }

	if !noted.has(wholeCluster, kubernetesUnread, "") || !survey.Kubernetes.Read || !slices.ContainsFunc(survey.Members, isReady) {
		return nil
	}

	for _, subject := range []string{wholeCluster, everyNode} {
		noted[subject] = slices.DeleteFunc(noted[subject], func(key string) bool {
			kind := clustersync.ProblemKind(key)

			return kind == kubernetesUnread || kind == clusterGate || slices.Contains(seenOnlyInKubernetes, kind)
		})
	}

	noted.addCurrent(survey, e.clusterGateProblems(ctx, survey))

	return e.setJSONNote(ctx, baselineNote, noted)
}

func (e *Execution) setJSONNote(ctx context.Context, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}

	return e.SetNote(ctx, key, string(encoded))
}
