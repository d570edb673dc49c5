package runbooks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/tests/internal/harness"
)

// outcome is what a crash must not change.
type outcome struct{ Mutations, Machines, Members, Endpoints []string }

func (r *rig) outcome() outcome {
	end := outcome{Mutations: r.mutations()}
	for _, m := range r.owner.Machines() {
		end.Machines = append(end.Machines, fmt.Sprint(m.Serial, " ", m.Address, " ", m.Lifecycle, " ", m.Role, " ", m.Cluster != ""))
	}
	for _, cluster := range r.Fleet.Clusters() {
		for _, node := range cluster.Nodes() {
			end.Members = append(end.Members, fmt.Sprint(cluster.Name(), " ", node.Serial(), " ", node.Role(), " ", node.Dark()))
		}
		for _, node := range cluster.Kubernetes().Nodes() {
			end.Members = append(end.Members, fmt.Sprint("Node ", node.Name, " cordoned ", node.Cordoned))
		}
	}
	for _, cluster := range harness.List[harness.Cluster](r.owner, "clusters") {
		end.Endpoints = append(end.Endpoints, cluster.Endpoints...)
	}
	for _, list := range [][]string{end.Machines, end.Members, end.Endpoints} {
		slices.Sort(list)
	}

	return end
}

// The sorts of point at which a runner is killed.
const (
	beforeSteps    = "before steps"
	afterSteps     = "after steps"
	afterNotes     = "after notes"
	afterMutations = "after mutations"
)

func sortOf(point string) string {
	switch {
	case strings.HasPrefix(point, "before "):
		return beforeSteps
	case strings.HasPrefix(point, "just after "):
		return afterMutations
	case point == "after a note":
		return afterNotes
	default:
		return afterSteps
	}
}

// killedAtEveryStep runs the intent that setup requests once undisturbed. Then for each sort of point
// it starts afresh, kills the runner at every such point in turn, and requires the same end and the same mutations.
// The sorts are kept apart so that a step meets each crash alone, and not only after another.
func killedAtEveryStep(t *testing.T, setup func(t *testing.T) (r *rig, intentID string)) {
	t.Helper()

	calm, id := setup(t)
	points := map[string][]string{}
	calm.runAndKill(id, func(point, _ string) bool {
		points[sortOf(point)] = append(points[sortOf(point)], point)

		return false
	})
	require.Equal(t, intent.Done, calm.intent(id).State)
	want := calm.outcome()
	require.NotEmpty(t, want.Mutations, "the intent changes nothing")
	calm.Stop()

	for sort, points := range points {
		t.Run(sort, func(t *testing.T) {
			t.Parallel()

			r, id := setup(t)
			killed := r.killAtEach(id, sort, len(points))

			if sort == afterNotes { // how many a step makes may depend on timing
				assert.NotEmpty(t, killed)
			} else {
				assert.Equal(t, points, killed)
			}
			assert.Equal(t, intent.Done, r.intent(id).State)
			assert.Equal(t, want, r.outcome())
			assert.Empty(t, r.Fleet.Violations())
		})
	}
}

// killAtEach reruns an intent to its end, and returns the points of one sort at which it killed the runner.
func (r *rig) killAtEach(id, sort string, expected int) (killed []string) {
	r.t.Helper()

	visited := map[string]bool{}
	for r.runAndKill(id, func(point, place string) bool {
		// A rerun comes by a step or a note again. A mutation that comes again is for the outcome to show.
		if sortOf(point) != sort || visited[point+place] && (sort != afterMutations || len(killed) >= expected) {
			return false
		}
		visited[point+place], killed = true, append(killed, point)

		return true
	}) {
		require.Equal(r.t, intent.Running, r.intent(id).State, "killed %v", killed)
	}

	return killed
}
