package runbooks_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talossim"
)

func (r *rig) installByHand(node *talossim.Node, image string) {
	r.t.Helper()

	client := r.talosctl(node)
	pinned, err := client.PullInstaller(r.t.Context(), image)
	require.NoError(r.t, err)
	require.NoError(r.t, client.Install(r.t.Context(), pinned, func(string) {}))
}

// beginTrial has node try out a label for longer than any test takes.
func (r *rig) beginTrial(node *talossim.Node) {
	r.t.Helper()

	config, err := machineconfig.Patch(node.MachineConfig(), "machine:\n  nodeLabels: {on: trial}\n")
	require.NoError(r.t, err)
	require.NoError(r.t, r.talosctl(node).Try(r.t.Context(), config, time.Hour))
}

// reconfigure gives node a patch as if it had been installed with it.
func reconfigure(t *testing.T, node *talossim.Node, patch string) {
	t.Helper()

	config, err := machineconfig.Patch(node.MachineConfig(), patch)
	require.NoError(t, err)
	require.NoError(t, node.SetMachineConfig(config))
	node.Reboot()
}

// refusalOf drafts an intent, cancels it, and returns the codes of its blockers.
func (r *rig) refusalOf(id string) (codes []intent.Code) {
	r.t.Helper()

	for _, blocker := range r.draft(id).Blockers {
		r.t.Log(blocker.Message)
		codes = append(codes, blocker.Code)
	}
	r.act(id, "cancel")

	return slices.Compact(codes)
}

// runWithOneAPIServerDown is run, and requires that an API server went down, and never two together.
// Each is slow to be ready again, or a busy machine's runner would be too slow to overtake it.
func (r *rig) runWithOneAPIServerDown(id string) intent.Record {
	r.t.Helper()

	isDown := func(node *talossim.Node) bool { return !node.APIServerReady() }
	planes, stop, most := r.sim.ControlPlanes(), make(chan struct{}), make(chan int, 1)

	go func() {
		worst, downSince := 0, map[*talossim.Node]time.Time{}
		defer func() { most <- worst }()

		for tick := time.Tick(5 * time.Millisecond); ; {
			for _, node := range planes {
				switch since, known := downSince[node]; {
				case !isDown(node):
					delete(downSince, node)
				case !known:
					downSince[node] = time.Now()
					node.SetFault(talossim.Fault{APIServerNotReady: true})
				case !since.IsZero() && time.Since(since) > 1500*time.Millisecond:
					downSince[node] = time.Time{}
					node.SetFault(talossim.Fault{})
				}
			}
			if first := slices.IndexFunc(planes, isDown); first >= 0 {
				worst = max(worst, 1)
				// The first is asked again, since it may have come back before the second went.
				if slices.ContainsFunc(planes[first+1:], isDown) && isDown(planes[first]) {
					worst = 2
				}
			}
			select {
			case <-stop:
				return
			case <-tick:
			}
		}
	}()

	record := func() intent.Record {
		defer close(stop)

		return r.run(id)
	}()
	assert.Equal(r.t, 1, <-most, "API servers down together")
	assert.False(r.t, slices.ContainsFunc(planes, isDown), "an API server is down at the end")

	return record
}
