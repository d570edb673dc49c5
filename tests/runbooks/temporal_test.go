//go:build integration

package runbooks_test

import (
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

var historyFile = flag.String("record-history", "", "write a workflow's history to this file, for the replay test")

const patchSecret = "correct-horse-battery-staple"

// temporalCase is a runbook, and the intent that shows it.
type temporalCase struct {
	kind    intent.Kind
	rig     rigSpec
	request func(*rig) string
	// killed workers say goodbye to nobody, so the takeover waits for a heartbeat and a lease to run out.
	killed bool
}

var temporalCases = []temporalCase{
	{kind: intent.AddNode, rig: rigSpec{workers: 1, blank: 1}, killed: true, request: func(r *rig) string {
		return r.request(intent.AddNode, r.blank[0], intent.NewNode{Role: "worker"})
	}},
	{kind: intent.RemoveNode, rig: rigSpec{controlPlanes: 3}, request: func(r *rig) string {
		return r.request(intent.RemoveNode, r.sim.Nodes()[2], nil)
	}},
	{kind: intent.ApplyConfig, rig: rigSpec{workers: 1}, request: func(r *rig) string {
		folder := filepath.Join(r.secretsDir, r.cluster, "secrets")
		require.NoError(r.t, os.MkdirAll(folder, 0o700))
		require.NoError(r.t, os.WriteFile(filepath.Join(folder, "word"), []byte(patchSecret), 0o600))
		r.owner.Create(collections.Patches, harness.Fields{
			"cluster": r.cluster, "name": "word", "body": "machine:\n  nodeAnnotations:\n    word: ${secret:word}\n",
		})

		return r.request(intent.ApplyConfig, nil, nil)
	}},
	{kind: intent.CreateCluster, rig: rigSpec{noCluster: true, blank: 2}, request: func(r *rig) string {
		return r.request(intent.CreateCluster, nil, intent.CreateClusterParams{Machines: []intent.NewMember{
			{Machine: r.machine(r.blank[0]), NewNode: intent.NewNode{Role: "controlplane"}},
			{Machine: r.machine(r.blank[1]), NewNode: intent.NewNode{Role: "worker"}},
		}})
	}},
	{kind: intent.DestroyCluster, rig: rigSpec{workers: 1}, request: func(r *rig) string {
		r.owner.Do(http.MethodPatch, "/api/collections/clusters/records/"+r.cluster, harness.Fields{"protected": false, "status": "deleting"}).Into(nil)

		return r.request(intent.DestroyCluster, nil, intent.DestroyClusterParams{Confirm: "prod"})
	}},
}

func TestIntegrationTemporal(t *testing.T) {
	server := startTemporal(t)

	for _, tc := range temporalCases {
		t.Run(string(tc.kind)+" outlives its worker", func(t *testing.T) { t.Parallel(); tc.outlivesItsWorker(t, server) })
	}
	for name, test := range map[string]func(*testing.T, *temporalServer){
		"a failed intent waits for a retry":        testWorkflowAwaitsRetry,
		"a busy cluster is waited out":             testWorkflowWaitsOutBusyCluster,
		"an intent is cancelled while none serves": testWorkflowSurvivesWithoutWorkers,
		"intents are taken in turn":                testWorkflowsTakeTurns,
		"an unknown namespace is named":            testWorkerNamesUnknownNamespace,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, server) })
	}
}

// outlivesItsWorker stops whichever of two workers makes the first change, in that step,
// and requires the same end as that of an undisturbed `run`.
func (tc temporalCase) outlivesItsWorker(t *testing.T, server *temporalServer) {
	calm := newRig(t, tc.rig)
	calm.run(tc.request(calm))
	want := calm.outcome()
	calm.Stop()

	r := newRig(t, tc.rig)
	id, secrets := tc.request(r), fleetSecrets(r)

	var victim atomic.Pointer[tether]
	caught, stopped := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(stopped) })
	defer release()
	hold := func(reached *tether, _ string) {
		if len(r.Fleet.Mutations()) > 0 && victim.CompareAndSwap(nil, reached) {
			close(caught)
			<-stopped
		}
	}
	first, second := server.startWorker(r, "one", hold), server.startWorker(r, "two", hold)

	require.Empty(t, awaitState(r, id, intent.Planned).Plan.Blockers)
	require.Empty(t, r.mutations(), "nobody has approved yet")
	server.awaitWaiting(r, id)
	r.act(id, "approve")
	select {
	case <-caught:
	case <-time.After(temporalPatience):
		t.Fatalf("no node was changed: %+v", r.intent(id))
	}
	if victim.Load() != first.tether {
		first, second = second, first
	}
	require.Equal(t, intent.Running, r.intent(id).State)
	if tc.killed {
		first.kill()
	}
	require.NoError(t, first.Interrupt())
	release()

	events, record := server.history(t, id, intent.Done), r.intent(id)
	assert.Equal(t, want, r.outcome())
	assert.Empty(t, r.Fleet.Violations())
	assert.Contains(t, second.Stderr(), string(tc.kind)+" is done")

	steps := []string{"look", "plan", "await", "start"}
	for _, step := range record.Plan.Steps {
		steps = append(steps, string(tc.kind)+"."+step.Action)
	}
	assert.Equal(t, append(steps, "finish"), activitiesOf(events))
	if tc.killed {
		assert.True(t, slices.ContainsFunc(events.Events, func(event *history.HistoryEvent) bool {
			return event.GetActivityTaskStartedEventAttributes().GetLastFailure().GetTimeoutFailureInfo().GetTimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT
		}), "a killed worker is noticed by its missing heartbeat")
	}

	secrets = append(secrets, fleetSecrets(r)...)
	require.NotEmpty(t, secrets)
	assertOnlyIDs(t, events, record, append(secrets, patchSecret, r.owner.Token))
}

// fleetSecrets are all those in the configs that nodes hold now.
func fleetSecrets(r *rig) []string {
	var secrets []string
	for _, cluster := range r.Fleet.Clusters() {
		for _, node := range cluster.Nodes() {
			secrets = append(secrets, machineconfig.Secrets(node.MachineConfig())...)
		}
	}

	return secrets
}

func workerNode(r *rig, i int) *talossim.Node {
	return slices.DeleteFunc(r.sim.Nodes(), func(node *talossim.Node) bool { return node.Role() != "worker" })[i]
}

func testWorkflowAwaitsRetry(t *testing.T, server *temporalServer) {
	r := newRig(t, rigSpec{workers: 1})
	id := r.request(intent.RemoveNode, workerNode(r, 0), nil)
	labels := map[string]string{"app": "ledger"}
	budget := kubesim.Budget{Namespace: "shop", Name: "ledger-budget", Selector: labels}

	var once sync.Once
	server.startWorker(r, "one", func(*tether, string) { once.Do(func() { r.sim.Kubernetes().PutBudget(budget) }) }, "--drain-timeout", "2s")
	node := awaitState(r, id, intent.Planned).Plan.Nodes[0].KubernetesName
	r.sim.Kubernetes().PutPod(kubesim.Pod{Namespace: "shop", Name: "ledger-0", Node: node, Labels: labels, Controller: "ReplicaSet"})
	r.act(id, "approve")
	require.Contains(t, awaitState(r, id, intent.Failed).Error, budget.Name)

	lifted := budget
	lifted.Allowed = 1
	r.sim.Kubernetes().PutBudget(lifted)
	server.awaitWaiting(r, id)
	r.act(id, "retry")

	events := server.history(t, id, intent.Done)
	assert.Contains(t, strings.Join(activitiesOf(events), " "), "remove_node.drain await start ")
	assertOnlyIDs(t, events, r.intent(id), []string{budget.Name})

	if *historyFile != "" {
		recordHistory(t, events)
	}
}

// recordHistory leaves out the sticky queue's name, which has the host's in it.
func recordHistory(t *testing.T, events *history.History) {
	for _, event := range events.Events {
		if queue := event.GetWorkflowTaskScheduledEventAttributes().GetTaskQueue(); queue.GetKind() == enums.TASK_QUEUE_KIND_STICKY {
			queue.Name = "sticky"
		}
	}
	encoded, err := protojson.Marshal(events)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(*historyFile, append(encoded, '\n'), 0o600))
}

func testWorkflowWaitsOutBusyCluster(t *testing.T, server *temporalServer) {
	r := newRig(t, rigSpec{workers: 2})
	ids := []string{r.request(intent.RemoveNode, workerNode(r, 0), nil), r.request(intent.RemoveNode, workerNode(r, 1), nil)}
	server.startWorker(r, "one", nil)
	server.startWorker(r, "two", nil)
	for _, id := range ids {
		awaitState(r, id, intent.Planned)
	}
	for _, id := range ids {
		r.act(id, "approve")
	}

	var spans [][2]string
	for _, id := range ids {
		for _, event := range server.history(t, id, intent.Done).Events {
			assert.Nil(t, event.GetActivityTaskStartedEventAttributes().GetLastFailure(), "waiting is no failure")
		}
		record := r.intent(id)
		spans = append(spans, [2]string{record.Started, record.Steps[len(record.Steps)-1].Finished})
	}
	assert.True(t, spans[0][1] <= spans[1][0] || spans[1][1] <= spans[0][0], "the intents overlap: %v", spans)
	assert.Len(t, r.mutations(), 2)
}

func testWorkflowsTakeTurns(t *testing.T, server *temporalServer) {
	r := newRig(t, rigSpec{noCluster: true, blank: 2})
	ids := r.queueNewCluster()
	server.startWorker(r, "one", nil)

	r.approveInTurn(ids, func(id string, state intent.State) {
		if awaitState(r, id, state); state == intent.Planned {
			server.awaitWaiting(r, id)
		}
	})
	for _, id := range ids {
		assert.Equal(t, []string{"look", "plan", "await", "start"}, activitiesOf(server.history(t, id, intent.Done))[:4])
	}
}

func testWorkflowSurvivesWithoutWorkers(t *testing.T, server *temporalServer) {
	r := newRig(t, rigSpec{workers: 1})
	id := r.request(intent.RemoveNode, workerNode(r, 0), nil)
	first := server.startWorker(r, "one", nil)
	awaitState(r, id, intent.Planned)
	require.NoError(t, first.Interrupt())

	r.act(id, "cancel")
	server.startWorker(r, "two", nil)

	assert.NotContains(t, activitiesOf(server.history(t, id, intent.Cancelled)), "start")
	assert.Empty(t, r.mutations())
}

func testWorkerNamesUnknownNamespace(t *testing.T, server *temporalServer) {
	r := newRig(t, rigSpec{})
	err := r.start(r.owner, "worker", "--cluster", "prod", "--temporal", server.address, "--temporal-namespace", "nowhere").Err()
	assert.ErrorContains(t, err, "nowhere is not found")
}
