package runbooks_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/tests/internal/harness"
)

// addWorker requests the simplest intent that changes a node: one mutation, on that blank machine.
func (r *rig) addWorker(blank int) string {
	return r.request(intent.AddNode, r.blank[blank], intent.NewNode{Role: "worker"})
}

// awaitOutput waits until a command has printed something, on either stream.
func (r *rig) awaitOutput(command *harness.Command, text string) {
	r.t.Helper()
	r.Eventually("the command says "+text, func() bool {
		select {
		case <-command.Ended():
			require.Contains(r.t, command.Stdout()+command.Stderr(), text, "it ended: %v", command.Err())
		default:
		}

		return strings.Contains(command.Stdout()+command.Stderr(), text)
	})
}

func (r *rig) awaitState(id string, state intent.State) {
	r.t.Helper()
	r.Eventually("the intent is "+string(state), func() bool { return r.intent(id).State == state })
}

// startHeld runs an intent until the server has recorded that its first step begins, and holds it there.
func (r *rig) startHeld(id string, flags ...string) (command *harness.Command, line *tether, resume func()) {
	held, resumed := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(held)
		<-resumed
	})
	line = r.newTether(func(*tether, string) { hold() })
	command = line.start("run", append([]string{id, "--yes", "--name", "first"}, flags...)...)
	resume = sync.OnceFunc(func() { close(resumed) })
	r.t.Cleanup(resume)

	select {
	case <-held:
	case <-command.Ended():
		require.FailNow(r.t, "the runner never began", "%v", command.Err())
	}

	return command, line, resume
}

func TestASecondRunnerWaitsWhileAnotherHoldsTheCluster(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 2})
	mine, other := r.addWorker(0), r.addWorker(1)
	first, _, resume := r.startHeld(mine)

	rivals := []*harness.Command{r.start(r.owner, "run", mine, "--yes"), r.start(r.owner, "run", other, "--yes")}
	for _, rival := range rivals {
		r.awaitOutput(rival, "Waiting, since the cluster is busy")
	}
	assert.Empty(t, r.mutations())
	assert.Equal(t, intent.Approved, r.intent(other).State)
	assert.Equal(t, "first", r.intent(mine).Runner)

	resume()
	for _, command := range append(rivals, first) {
		require.NoError(t, command.Err(), command.Stdout())
	}
	assert.Equal(t, []string{"ApplyConfiguration " + r.blank[0].Serial(), "ApplyConfiguration " + r.blank[1].Serial()}, r.mutations())
}

func TestARunnerThatLosesItsLeaseStops(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	id := r.addWorker(0)
	first, line, resume := r.startHeld(id)

	line.expireLease()
	var lease intent.Lease
	r.owner.Do(http.MethodPost, intentPath(id, "lease"), intent.Call{Runner: "second"}).Into(&lease)
	resume()

	require.ErrorContains(t, first.Err(), "lost its lease")
	assert.Empty(t, r.mutations())
	assert.Equal(t, intent.Running, r.intent(id).State)

	r.owner.Do(http.MethodPost, intentPath(id, "release"), intent.Call{Lease: lease.ID}).Into(nil)
	r.run(id)
	assert.Len(t, r.mutations(), 1)
}

func TestARunnerThatIsCutOffFromTheServerStopsBeforeItsLeaseEnds(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	id := r.addWorker(0)
	first, line, resume := r.startHeld(id)

	line.kill()
	resume()

	require.ErrorContains(t, first.Err(), "lost its lease")
	assert.Empty(t, r.mutations())
}

func TestAnInterruptedRunnerHandsTheClusterOnAtOnce(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	id := r.addWorker(0)
	first, _, _ := r.startHeld(id)

	require.ErrorContains(t, first.Interrupt(), "run it again")

	next := r.start(r.owner, "run", id, "--yes")
	require.NoError(t, next.Err())
	assert.NotContains(t, next.Stdout(), "the cluster is busy")
}
