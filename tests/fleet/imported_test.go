package fleet_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// expect imports a row, and returns its machine's id.
func (r rack) expect(t *testing.T, address, column, value string) string {
	mustImport(t, r.Harness, r.Member, "", "ip,notes,"+column+"\n"+address+",for "+value+","+value+"\n")

	return r.Member.MachineAt(address).ID
}

func TestAScanFindsAnImportedMachineAtAnotherAddress(t *testing.T) {
	r := newRack(t)
	r.Member.AddNetwork(annexCIDR)
	r.BootSpec(talossim.NodeSpec{Address: worker1, Serial: "CZ2041"})
	mac := strings.ToUpper(strings.ReplaceAll(r.Boot(worker2).MACs()[0], ":", "-"))
	bySerial, byMAC := r.expect(t, annexSpot, "Serial Number", "cz2041"), r.expect(t, "127.0.2.2", "MAC Address", mac)

	assert.Equal(t, counts{"moved": 2}, r.scan())
	assert.Equal(t, map[string]string{worker1: bySerial, worker2: byMAC}, r.byAddress(idOf))
	assert.Equal(t, machineFlags{}, r.flagsOf(bySerial))
}

func TestAnotherSerialAtAnImportedAddressIsAnotherMachine(t *testing.T) {
	r := newRack(t)
	before := r.Member.Machine(r.expect(t, spot1, "serial", "CZ2041"))
	r.BootSpec(talossim.NodeSpec{Address: spot1, Serial: "CZ7777"})

	run := r.Member.Scan(r.network)

	assert.Equal(t, counts{"new": 1}, run.Outcomes())
	assert.Contains(t, run.Results[0].Detail, "its serial is CZ7777, but "+spot1+" was imported with CZ2041")
	assert.Equal(t, before, r.Member.Machine(before.ID))
	assert.Equal(t, counts{"unchanged": 1}, r.scan())
}

func TestASerialThatSeveralHaveOrThatIsNotYoursMovesNoRecord(t *testing.T) {
	r := newRack(t)
	r.BootSpec(talossim.NodeSpec{Address: worker1, Serial: "CHASSIS1"})
	r.BootSpec(talossim.NodeSpec{Address: worker2, Serial: "CHASSIS1"})
	r.BootSpec(talossim.NodeSpec{Address: spot1, Serial: "CZ2041"})
	chassis := r.expect(t, worker2, "serial", "CHASSIS1")
	other := r.NewUser(collections.RoleMember)
	theirs := other.AddMachine(other.AddNetwork(annexCIDR), annexSpot, fields{"labels": fields{"serial": "CZ2041"}})

	assert.Equal(t, counts{"new": 2, "changed": 1}, r.scan())
	assert.Equal(t, worker2, r.Member.Machine(chassis).Address)
	assert.Equal(t, annexSpot, other.Machine(theirs).Address)
}

func TestASyncGoesByImportedSerials(t *testing.T) {
	for name, scanFirst := range map[string]bool{"alone": false, "after a scan has gone by addresses": true} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			_, cluster := r.onboard(talossim.ClusterSpec{
				Name:          "prod",
				ControlPlanes: []talossim.NodeSpec{{Address: cp1, Serial: "CP1"}},
				Workers:       []talossim.NodeSpec{{Address: worker1, Serial: "W1"}, {Address: worker2, Serial: "W2"}},
			})
			// The workers are swapped, and the control plane's address is meant for a machine yet to come.
			first, second := r.expect(t, worker2, "serial", "W1"), r.expect(t, worker1, "serial", "W2")
			plane, absent := r.expect(t, spot1, "serial", "CP1"), r.expect(t, cp1, "serial", "X9")
			if scanFirst {
				r.scan()
			}

			r.sync(cluster)
			r.scan()

			assert.Len(t, r.Member.Machines(), 4)
			for id, want := range map[string][]string{
				first: {worker1, "W1", "provisioned"}, second: {worker2, "W2", "provisioned"},
				plane: {cp1, "CP1", "provisioned"}, absent: {cp1, "", "unknown"},
			} {
				got := r.Member.Machine(id)
				assert.Equal(t, want, []string{got.Address, got.Serial, got.Lifecycle}, got.Notes)
			}
		})
	}
}

func TestAMemberThatTookAnImportedRowByAddressIsFlaggedOnceItTellsItsSerial(t *testing.T) {
	r := newRack(t)
	_, cluster := r.onboard(talossim.ClusterSpec{Name: "prod", ControlPlanes: []talossim.NodeSpec{{Address: cp1, Serial: "CZ7777"}}})
	row := r.expect(t, cp1, "serial", "CZ2041")
	r.scan()

	assert.Equal(t, harness.Counts{"assigned": 1}, r.sync(cluster))
	assert.True(t, r.flagsOf(row).SerialMismatch)

	r.Member.Update(collections.Machines, row, fields{"labels": fields{"serial": "cz7777"}})
	assert.False(t, r.flagsOf(row).SerialMismatch)
}
