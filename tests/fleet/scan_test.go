package fleet_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func TestScanRecordsABlankMachinesIdentity(t *testing.T) {
	r := newRack(t)
	node := r.Boot(spot1)

	run := r.Member.Scan(r.network)

	assert.Equal(t, counts{"new": 1, "moved": 0, "changed": 0, "unchanged": 0, "unreachable": 0}, run.Counts)
	machine := r.Member.MachineAt(spot1)
	assert.Equal(t, node.UUID(), machine.UUID)
	assert.Equal(t, node.Serial(), machine.Serial)
	assert.Equal(t, node.MACs(), machine.MACs)
	assert.Equal(t, r.network, machine.Network)
	assert.Equal(t, 50000, machine.Port)
	assert.Equal(t, "maintenance", machine.Lifecycle)
	assert.Equal(t, "unassigned", machine.Status)
	assert.Empty(t, machine.Hostname)
	assert.NotEmpty(t, machine.FirstSeen)
	assert.NotEmpty(t, machine.LastSeen)
	assert.NotEmpty(t, r.Member.Network(r.network).LastScanned)
	require.Len(t, run.Results, 1)
	assert.Equal(t, machine.ID, run.Results[0].Machine)
}

func TestScanTellsChangedFromUnchanged(t *testing.T) {
	r := newRack(t)
	upgraded := r.BootSpec(talossim.NodeSpec{Address: spot1, Version: "v1.12.6"})
	r.Boot(spot2)
	r.scan()
	before := r.Member.MachineAt(spot2)
	require.NoError(t, upgraded.SetVersion("v1.13.9"))

	assert.Equal(t, counts{"changed": 1, "unchanged": 1}, r.scan())
	assert.Equal(t, "v1.13.9", r.Member.MachineAt(spot1).TalosVersion)
	after := r.Member.MachineAt(spot2)
	assert.Equal(t, undated(before), undated(after))
	assert.Greater(t, after.LastSeen, before.LastSeen)
}

func TestScanReadsEverySupportedVersion(t *testing.T) {
	r := newRack(t)
	var blank, provisioned []*talossim.Node
	for i, version := range talosVersions {
		blank = append(blank, r.BootSpec(talossim.NodeSpec{Address: fmt.Sprintf("127.0.1.%d", 1+i), Version: version}))
		provisioned = append(provisioned, r.BootCluster(talossim.ClusterSpec{
			Name: fmt.Sprintf("c%d", i), TalosVersion: version, ControlPlanes: harness.Nodes(fmt.Sprintf("127.0.1.%d", 11+i)),
		}).Nodes()...)
	}

	assert.Equal(t, counts{"new": 2 * len(talosVersions)}, r.scan())
	for i, node := range blank {
		machine, want := r.Member.MachineAt(node.Address()), node.Version()
		if i < 2 {
			want = "" // before 1.10 a blank node tells its version to nobody
		}
		assert.Equal(t, want, machine.TalosVersion)
		assert.Equal(t, node.UUID(), machine.UUID, node.Version())
		assert.Equal(t, "maintenance", machine.Lifecycle, node.Version())
	}
	for _, node := range provisioned {
		machine := r.Member.MachineAt(node.Address())
		assert.Equal(t, node.Hostname(), machine.Hostname, node.Version())
		assert.Equal(t, "provisioned", machine.Lifecycle, node.Version())
	}
}

func TestScanUsesNoCredentialEvenWhenItHasOne(t *testing.T) {
	r := newRack(t)
	r.onboard(pair())
	calls := r.Fleet.Calls()

	assert.Equal(t, counts{"new": 2}, r.scan())
	assert.Equal(t, calls, r.Fleet.Calls())
	assert.Empty(t, r.Member.MachineAt(cp1).UUID)
}

func TestAnOpenPortThatIsNotTalosIsNoMachine(t *testing.T) {
	r := newRack(t)
	r.Boot(lastSpot)
	for i, kind := range []talossim.Foreign{talossim.ForeignTLS, talossim.ForeignMutualTLS, talossim.ForeignBanner, talossim.ForeignMute} {
		require.NoError(t, r.Fleet.AddForeign(fmt.Sprintf("127.0.1.%d", 1+i), kind))
	}

	assert.Equal(t, counts{"new": 1}, r.scan())
	assert.Equal(t, map[string]string{lastSpot: "maintenance"}, r.byAddress(lifecycleOf))
}

func TestASilentMachineBecomesUnreachableAndKeepsAllElse(t *testing.T) {
	for name, silence := range map[string]func(*talossim.Node){
		"refusing":         func(n *talossim.Node) { n.SetFault(down) },
		"dropping packets": func(n *talossim.Node) { n.SetFault(talossim.Fault{Silent: true}) },
		"unplugged":        (*talossim.Node).Unplug,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			node := r.Boot(spot1)
			r.scan()
			want := r.annotate(spot1)
			silence(node)

			assert.Equal(t, counts{"unreachable": 1}, r.scan())
			got := r.Member.Machine(want.ID)
			want.Lifecycle, want.Updated = "unreachable", got.Updated
			assert.Equal(t, want, got)
		})
	}
}

func TestAMachineThatMissesOneProbeGetsASecondTry(t *testing.T) {
	r := newRack(t)
	r.Boot(spot1)
	r.scan()
	var tries atomic.Int32
	r.Dialer.Intercept(func(_ context.Context, address string) error {
		if address == spot1+talosPort && tries.Add(1) == 1 {
			return harness.DialError(syscall.EHOSTUNREACH)
		}

		return nil
	})

	assert.Equal(t, counts{"unchanged": 1}, r.scan())
	assert.EqualValues(t, 2, tries.Load())
}

func TestAHandAddedMachineIsUntouchedUntilItFirstAnswers(t *testing.T) {
	r := newRack(t)
	r.Member.AddMachine(r.network, spot1, fields{collections.FieldHostname: "ordered"})
	before := r.annotate(spot1)
	require.Equal(t, "unknown", before.Lifecycle)

	assert.Empty(t, r.scan())
	assert.Equal(t, before, r.Member.MachineAt(spot1))

	node := r.Boot(spot1)
	r.scan()
	after := r.Member.MachineAt(spot1)
	assert.Equal(t, before.ID, after.ID)
	assert.Equal(t, note, after.Notes)
	assert.Equal(t, node.UUID(), after.UUID)
	assert.Equal(t, "maintenance", after.Lifecycle)
}

func TestAHandAddedMachineMustLieInItsNetwork(t *testing.T) {
	r := newRack(t)

	response := r.Member.Do(http.MethodPost, harness.Records(collections.Machines), fields{
		collections.FieldNetwork: r.network, collections.FieldAddress: annexSpot,
	})

	assert.Equal(t, http.StatusBadRequest, response.Status)
	assert.Empty(t, r.Admin.Machines())
}

func TestAMachineThatOnlyAnswersThroughItsClusterIsLeftToSync(t *testing.T) {
	r := newRack(t)
	_, id := r.onboard(pair())
	r.Dialer.Fail(syscall.ECONNREFUSED, worker1+talosPort)
	r.sync(id)
	before := r.Member.MachineAt(worker1)
	require.Equal(t, "provisioned", before.Lifecycle)

	assert.Zero(t, r.scan()["unreachable"])
	assert.Equal(t, before, r.Member.MachineAt(worker1))
}

func TestAScanOfOnePortSaysNothingOfAnother(t *testing.T) {
	r := newRack(t)
	r.Boot(spot1)
	r.BootSpec(talossim.NodeSpec{Address: spot2, Port: 50001})
	assert.Equal(t, counts{"new": 1}, r.scan())
	before := r.Member.MachineAt(spot1)

	r.Member.Update(collections.Networks, r.network, fields{collections.FieldPort: 50001})

	assert.Equal(t, counts{"new": 1}, r.scan())
	assert.Equal(t, before, r.Member.MachineAt(spot1))
	assert.Equal(t, 50001, r.Member.MachineAt(spot2).Port)
}
