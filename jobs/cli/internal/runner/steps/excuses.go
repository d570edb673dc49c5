package steps

import (
	"context"
	"encoding/json"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
)

// excusesNote holds what was wrong when an intent that accepts an unwell cluster began.
const excusesNote = "unwell_at_start"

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
	ownGate          clustersync.AilmentKind = "gate"
)

// seenOnlyInKubernetes are the ailments that nobody can tell of while its API cannot be read.
var seenOnlyInKubernetes = []clustersync.AilmentKind{clustersync.NotReady, clustersync.Unregistered, clustersync.Cordoned}

// excuses lists the problems that a gate passes, by whom they are of. An entry is "kind:part", or "kind" for every part.
type excuses map[string][]string

func excuseKey(kind clustersync.AilmentKind, part string) string {
	if part == "" {
		return string(kind)
	}

	return string(kind) + ":" + part
}

func (e excuses) add(who string, kind clustersync.AilmentKind, part string) {
	if key := excuseKey(kind, part); !slices.Contains(e[who], key) {
		e[who] = append(e[who], key)
	}
}

func (e excuses) has(who string, kind clustersync.AilmentKind, part string) bool {
	return slices.Contains(e[who], string(kind)) || slices.Contains(e[who], excuseKey(kind, part))
}

// cover reports whether the problem is no worse than what was there. Anything is better than silence.
func (e excuses) cover(p problem) bool {
	return e.has(p.who, p.Kind, p.Part) || e.has(p.who, clustersync.Silent, "") || p.who != wholeCluster && e.has(everyNode, p.Kind, p.Part)
}

// addPresent excuses what is wrong now, and what that hides or brings with it.
func (e excuses) addPresent(s *Survey, ownGates []problem) {
	for _, p := range slices.Concat(s.clusterProblems(""), ownGates) {
		e.add(p.who, p.Kind, p.Part)
	}

	if !s.Etcd.Read {
		e.add(everyNode, clustersync.Etcd, "")
	}

	if !s.Kubernetes.Read {
		e.add(wholeCluster, ownGate, "")

		for _, kind := range seenOnlyInKubernetes {
			e.add(everyNode, kind, "")
		}
	}

	// A node that this intent adds has no past.
	members := slices.DeleteFunc(s.Answering(""), (*Member).isPending)
	if len(members) > 0 && !slices.ContainsFunc(members, func(m *Member) bool { return !m.has(clustersync.NotReady) }) {
		e.add(everyNode, clustersync.NotReady, "") // as without a CNI, where a new node cannot be Ready either
	}

	for _, m := range s.Members {
		if !m.isPending() {
			e.addMember(m, s.Kubernetes.Read)
		}
	}
}

func (e excuses) addMember(m *Member, kubernetesRead bool) {
	who := m.who()

	for _, p := range m.problems() {
		e.add(who, p.Kind, p.Part)
	}

	if m.has(clustersync.Unregistered) {
		e.add(who, clustersync.NotReady, "")
	}

	switch {
	case m.ControlPlane == nil:
	case !m.servesAPI():
		// A crashing API server shows now in one way and now in another.
		e.add(who, clustersync.APIServer, "")
		e.add(who, clustersync.StaticPod, clustersync.APIServerPod)
		e.add(who, clustersync.Condition, clustersync.StaticPodsCondition)

		if !kubernetesRead { // the other two pods exit when they find no API server
			e.add(who, clustersync.StaticPod, "")
		}
	case !kubernetesRead && m.ControlPlane.API == clustersync.APIUnknown:
		e.add(who, clustersync.APIServer, "")
	}
}

func (m *Member) isPending() bool {
	return m.Machine != nil && m.Machine.Status == string(collections.Pending)
}

// acceptsUnwell is false for a new cluster, in which nothing was wrong before. A new node needs
// no acceptance: it takes nothing down, and may be there to replace one that has died.
func (j *Execution) acceptsUnwell() bool {
	return j.Intent.Kind == intent.AddNode || j.Intent.Kind != intent.CreateCluster && slices.Contains(j.Accepted(), intent.ClusterUnwell)
}

// excuses is empty until the start has been noted, and if the note is damaged.
func (j *Execution) excuses() excuses {
	noted := excuses{}
	if j.acceptsUnwell() && json.Unmarshal([]byte(j.Note(excusesNote)), &noted) == nil && noted != nil {
		return noted
	}

	return excuses{}
}

// NoteStart notes, once, what is wrong with a cluster whose intent accepts that.
func (j *Execution) NoteStart(ctx context.Context) error {
	if !j.acceptsUnwell() || j.Note(excusesNote) != "" {
		return nil
	}

	return j.awaitSurvey(ctx, j.Timing.Gate, func(survey *Survey) (string, error) {
		present := excuses{}
		present.addPresent(survey, j.ownGateProblems(ctx, survey))

		return "", j.rememberJSON(ctx, excusesNote, present)
	})
}

// narrowExcuses takes back what was excused unseen, once an API server is ready and a gate has passed.
// Otherwise a repair that brings the API back could go on to break every node.
func (j *Execution) narrowExcuses(ctx context.Context, survey *Survey) error {
	noted := j.excuses()
	isReady := func(m *Member) bool { return m.ControlPlane != nil && m.ControlPlane.API == clustersync.APIReady }

	if !noted.has(wholeCluster, kubernetesUnread, "") || !survey.Kubernetes.Read || !slices.ContainsFunc(survey.Members, isReady) {
		return nil
	}

	for _, who := range []string{wholeCluster, everyNode} {
		noted[who] = slices.DeleteFunc(noted[who], func(key string) bool {
			kind := clustersync.AilmentKind(key)

			return kind == kubernetesUnread || kind == ownGate || slices.Contains(seenOnlyInKubernetes, kind)
		})
	}

	noted.addPresent(survey, j.ownGateProblems(ctx, survey))

	return j.rememberJSON(ctx, excusesNote, noted)
}

func (j *Execution) rememberJSON(ctx context.Context, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}

	return j.Remember(ctx, key, string(encoded))
}
