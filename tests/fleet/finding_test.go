package fleet_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// hostsOf gives the last octet of each machine's address.
func hostsOf(machines []harness.Machine) string {
	var hosts []string
	for _, machine := range machines {
		hosts = append(hosts, machine.Address[strings.LastIndex(machine.Address, ".")+1:])
	}

	return strings.Join(hosts, " ")
}

func listMachines(user *harness.User, query url.Values) []harness.Machine {
	var page struct{ Items []harness.Machine }
	user.Do(http.MethodGet, harness.Records(collections.Machines)+"?"+query.Encode(), nil).Into(&page)

	return page.Items
}

// assertFinds holds the records API, the export and `get machines` to one answer.
func assertFinds(t *testing.T, user *harness.User, want, param, text string) {
	t.Helper()
	query := url.Values{param: {text}, "sort": {"address"}, "format": {"json"}}
	var exported []harness.Machine
	var got struct{ Machines []harness.Machine }
	exportSheet(user, query).Into(&exported)

	assert.Equal(t, want, hostsOf(listMachines(user, query)), "the list, %s=%s", param, text)
	assert.Equal(t, want, hostsOf(exported), "the export, %s=%s", param, text)
	if command := user.Command("get", "machines", "-o", "json", "--"+param, text); assert.NoError(t, command.Err()) {
		command.Into(&got)
		assert.Equal(t, want, hostsOf(got.Machines), "get, %s=%s", param, text)
	}
}

func TestSearchKnowsTheUsualSpellingsAndPutsExactMatchesFirst(t *testing.T) {
	r := newRack(t)
	r.BootSpec(talossim.NodeSpec{Address: "127.0.1.20", UUID: someUUID})
	r.scan()
	mac := r.Member.MachineAt("127.0.1.20").MACs[0]
	bare := strings.ReplaceAll(mac, ":", "")
	for address, more := range map[string]fields{
		"127.0.1.1":  {"hostname": "web-10", "labels": fields{"gateway": "127.0.1.2", "rack": "a10", "spare for": "CZ2041"}},
		"127.0.1.2":  {"notes": "New fan from Örebro, 50% done. Old card: 0011.2233.44aa"},
		"127.0.1.21": {"hostname": "web-1", "labels": fields{"rack": "a1", "team": `R&D "x"`}},
	} {
		r.Member.AddMachine(r.network, address, more)
	}
	mustImport(t, r.Harness, r.Member, "", "ip,serial,MAC address\n127.0.1.25,CZ2041,B4-96-D8-05-D8-6B\n")

	for want, texts := range map[string][]string{
		"2 1 20 21 25": {"127.0.1.2"},
		"2":            {"127.0.1.2/24", "127.0.1.2:50000", "https://127.0.1.2:50000", "127.000.001.002", "örebro", "new  FAN", "50%", "00:11:22:33:44:AA"},
		"20": {
			mac, bare, strings.ToUpper(strings.ReplaceAll(mac, ":", "-")), bare[:4] + "." + bare[4:8] + "." + bare[8:], bare[6:], "\u200b" + mac + "\n",
			strings.ReplaceAll(someUUID, "-", ""), "{" + strings.ToUpper(someUUID) + "}",
		},
		"25":       {"b496d805d86b", "b496.d805.d86b", "b4:96:d8:05:d8:6b", "b496d8-05d86b"},
		"25 1":     {"cz2041"},
		"21 1":     {"WEB-1", "rack=a1", "rack: a1", "rack a1"},
		"21":       {`r&d "x"`, `"`},
		"20 21 25": {"127.0.1.16/28"},
		"":         {"web_1", "%%", "{", `\`, "ö*", "127.0.2.0/24"},
	} {
		for _, text := range texts {
			assertFinds(t, r.Member, want, "search", text)
		}
	}
	assert.Equal(t, "2", hostsOf(listMachines(r.Member, url.Values{"search": {"127.0.1.2"}, "sort": {"-address"}, "perPage": {"1"}})))
	assert.Equal(t, "21", hostsOf(listMachines(r.Member, url.Values{"search": {"web", "team"}})))
	assert.Empty(t, listMachines(r.Viewer, url.Values{"search": {"web"}}))
	assert.Empty(t, listMachines(r.Guest(), url.Values{"search": {"web"}}))

	for query, want := range map[string]int{
		"search=" + strings.Repeat("x", 301): http.StatusBadRequest, "search=web&page=x": http.StatusBadRequest,
		"search=web&filter=last_run>0": http.StatusBadRequest, "search=web&sort=network.acl_view": http.StatusBadRequest,
		"search=web&filter=cpu_threads>0": http.StatusForbidden, "search=web&page=9223372036854775807": http.StatusOK,
	} {
		assert.Equal(t, want, r.Member.Do(http.MethodGet, harness.Records(collections.Machines)+"?"+query, nil).Status, query)
	}
}

func TestPartsAreFoundOnlyByThoseWhoMayReadThem(t *testing.T) {
	r := newRack(t)
	disk := func(model string) []talossim.Disk {
		return []talossim.Disk{{Name: "sda", Size: 64 << 30, Model: model, Serial: "Z" + model[len(model)-3:] + "X"}}
	}
	schematic := strings.Repeat("c0ffee12", 8)
	r.BootSpec(talossim.NodeSpec{Address: spot1, Disks: disk("Acme Plain 100"), Links: []talossim.Link{{Driver: "igb"}}})
	_, cluster := r.onboard(talossim.ClusterSpec{Name: "prod", ControlPlanes: []talossim.NodeSpec{{
		Address: cp1, Disks: disk("Acme Secret 200"), Links: []talossim.Link{{Driver: "igbvf_x"}},
		Extensions: []talossim.Extension{{Name: "iscsi-tools", Version: "v0.2.0"}}, Schematic: schematic,
	}}})
	r.scan()
	r.sync(cluster)
	r.Member.Share(collections.FieldNetwork, r.network, r.Viewer, collections.LevelEditor)

	asked := []struct{ param, text, all, open string }{
		{"disk", "acme", "1 11", "1"},
		{"disk", "ACME 200", "11", ""},
		{"driver", "igb", "1", "1"},
		{"driver", "igbvf", "11", ""},
		{"extension", "siderolabs/iscsi-tools", "11", ""},
		{"extension", "iscsi-tools v0.3", "", ""},
		{"schematic", schematic[:12], "11", ""},
		{"search", "secret 200", "11", ""},
		{"search", "z200x", "11", ""},
		{"search", "iscsi", "11", ""},
		{"search", schematic, "11", ""},
		{"search", "0ffee12c", "", ""},
	}
	for _, tc := range asked {
		assertFinds(t, r.Member, tc.all, tc.param, tc.text)
		assertFinds(t, r.Viewer, tc.open, tc.param, tc.text)
	}

	type part struct {
		Name     string
		Machines int
	}
	partsOf := func(user *harness.User) (parts map[string][]part) {
		user.Do(http.MethodGet, "/api/talos/machines/parts", nil).Into(&parts)
		return parts
	}
	open := partsOf(r.Viewer)
	assert.Contains(t, partsOf(r.Member)["disk"], part{"Acme Secret 200", 1})
	assert.NotContains(t, open["disk"], part{"Acme Secret 200", 1})
	assert.Empty(t, open["extension"])
	assert.Empty(t, partsOf(r.NewUser("member"))["disk"])
	for _, kind := range []string{"cpu", "nic"} {
		require.Len(t, open[kind], 1, kind)
		assertFinds(t, r.Viewer, "1", kind, open[kind][0].Name)
	}

	// Were an unchanged machine's parts written again, these would come back.
	_, err := r.App.DB().NewQuery("DELETE FROM machine_parts WHERE kind = 'cpu'").Execute()
	require.NoError(t, err)
	r.scan()
	r.sync(cluster)
	assert.Empty(t, partsOf(r.Member)["cpu"])

	r.Member.Release(r.Member.MachineAt(cp1).ID)
	assertFinds(t, r.Member, "1", "disk", "acme")
}

func TestTheMachinesOfAReleaseAreFoundByTheirPartsWithoutAScan(t *testing.T) {
	t.Parallel()
	r, _ := openRelease(t, releasesDir+"/v0.1.0.zip")

	type snapshot struct {
		Machine  string
		Sections struct {
			Hardware struct {
				Data struct{ CPUs []struct{ Model string } }
			}
		}
	}
	snapshots := harness.List[snapshot](r.Admin, collections.Snapshots)
	require.NotEmpty(t, snapshots)
	for _, stored := range snapshots {
		query := url.Values{"cpu": {stored.Sections.Hardware.Data.CPUs[0].Model}, "filter": {"id = '" + stored.Machine + "'"}}
		assert.Len(t, listMachines(r.Admin, query), 1)
	}
	assert.Empty(t, listMachines(r.Admin, url.Values{"cpu": {"Z80"}}))
}

func TestAddressesAndVersionsSortAsSuch(t *testing.T) {
	r := newRack(t)
	for address, version := range map[string]string{"127.0.1.10": "v1.13.2", "127.0.1.9": "v1.13.10", "127.0.1.20": "v1.13.9"} {
		r.BootSpec(talossim.NodeSpec{Address: address, Version: version})
	}
	r.scan()
	r.Member.AddMachine(r.network, "127.0.1.3")

	for query, want := range map[string]string{
		"sort=address": "3 9 10 20", "sort=hostname,-address,id": "20 10 9 3", "sort=talos_version": "3 10 20 9",
		"sort=address&perPage=3&page=2": "20",
		// Whoever pages by a comparison of text gets the order of text.
		"sort=address&filter=address>'127.0.1.10'": "20 3 9",
	} {
		values, err := url.ParseQuery(query)
		require.NoError(t, err)
		assert.Equal(t, want, hostsOf(listMachines(r.Member, values)), query)
	}

	var got struct{ Machines []harness.Machine }
	r.Member.Command("get", "machines", "-o", "json", "--sort", "-talos_version").Into(&got)
	assert.Equal(t, "9 20 10 3", hostsOf(got.Machines))
	assert.ErrorContains(t, r.Member.Command("get", "machines", "--sort", "colour").Err(), `--sort: "colour"`)

	// These are at sites, which the server never dials.
	for _, cidr := range []string{"2001:db8:10::/120", "2001:db8:9::/120", "127.0.10.0/24", "127.0.9.0/24"} {
		r.Member.AddNetwork(cidr, fields{"site": "away"})
	}
	var page struct {
		Items                  []struct{ CIDR string }
		TotalItems, TotalPages int
	}
	r.Member.Do(http.MethodGet, harness.Records(collections.Networks)+"?sort=-cidr&perPage=4", nil).Into(&page)
	assert.Equal(t, []struct{ CIDR string }{{"2001:db8:10::/120"}, {"2001:db8:9::/120"}, {"127.0.10.0/24"}, {"127.0.9.0/24"}}, page.Items)
	assert.Equal(t, []int{5, 2}, []int{page.TotalItems, page.TotalPages})
}

func TestGetNamesTheDeletedClusterOfAnIntent(t *testing.T) {
	r := newRack(t)
	_, cluster := r.onboard(pair())
	r.sync(cluster)
	name := r.Member.Cluster(cluster).Name
	id := r.Member.Create(collections.Intents, fields{"kind": "etcd_snapshot", "cluster": cluster})
	r.Member.Do(http.MethodPost, "/api/talos/intents/"+id+"/cancel", fields{}).Into(nil)
	r.Member.Delete(collections.Clusters, cluster)

	assert.Contains(t, r.Admin.Command("get", "intents").Stdout(), name+" (deleted)")
}
