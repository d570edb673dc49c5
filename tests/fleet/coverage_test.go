package fleet_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const lowerHalf, upperHalf = "127.0.1.0/28", "127.0.1.16/28"

type machineFlags struct {
	OutOfRange     bool `json:"out_of_range"`
	SerialMismatch bool `json:"serial_mismatch"`
}

func (r rack) flagsOf(machine string) machineFlags {
	return harness.Get[machineFlags](r.Admin, collections.Machines, machine)
}

func (r rack) coverage(query string) (preview map[string]int) {
	r.Member.Do(http.MethodGet, "/api/talos/networks/"+r.network+"/coverage?"+query, nil).Into(&preview)

	return preview
}

func TestMachinesThatANetworkNoLongerHoldsAreFlaggedUntilOneDoes(t *testing.T) {
	r := newRack(t)
	r.Boot(spot1)
	node := r.Boot(lastSpot)
	r.scan()
	kept, dropped := r.Member.MachineAt(spot1).ID, r.Member.MachineAt(lastSpot).ID

	r.Member.Update(collections.Networks, r.network, fields{"cidr": lowerHalf})
	assert.False(t, r.flagsOf(kept).OutOfRange)
	assert.True(t, r.flagsOf(dropped).OutOfRange)

	other := r.NewUser(collections.RoleMember)
	theirs := other.AddNetwork(upperHalf)
	assert.Empty(t, other.Machines(), "a network takes only what its owner may edit")
	other.Delete(collections.Networks, theirs)

	node.SetFault(down)
	upper := r.Member.AddNetwork(upperHalf)
	assert.False(t, r.flagsOf(dropped).OutOfRange)
	assert.Equal(t, counts{"unreachable": 1}, r.Member.Scan(upper).Outcomes())
}

func TestANewPortFlagsWhatAnsweredOnTheOldOneAndTakesTheRestAlong(t *testing.T) {
	r := newRack(t)
	r.Boot(spot1)
	r.scan()
	seen, expected := r.Member.MachineAt(spot1).ID, r.Member.AddMachine(r.network, spot2)

	assert.Equal(t, map[string]int{"out_of_range": 1, "rehomed": 0}, r.coverage("port=50001"))
	assert.Equal(t, map[string]int{"out_of_range": 2, "rehomed": 0}, r.coverage("cidr=127.0.1.16+255.255.255.240"))
	assert.False(t, r.flagsOf(seen).OutOfRange, "a preview saves nothing")

	r.Member.Update(collections.Networks, r.network, fields{"port": 50001})
	assert.True(t, r.flagsOf(seen).OutOfRange)
	assert.False(t, r.flagsOf(expected).OutOfRange)
	assert.Equal(t, 50001, r.Member.Machine(expected).Port)

	r.Member.Update(collections.Networks, r.network, fields{"port": 50000})
	assert.False(t, r.flagsOf(seen).OutOfRange)
}

func TestAFleetFilesPlanWarnsOfMachinesThatScansWouldMiss(t *testing.T) {
	r := newRack(t)
	r.Member.AddMachine(r.network, lastSpot)
	exported := r.Member.Command("export")
	require.NoError(t, exported.Err())

	plan := r.Member.Command("plan", "-f", r.File([]byte(strings.Replace(exported.Stdout(), rackCIDR, lowerHalf, 1))))
	<-plan.Ended()

	assert.Contains(t, plan.Stdout(), "would no longer check 1 of its machines")
}

func TestStoredMachinesGetTheirFlagsOnUpgrade(t *testing.T) {
	r := newRack(t)
	r.BootSpec(talossim.NodeSpec{Address: spot1, Serial: "CZ1"})
	r.BootSpec(talossim.NodeSpec{Address: lastSpot, Serial: "CZ2"})
	r.scan()
	first, last := r.Member.MachineAt(spot1).ID, r.Member.MachineAt(lastSpot).ID
	r.Member.Update(collections.Machines, first, fields{"labels": fields{"Serial": "CZ9"}})
	r.Member.Update(collections.Machines, last, fields{"labels": fields{"serial": "cz2"}})

	for _, migration := range core.AppMigrations.Items() {
		if migration.File == "1790001301_machine_flags.go" {
			require.NoError(t, migration.Down(r.App))
			_, err := r.App.DB().NewQuery("UPDATE networks SET cidr = '" + lowerHalf + "'").Execute()
			require.NoError(t, err)
			require.NoError(t, migration.Up(r.App))
		}
	}

	assert.Equal(t, machineFlags{SerialMismatch: true}, r.flagsOf(first))
	assert.Equal(t, machineFlags{OutOfRange: true}, r.flagsOf(last))
}

func TestAHandAddedMachineIsCorrectedButNeverToAnAddressThatNoHostHas(t *testing.T) {
	r := newRack(t)
	annex := r.Member.AddNetwork(annexCIDR, fields{"port": 50001})
	id := r.Member.AddMachine(r.network, spot1)

	for address, reason := range map[string]string{"127.0.1.0": "is the network address", "127.0.1.31": "is the broadcast address"} {
		at := fields{"network": r.network, "address": address}
		assert.Contains(t, r.Member.Do(http.MethodPost, harness.Records(collections.Machines), at).Body, reason)
		assert.Contains(t, r.Member.Do(http.MethodPatch, harness.Records(collections.Machines, id), at).Body, reason)
	}
	r.Member.AddMachine(r.Member.AddNetwork("127.0.3.0/31"), "127.0.3.0")

	r.Member.Update(collections.Machines, id, fields{"network": annex, "address": annexSpot, "hostname": "db-1"})
	moved := r.Member.Machine(id)
	assert.Equal(t, []any{annex, annexSpot, 50001, "db-1"}, []any{moved.Network, moved.Address, moved.Port, moved.Hostname})
}
