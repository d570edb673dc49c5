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

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/talosx/machineconfig"
)

// How long a changed node is watched, in polls, of which there is one a second by default.
const (
	// steadyPolls is for how long it must stay well. Talos refreshes its word on static pods every 15 seconds.
	steadyPolls = 20
	// restartPolls is for a restart that may never come. A pod was seen to stop 22 seconds after its change.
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
func (j *Execution) BeforeChange(ctx context.Context, node intent.Node, key string) error {
	note := changeNote(key, node.Machine)
	if err := j.NoteStart(ctx); err != nil || node.Role != collections.ControlPlane || j.Note(note) != "" {
		return err
	}

	return j.awaitSurvey(ctx, j.Timing.Gate, func(survey *Survey) (string, error) {
		member := survey.Of(node.Machine)
		if member == nil || member.ControlPlane == nil {
			return node.Label() + " does not answer as a control plane", nil
		}

		unread := slices.DeleteFunc(member.problems(), func(p problem) bool { return p.Kind != clustersync.Unread })
		if waiting := survey.unexcused(unread); len(waiting) > 0 {
			return waiting[0], nil
		}

		before := beforeChange{Revisions: map[string]string{}, Instances: map[string]string{}, Served: member.ControlPlane.API == clustersync.APIReady}
		for _, pod := range member.ControlPlane.Pods {
			before.Revisions[pod.Name], before.Instances[pod.Name] = pod.Revision, pod.Instance
		}

		return "", j.rememberJSON(ctx, note, before)
	})
}

// AfterChange waits until all that a change to these components restarts on node has been
// replaced, and the node is well. With no component, it watches that the node stays so.
func (j *Execution) AfterChange(ctx context.Context, node intent.Node, key string, components ...machineconfig.Component) error {
	surely, perhaps := restartedBy(node.Role, components)
	watch := &changeWatch{node: node, expected: slices.Concat(surely, perhaps), began: time.Now(), poll: j.Timing.Poll}

	note := changeNote(key, node.Machine)
	if text := j.Note(note); text != "" {
		if err := json.Unmarshal([]byte(text), &watch.before); err != nil {
			return fmt.Errorf("the note of what ran on %s before its change is damaged: %w", node.Label(), err)
		}
	}

	looked := watch.began

	err := j.awaitSurvey(ctx, j.Timing.Reboot+(restartPolls+steadyPolls)*j.Timing.Poll, func(survey *Survey) (string, error) {
		// All that a survey saw is later than the end of the one before.
		waiting := watch.look(survey, looked)
		looked = time.Now()

		return waiting, nil
	})
	if !errors.Is(err, ErrTimeout) {
		return err
	}

	if !watch.steadySince.IsZero() && watch.lastTrouble != "" {
		err = fmt.Errorf("%w; before that, %s", err, watch.lastTrouble)
	}

	if watch.hidden { // a firewall may be meant to do that, which only a person can know
		watch.before.Served = false
		if err := j.rememberJSON(ctx, note, watch.before); err != nil {
			return err
		}

		err = fmt.Errorf("%w. If that is meant, a retry goes on", err)
	}

	return fmt.Errorf("%s is not well after its change: %w", node.Label(), err)
}

// changeWatch follows one node from look to look.
type changeWatch struct {
	node     intent.Node
	before   beforeChange
	expected []machineconfig.Component
	began    time.Time
	poll     time.Duration

	// steadySince is when the node was first seen well with these instances, and zero while it is not.
	steadySince time.Time
	instances   map[string]string
	lastTrouble string
	// hidden means that the one trouble is an API server which can no longer be asked.
	hidden bool
}

// look says what there is still to wait for, by a survey that began no earlier than at.
func (w *changeWatch) look(survey *Survey, at time.Time) (waiting string) {
	if trouble := w.trouble(survey); trouble != "" {
		w.steadySince, w.lastTrouble = time.Time{}, trouble

		return trouble
	}

	member := survey.Of(w.node.Machine)
	instances, unchanged := map[string]string{}, []string{}

	for _, pod := range member.pods() {
		if !survey.excuses.has(member.who(), clustersync.StaticPod, pod.Name) {
			instances[pod.Name] = pod.Instance
		}

		if before, noted := w.before.Instances[pod.Name]; noted && pod.Instance == before && slices.Contains(w.expected, machineconfig.Component(pod.Name)) {
			unchanged = append(unchanged, pod.Name)
		}
	}

	// A pod without probes is ready between two crashes, so a new container starts the count again.
	if restarted := !maps.Equal(instances, w.instances); w.steadySince.IsZero() || restarted {
		if !w.steadySince.IsZero() {
			w.lastTrouble = "a static pod of " + w.node.Label() + " restarted"
		}

		w.steadySince, w.instances = time.Now(), instances
	}

	switch {
	case len(unchanged) > 0 && at.Sub(w.began) < restartPolls*w.poll:
		return "to see whether " + w.node.Label() + " restarts " + listed(unchanged)
	case at.Sub(w.steadySince) < steadyPolls*w.poll:
		return "to see that " + w.node.Label() + " stays well"
	default:
		return ""
	}
}

func (w *changeWatch) trouble(survey *Survey) string {
	w.hidden = false

	if troubles := survey.troublesOf(w.node, func(a clustersync.Ailment) bool { return a.Kind != clustersync.Cordoned }); len(troubles) > 0 {
		return strings.Join(troubles, "; ")
	}

	member := survey.Of(w.node.Machine)

	for _, pod := range member.pods() {
		// The old pod stays ready for a while, so readiness alone proves nothing.
		if revision := w.before.Revisions[pod.Name]; revision != "" && revision != pod.Revision && pod.Instance != "" && pod.Instance == w.before.Instances[pod.Name] {
			return w.node.Label() + " still runs the " + pod.Name + " from before the change"
		}
	}

	if plane := member.ControlPlane; w.before.Served && plane != nil && plane.API != clustersync.APIReady {
		w.hidden = plane.API == clustersync.APIUnknown

		return "the API server of " + w.node.Label() + " answered at its own address before the change, and does not now: " + plane.APIDetail
	}

	return ""
}
