package steps

import (
	"context"
	"encoding/json"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
)

// baselineNote holds what was wrong when an intent that accepts an unwell cluster began.
const baselineNote = "unwell_at_start"

// Whom a problem is of, other than one member.
const (
	wholeCluster = "cluster"
	everyNode    = "every node"
)

// The kinds of problem that are the whole cluster's.
const (
	kubernetesUnread clustersync.AilmentKind = "kubernetes_unread"
	etcdUnread       clustersync.AilmentKind = "etcd_unread"
	etcdSplit        clustersync.AilmentKind = "etcd_split"
	clusterGate      clustersync.AilmentKind = "gate"
)

// seenOnlyInKubernetes are the ailments that nobody can tell of while its API cannot be read.
var seenOnlyInKubernetes = []clustersync.AilmentKind{clustersync.NotReady, clustersync.Unregistered, clustersync.Cordoned}

// baseline lists the problems that a gate passes, by whom they are of. An entry is "kind:part", or "kind" for every part.
type baseline map[string][]string

func baselineKey(kind clustersync.AilmentKind, part string) string {
	if part == "" {
		return string(kind)
	}

	return string(kind) + ":" + part
}

func (b baseline) add(subject string, kind clustersync.AilmentKind, part string) {
	if key := baselineKey(kind, part); !slices.Contains(b[subject], key) {
		b[subject] = append(b[subject], key)
	}
}

func (b baseline) has(subject string, kind clustersync.AilmentKind, part string) bool {
	return slices.Contains(b[subject], string(kind)) || slices.Contains(b[subject], baselineKey(kind, part))
}

// covers reports whether the problem is no worse than what was there. Anything is better than silence.
func (b baseline) covers(p problem) bool {
	return b.has(p.subject, p.Kind, p.Part) || b.has(p.subject, clustersync.Silent, "") || p.subject != wholeCluster && b.has(everyNode, p.Kind, p.Part)
}

// addCurrent excuses what is wrong now, and what that hides or brings with it.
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

	// A node that this intent adds has no past.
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

// acceptsUnwell is false for a new cluster, in which nothing was wrong before. A new node needs
// no acceptance: it takes nothing down, and may be there to replace one that has died.
func (e *Execution) acceptsUnwell() bool {
	return e.Intent.Kind == intent.AddNode || e.Intent.Kind != intent.CreateCluster && slices.Contains(e.Accepted(), intent.ClusterUnwell)
}

// baseline is empty until the start has been noted, and if the note is damaged.
func (e *Execution) baseline() baseline {
	noted := baseline{}
	if e.acceptsUnwell() && json.Unmarshal([]byte(e.Note(baselineNote)), &noted) == nil && noted != nil {
		return noted
	}

	return baseline{}
}

// RecordBaseline notes, once, what is wrong with a cluster whose intent accepts that.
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

// narrowBaseline takes back what was excused unseen, once an API server is ready and a gate has passed.
// Otherwise a repair that brings the API back could go on to break every node.
func (e *Execution) narrowBaseline(ctx context.Context, survey *Survey) error {
	noted := e.baseline()
	isReady := func(m *Member) bool { return m.ControlPlane != nil && m.ControlPlane.API == clustersync.APIReady }

	if !noted.has(wholeCluster, kubernetesUnread, "") || !survey.Kubernetes.Read || !slices.ContainsFunc(survey.Members, isReady) {
		return nil
	}

	for _, subject := range []string{wholeCluster, everyNode} {
		noted[subject] = slices.DeleteFunc(noted[subject], func(key string) bool {
			kind := clustersync.AilmentKind(key)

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
