package fleet_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const nodesPath = "/api/v1/nodes"

var (
	malformedReply = []byte{0xff, 0xff, 0xff}
	hugeReply      = make([]byte, 3<<20)
)

func replying(request string, reply []byte) talossim.Fault {
	return talossim.Fault{Replies: map[string][]byte{request: reply}}
}

func nodeList(next string, items ...string) []byte {
	return fmt.Appendf(nil, `{"kind":"NodeList","apiVersion":"v1","metadata":{"continue":%q},"items":[%s]}`, next, strings.Join(items, ","))
}

func namedNodes(count int) []string {
	nodes := make([]string, count)
	for i := range nodes {
		nodes[i] = fmt.Sprintf(`{"metadata":{"name":"node-%d"}}`, i)
	}

	return nodes
}

// victim is a synced pair that is about to misbehave. Its tests are not
// parallel, since they look at every goroutine of the process.
type victim struct {
	rack
	t                    *testing.T
	simulated            *talossim.Cluster
	controlPlane, worker *talossim.Node
	cluster              string
	before               []harness.Machine
	whileIdle            goleak.Option
}

func newVictim(t *testing.T) victim {
	t.Helper()

	h := harness.New(t, harness.NoTimeouts)
	v := victim{t: t, rack: rack{Harness: h, network: h.Member.AddNetwork(rackCIDR)}, simulated: h.BootCluster(pair())}
	v.controlPlane, v.worker = v.simulated.ControlPlanes()[0], v.simulated.Workers()[0]
	v.whileIdle = goleak.IgnoreCurrent()
	v.cluster = v.Member.Onboard(v.Talosconfig(v.simulated))
	v.sync(v.cluster)
	v.annotate(worker1)
	v.before = v.machines()

	return v
}

func (v victim) machines() (machines []harness.Machine) {
	for _, machine := range v.Member.Machines() {
		machines = append(machines, undated(machine))
	}

	return machines
}

// syncOnce requires that the sync leaves nothing running, and every machine its snapshot.
func (v victim) syncOnce() harness.Run {
	run := v.Member.Finish(harness.SyncPath(v.cluster))

	v.Eventually("every connection is closed", v.Dialer.Idle)
	awaitNoGoroutine(v.t, v.whileIdle, cronTicker)
	for _, machine := range v.before {
		for name, section := range snapshotOf(v.Member, machine.ID).Sections {
			assert.NotEmpty(v.t, section.Data, "%s of %s", name, machine.Address)
		}
	}

	return run
}

// heal requires that all is as it was once the cluster behaves again.
func (v victim) heal() {
	v.controlPlane.SetFault(healthy)
	v.worker.SetFault(healthy)
	v.simulated.ExpireDiscovery()

	require.Equal(v.t, counts{"already_here": 2}, v.syncOnce().Outcomes())
	assert.Equal(v.t, v.before, v.machines())
	assert.Equal(v.t, "ready", v.Member.Cluster(v.cluster).Status)
}

func TestAClusterThatListsAHundredThousandMembersFailsItsSyncAndChangesNoMachine(t *testing.T) {
	const (
		members = 100_000
		says    = "the cluster lists more than 5000 members"
	)
	v := newVictim(t)

	for name, swell := range map[string]func(){
		"in discovery":            func() { v.simulated.AddPhantomMembers(members) },
		"in one page of Nodes":    func() { v.controlPlane.SetFault(replying(nodesPath, nodeList("", namedNodes(members)...))) },
		"in pages that never end": func() { v.controlPlane.SetFault(replying(nodesPath, nodeList("more", namedNodes(250)...))) },
		"one Node past the limit": func() { v.controlPlane.SetFault(replying(nodesPath, nodeList("", namedNodes(5001)...))) },
	} {
		swell()
		v.Dialer.Take()

		run := v.syncOnce()

		assert.Equal(t, "failed", run.State, name)
		assert.Contains(t, run.Error, says, name)
		cluster := v.Member.Cluster(v.cluster)
		assert.Contains(t, cluster.ConnectionError, says, name)
		assert.Equal(t, "degraded", cluster.Status, name)
		assert.Equal(t, v.before, v.machines(), name)
		assert.Subset(t, []string{cp1 + talosPort, cp1 + ":6443"}, v.Dialer.Take(), name)
		v.heal()
	}
}

func TestHugeOrMalformedRepliesAreReportedAndCostOnlyWhatTheyHeld(t *testing.T) {
	v := newVictim(t)
	worker := v.Member.MachineAt(worker1).ID
	oversizedNode := `{"metadata":{"name":"` + strings.Repeat("a", 4<<20) + `"}}`

	for _, tc := range []struct {
		node    *talossim.Node
		fault   talossim.Fault
		finding string
	}{
		{v.worker, replying("Get", malformedReply), "does not answer.*invalid wire-format"},
		{v.worker, replying("List", hugeReply), "does not answer.*too large"},
		{v.worker, replying("Get", nil), "does not answer.*malformed"},
		{v.controlPlane, replying("EtcdMemberList", malformedReply), "etcd's member list could not be read.*invalid wire-format"},
		{v.controlPlane, replying("Kubeconfig", []byte("\x12\x04junk")), "Kubernetes API could not be read.*damaged"},
		{v.controlPlane, replying(nodesPath, []byte(`{"items":[`)), "Kubernetes API could not be read.*malformed"},
		{v.controlPlane, replying(nodesPath, []byte(`{}`)), "Kubernetes API could not be read.*not a Kubernetes API server"},
		{v.controlPlane, replying(nodesPath, nodeList("", oversizedNode)), "Kubernetes API could not be read.*too large"},
	} {
		tc.node.SetFault(tc.fault)

		assert.Equal(t, counts{"already_here": 2}, v.syncOnce().Outcomes(), tc.finding)
		assertFinding(t, v.Member.Cluster(v.cluster), tc.finding)
		assert.Equal(t, "provisioned", v.Member.MachineAt(cp1).Lifecycle, tc.finding)
		v.heal()
	}

	v.worker.SetFault(replying("ServiceList", hugeReply))
	v.syncOnce()
	for name, section := range snapshotOf(v.Member, worker).Sections {
		assert.Equal(t, name == collections.SectionServices, strings.Contains(section.Error, "too large"), name)
	}
	v.heal()

	v.controlPlane.SetFault(replying("Version", malformedReply))
	assert.Regexp(t, "no endpoint answered.*invalid wire-format", v.syncOnce().Error)
	assert.Equal(t, v.before, v.machines())
	v.heal()
}

func TestWhatKubernetesSaysIsCutToSizeBeforeItIsStored(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboard(pair())
	r.sync(id)
	version := r.Member.Cluster(id).KubernetesVersion
	long := `\u001b[2J` + strings.Repeat("x", 1<<20)
	cluster.ControlPlanes()[0].SetFault(talossim.Fault{Replies: map[string][]byte{
		"/version": []byte(`{"gitVersion":"` + long + `"}`),
		nodesPath: nodeList("", `{"metadata":{"name":"`+long+`"},"status":{"addresses":[{"type":"InternalIP","address":"`+lastSpot+`"}],`+
			`"conditions":[{"type":"Ready","message":"`+long+`"}`+strings.Repeat(",{}", 1000)+`]}}`),
	}})

	assert.Equal(t, counts{"already_here": 2, "created": 1}, r.sync(id))

	machine := r.Member.MachineAt(lastSpot)
	assert.Len(t, machine.Hostname, 253)
	assert.NotContains(t, machine.Hostname, "\x1b")
	assert.Less(t, len(fmt.Sprint(snapshotOf(r.Member, machine.ID))), 16<<10)
	assert.Equal(t, version, r.Member.Cluster(id).KubernetesVersion)
}

func TestHundredsOfEndpointsAreNotAllDialledAtOnce(t *testing.T) {
	const mostAtOnce = 68 // a sync's own sockets, and all the spare ones
	r := newRack(t, harness.NoTimeouts)
	endpoints := []string{cp1}
	for i := range 200 {
		endpoints = append(endpoints, fmt.Sprintf("127.0.9.%d", i+1))
	}
	_, id := r.onboard(pair(), talossim.TalosconfigSpec{Endpoints: endpoints})
	var dialling, dialled atomic.Int32
	r.Dialer.Intercept(func(ctx context.Context, address string) error {
		// Onboarding may have left dials that it has cancelled.
		if ctx.Err() != nil || !strings.HasPrefix(address, "127.0.9.") {
			return nil
		}
		defer dialling.Add(-1)
		dialled.Add(1)
		assert.LessOrEqual(t, int(dialling.Add(1)), mostAtOnce)
		time.Sleep(50 * time.Millisecond) // so that the dials overlap

		return harness.DialError(syscall.EHOSTUNREACH)
	})

	assert.Equal(t, counts{"created": 2}, r.sync(id))
	assert.GreaterOrEqual(t, int(dialled.Load()), 200)
}
