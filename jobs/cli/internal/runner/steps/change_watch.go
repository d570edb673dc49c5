package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/talosx/machineconfig"
)

// How long a changed node is watched, in polls, of which there is one a second by default.
const (
	// steadyPolls is how long it must stay healthy. Talos refreshes the status of static pods every 15 seconds.
	steadyPolls = 20
	// restartPolls is how long to wait for a pod restart that may not happen. One was seen 22 seconds after its change.
	restartPolls = 60
)

// beforeChange is what ran on a control plane before a change. It is kept in a note.
type beforeChange struct {
	// Revisions and Instances are those of talosx.StaticPod, by name.
	Revisions map[string]string `json:"revisions"`
	Instances map[string]string `json:"instances"`
	// Served means that its API server was ready at its own address, and so must be again.
	Served bool `json:"served"`
}

func changeNote(key, machineID string) string { return "before:" + key + ":" + machineID }

// BeforeChange notes what runs on node, so that AfterChange can tell it from its replacement.
// key tells one change of a node from another within the intent. A later try keeps the first note.
func (e *Execution) BeforeChange(ctx context.Context, node intent.Node, key string) error {
	note := changeNote(key, node.Machine)
	if err := e.RecordBaseline(ctx); err != nil || node.Role != collections.ControlPlane || e.Note(note) != "" {
		return err
	}

	return e.AwaitSurvey(ctx, e.Timing.Gate, func(survey *Survey) (string, error) {
		member := survey.Of(node.Machine)
		if member == nil || member.ControlPlane == nil {
			return node.Label() + " does not answer as a control plane", nil
		}

		unread := slices.DeleteFunc(member.problems(), func(p problem) bool { return p.Kind != clustersync.Unread })
		if waiting := survey.beyondBaseline(unread); len(waiting) > 0 {
			return waiting[0], nil
		}

		before := beforeChange{Revisions: map[string]string{}, Instances: map[string]string{}, Served: member.ControlPlane.API == clustersync.APIReady}
		for _, pod := range member.ControlPlane.Pods {
			before.Revisions[pod.Name], before.Instances[pod.Name] = pod.Revision, pod.Instance
		}

		return "", e.setJSONNote(ctx, note, before)
	})
}

// AfterChange waits until everything that a change to these components restarts on node has been replaced, and the node
// has stayed healthy for a while. With no components, it only watches the node's health.
func (e *Execution) AfterChange(ctx context.Context, node intent.Node, key string, components ...machineconfig.Component) error {
	certain, possible := restartedBy(node.Role, components)
	watch := &changeWatch{node: node, expected: slices.Concat(certain, possible), began: time.Now(), poll: e.Timing.Poll}

	note := changeNote(key, node.Machine)
	if text := e.Note(note); text != "" {
		if err := json.Unmarshal([]byte(text), &watch.before); err != nil {
			return fmt.Errorf("the note of what ran on %s before its change is damaged: %w", node.Label(), err)
		}
	}

	checked := watch.began

	err := e.AwaitSurvey(ctx, e.Timing.Reboot+(restartPolls+steadyPolls)*e.Timing.Poll, func(survey *Survey) (string, error) {
		// Everything in this survey is newer than the end of the previous one.
		waiting := watch.check(survey, checked)
		checked = time.Now()

		return waiting, nil
	})
	if !errors.Is(err, ErrTimeout) {
		return err
	}

	if !watch.steadySince.IsZero() && watch.lastProblem != "" {
		err = fmt.Errorf("%w; before that, %s", err, watch.lastProblem)
	}

	if watch.apiUnreachable { // a new firewall rule may intend that, which only a person can know
		watch.before.Served = false
		if err := e.setJSONNote(ctx, note, watch.before); err != nil {
			return err
		}

		err = fmt.Errorf("%w. If that is intended, retry to continue", err)
	}

	return fmt.Errorf("%s is not healthy after its change: %w", node.Label(), err)
}

// changeWatch tracks one node across the checks of AfterChange.
type changeWatch struct {
	node     intent.Node
	before   beforeChange
	expected []string
	began    time.Time
	poll     time.Duration

	// steadySince is when the node was first seen well with these instances, and zero while it is not.
	steadySince time.Time
	instances   map[string]string
	lastProblem string
	// apiUnreachable means that the only problem is an API server that can no longer be reached directly.
	apiUnreachable bool
}

// check returns what there is still to wait for, given a survey that began no earlier than at.
func (w *changeWatch) check(survey *Survey, at time.Time) (waiting string) {
	if problem := w.problem(survey); problem != "" {
		w.steadySince, w.lastProblem = time.Time{}, problem

		return problem
	}

	member := survey.Of(w.node.Machine)
	instances, unchanged := map[string]string{}, []string{}

	for _, pod := range member.pods() {
		if !survey.baseline.has(member.subject(), clustersync.StaticPod, pod.Name) {
			instances[pod.Name] = pod.Instance
		}

		if before, noted := w.before.Instances[pod.Name]; noted && pod.Instance == before && slices.Contains(w.expected, pod.Name) {
			unchanged = append(unchanged, pod.Name)
		}
	}

	// A pod without probes is ready between two crashes, so a new container starts the count again.
	if restarted := !maps.Equal(instances, w.instances); w.steadySince.IsZero() || restarted {
		if !w.steadySince.IsZero() {
			w.lastProblem = "a static pod of " + w.node.Label() + " restarted"
		}

		w.steadySince, w.instances = time.Now(), instances
	}

	switch {
	case len(unchanged) > 0 && at.Sub(w.began) < restartPolls*w.poll:
		return "to see whether " + w.node.Label() + " restarts " + english.WordSeries(unchanged, "and")
	case at.Sub(w.steadySince) < steadyPolls*w.poll:
		return "to see that " + w.node.Label() + " stays healthy"
	default:
		return ""
	}
}

func (w *changeWatch) problem(survey *Survey) string {
	w.apiUnreachable = false

	if problems := survey.nodeProblems(w.node, func(p clustersync.Problem) bool { return p.Kind != clustersync.Cordoned }); len(problems) > 0 {
		return strings.Join(problems, "; ")
	}

	member := survey.Of(w.node.Machine)

	for _, pod := range member.pods() {
		// The old pod stays ready for a while, so readiness alone proves nothing.
		if revision := w.before.Revisions[pod.Name]; revision != "" && revision != pod.Revision && pod.Instance != "" && pod.Instance == w.before.Instances[pod.Name] {
			return w.node.Label() + " still runs the " + pod.Name + " from before the change"
		}
	}

	if plane := member.ControlPlane; w.before.Served && plane != nil && plane.API != clustersync.APIReady {
		w.apiUnreachable = plane.API == clustersync.APIUnknown

		return "the API server of " + w.node.Label() + " answered at its own address before the change, and does not now: " + plane.APIDetail
	}

	return ""
}

// restartedBy says what a change to these components restarts on a node of the role. kube-proxy follows only its manifest.
func restartedBy(role string, changed []machineconfig.Component) (certain, possible []string) {
	kubelet := slices.Contains(changed, machineconfig.Kubelet)
	if kubelet {
		certain = append(certain, string(machineconfig.Kubelet))
	}

	if role != collections.ControlPlane {
		return certain, nil
	}

	for _, pod := range []machineconfig.Component{machineconfig.APIServer, machineconfig.ControllerManager, machineconfig.Scheduler} {
		switch {
		// The API server's pod has an annotation that counts the versions of the scheduler's config too.
		case slices.Contains(changed, pod), pod == machineconfig.APIServer && slices.Contains(changed, machineconfig.Scheduler):
			certain = append(certain, string(pod))
		case kubelet: // a kubelet of a new minor version replaces them all
			possible = append(possible, string(pod))
		}
	}

	return certain, possible
}

// DescribeRestarts names what a change to these components restarts on a node of the role, or is empty if that is nothing.
func DescribeRestarts(role string, components ...machineconfig.Component) string {
	certain, possible := restartedBy(role, components)
	if len(possible) == 0 {
		return english.WordSeries(certain, "and")
	}

	return english.WordSeries(certain, "and") + ", and perhaps " + english.WordSeries(possible, "and")
}
