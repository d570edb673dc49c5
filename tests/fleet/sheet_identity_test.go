package fleet_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pocketbase/dbx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
)

func TestAnImportedSerialIdentifiesItsMachine(t *testing.T) {
	r := newRack(t)
	imported := func(rows string) importCounts {
		return mustImport(t, r.Harness, r.Member, "", "ip,serial,notes\n"+rows)
	}
	refusal := func(rows string) string {
		_, report := importSheet(t, r.Harness, r.Member, "", "ip,serial,notes\n"+rows)
		return report.Message
	}
	r.BootSpec(talossim.NodeSpec{Address: lastSpot, Serial: "LIVE9"})
	r.scan()
	imported(spot1 + ",CZ1,first\n" + spot2 + ",CZ2,second")
	first, second := r.Member.MachineAt(spot1).ID, r.Member.MachineAt(spot2).ID

	assert.Equal(t, importCounts{Updated: 1}, imported(cp1+",cz1"))
	assert.Equal(t, []string{cp1, "first"}, []string{r.Member.Machine(first).Address, r.Member.Machine(first).Notes})

	assert.Contains(t, refusal(spot2+",CZ7,other"), `Row 2: The serial is "CZ7", but `+spot2+` has the serial "CZ2"`)
	assert.Contains(t, refusal(lastSpot+",CZ7,other"), `has the serial "LIVE9"`)
	assert.Contains(t, refusal(spot2+",CZ1"), "The serial is that of "+cp1)
	assert.Contains(t, refusal(cp2+",CZ1\n"+cp2+",CZ2"), "Row 3: Row 2 is about")
	assert.Contains(t, refusal(annexSpot+",CZ1"), "No network")
	assert.Contains(t, refusal("127.0.1.31,CZ1"), "broadcast")

	swap := spot2 + ",CZ1\n" + cp1 + ",CZ2"
	assert.Equal(t, importCounts{Updated: 2}, imported(swap))
	assert.Equal(t, []string{first, second}, []string{r.Member.MachineAt(spot2).ID, r.Member.MachineAt(cp1).ID})
	assert.Equal(t, importCounts{Unchanged: 2}, imported(swap))

	chassis := worker1 + ",CH5\n" + worker2 + ",CH5"
	assert.Equal(t, importCounts{Created: 2}, imported(chassis))
	assert.Equal(t, importCounts{Unchanged: 2}, imported(chassis))
	assert.Equal(t, importCounts{Unchanged: 1}, imported(worker2+",CH5"))
}

func TestNetBoxDevicesImportAtTheAddressThatLiesInANetwork(t *testing.T) {
	r := newRack(t)
	devices := "Name,Status,IP Address,ID,Serial number,IPv4 Address,IPv6 Address,DNS name\n" +
		"spare-1,Active,2001:db8::50/64,1,EX0001," + spot1 + "/27,2001:db8::50/64,a.example\n" +
		",Active,,2,EX0002," + spot2 + "/27,,b.example\n"

	assert.Equal(t, importCounts{Created: 2}, mustImport(t, r.Harness, r.Member, "", devices))
	assert.Equal(t, importCounts{Unchanged: 2}, mustImport(t, r.Harness, r.Member, "", devices))
	mustImport(t, r.Harness, r.Member, "", "Address,VRF,Status,DNS name\n"+cp1+"/27,,Active,c.example\n")

	for address, hostname := range map[string]string{spot1: "spare-1", spot2: "b.example", cp1: "c.example"} {
		assert.Equal(t, hostname, r.Member.MachineAt(address).Hostname)
	}
	assert.Equal(t, "2001:db8::50/64", r.Member.MachineAt(spot1).Labels["ip address"])
}

func TestAnExportStaysSmallHoweverManyLabelsThereAre(t *testing.T) {
	r := newRack(t)
	var ids []string
	for host := 1; host <= 30; host++ {
		ids = append(ids, r.Member.AddMachine(r.network, fmt.Sprint("127.0.1.", host), fields{"labels": fields{"rack": "a1"}}))
	}
	// No request may store so many, but a release did.
	labels := map[string]string{"rack": "a1", "odd\r": "x;=1\ty"}
	for i := range 20_000 {
		labels[fmt.Sprint("l", i)] = "v"
	}
	stored, err := json.Marshal(labels)
	require.NoError(t, err)
	_, err = r.App.DB().Update(collections.Machines, dbx.Params{"labels": string(stored)}, dbx.HashExp{"id": ids[0]}).Execute()
	require.NoError(t, err)
	r.Member.Update(collections.Machines, ids[1], fields{"labels": fields{"rare": "before"}})

	file := exportSheet(r.Member, nil).Body
	header, _, _ := strings.Cut(file, "\r\n")
	require.True(t, strings.HasSuffix(header, ",notes,label:rack,more_labels"), "%.400s", header)
	assert.Less(t, len(file), 2*len(stored))
	assert.Equal(t, importCounts{Unchanged: 30}, mustImport(t, r.Harness, r.Member, "", file))

	assert.Equal(t, importCounts{Updated: 1, Unchanged: 29}, mustImport(t, r.Harness, r.Member, "", strings.Replace(file, "before", "after", 1)))
	assert.Equal(t, map[string]string{"rare": "after"}, r.Member.Machine(ids[1]).Labels)
	_, report := importSheet(t, r.Harness, r.Member, "", strings.Replace(file, `""before""`, "1", 1))
	assert.Contains(t, report.Message, "Row 3: The cell")
}
