package fleet_test

import (
	"encoding/json"
	"fmt"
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

type importCounts struct{ Created, Updated, Unchanged int }

type importReport struct {
	Message string
	Counts  importCounts
	Rows    []struct {
		Row             int
		Action, Machine string
		Changes         []string
	}
	Errors []struct {
		Row     int
		Message string
	}
}

// importSheet posts a file as it is, and returns the status with the report or the refusal.
func importSheet(t testing.TB, h *harness.Harness, user *harness.User, query, file string) (int, importReport) {
	t.Helper()

	request, err := http.NewRequest(http.MethodPost, h.URL+"/api/talos/machines/import?"+query, strings.NewReader(file))
	require.NoError(t, err)
	request.Header.Set("Authorization", user.Token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()

	var report importReport
	require.NoError(t, json.NewDecoder(response.Body).Decode(&report))

	return response.StatusCode, report
}

func mustImport(t testing.TB, h *harness.Harness, user *harness.User, query, file string) importCounts {
	t.Helper()

	status, report := importSheet(t, h, user, query, file)
	require.Equal(t, http.StatusOK, status, report.Message)
	require.Empty(t, report.Errors)

	return report.Counts
}

func exportSheet(user *harness.User, query url.Values) harness.Response {
	return user.Do(http.MethodGet, "/api/talos/machines/export?"+query.Encode(), nil)
}

func TestImportAddsMachinesAndAnnotatesKnownOnes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	network := h.Member.AddNetwork(rackCIDR)
	h.Boot(spot1)
	h.Member.Scan(network)
	found := h.Member.MachineAt(spot1)
	h.Member.Update(collections.Machines, found.ID, harness.Fields{"notes": "old", "labels": harness.Fields{"Rack": "z9", "team": "db"}})
	file := "Inventory\n\nIP address;Host;Serial No.;Rack;Notes\n" + spot1 + ";;;a1;new fan\n" + spot2 + ";spare;007;a2;\n"

	assert.Equal(t, importCounts{Created: 1, Updated: 1}, mustImport(t, h, h.Member, "dry_run=true", file))
	require.Len(t, h.Member.Machines(), 1)

	assert.Equal(t, importCounts{Created: 1, Updated: 1}, mustImport(t, h, h.Member, "", file))
	known, added := h.Member.MachineAt(spot1), h.Member.MachineAt(spot2)
	assert.Equal(t, "old\nnew fan", known.Notes)
	assert.Equal(t, map[string]string{"Rack": "a1", "team": "db"}, known.Labels)
	assert.Equal(t, []any{network, "spare", 50000, "unknown", "unassigned"}, []any{added.Network, added.Hostname, added.Port, added.Lifecycle, added.Status})
	assert.Equal(t, map[string]string{"rack": "a2", "serial": "007"}, added.Labels)

	type event struct{ Action, Actor, Machine string }
	events := harness.List[event](h.Member, collections.Events)
	assert.Contains(t, events, event{"machine.created", h.Member.ID, added.ID})

	assert.Equal(t, importCounts{Unchanged: 2}, mustImport(t, h, h.Member, "", file))
	assert.Len(t, harness.List[event](h.Member, collections.Events), len(events))

	assert.Equal(t, importCounts{Updated: 2}, mustImport(t, h, h.Member, "", "uuid,serial,owner\n"+found.UUID+",,ops\n,007,dev\n"))
	assert.Equal(t, "dev", h.Member.MachineAt(spot2).Labels["owner"])

	h.BootSpec(talossim.NodeSpec{Address: spot2, Serial: "007"})
	h.Member.Scan(network)
	assert.Equal(t, "maintenance", h.Member.Machine(added.ID).Lifecycle, "a scan adopts it")
}

func TestABadRowIsNamedAndNothingIsImported(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Member.AddNetwork(rackCIDR)
	h.Admin.AddNetwork(annexCIDR, harness.Fields{"name": "secret"})
	file := "ip,host,notes\n" + spot1 + ",a\n" + annexSpot + ",b\n" + spot1 + ",c\nnonsense,d\n,nobody\n" + spot2 + ",e," + strings.Repeat("x", 20_001)

	status, report := importSheet(t, h, h.Member, "", file)
	assert.Equal(t, http.StatusBadRequest, status)
	for _, want := range []string{"Row 3: No network", "Row 4: Row 2 is about", `Row 5: "nonsense"`, "Row 6: No machine", "Row 7: The notes"} {
		assert.Contains(t, report.Message, want)
	}
	assert.NotContains(t, report.Message, "secret")

	status, report = importSheet(t, h, h.Member, "dry_run=true", file)
	assert.Equal(t, http.StatusOK, status)
	assert.Len(t, report.Errors, 5)

	status, _ = importSheet(t, h, h.Member, "dry_run=yes", "ip\n"+spot1)
	assert.Equal(t, http.StatusBadRequest, status, "a misspelt dry run is no import")
	assert.Empty(t, h.Admin.Machines())
}

func TestImportNeedsWhatAddingByHandNeeds(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	network := h.Admin.AddNetwork(rackCIDR)
	h.Admin.Share(collections.FieldNetwork, network, h.Member, collections.LevelViewer)
	h.Admin.Share(collections.FieldNetwork, network, h.Viewer, collections.LevelEditor)

	for _, user := range []*harness.User{h.Member, h.Viewer} {
		require.Equal(t, http.StatusBadRequest, user.Do(http.MethodPost, harness.Records(collections.Machines), harness.Fields{"network": network, "address": spot1}).Status)
		_, report := importSheet(t, h, user, "", "ip\n"+spot1)
		assert.Contains(t, report.Message, "Row 2: You may not add")
	}
	assert.Equal(t, importCounts{Created: 1}, mustImport(t, h, h.Superuser, "", "ip\n"+spot1))
}

func TestImportChoosesBetweenOverlappingNetworksOnlyWhenTold(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	east := h.Member.AddNetwork(rackCIDR, harness.Fields{"name": "east", "site": "east"})
	west := h.Member.AddNetwork(rackCIDR, harness.Fields{"name": "west", "site": "west"})

	_, report := importSheet(t, h, h.Member, "", "ip\n"+spot1)
	assert.Contains(t, report.Message, `lies in the networks "east" and "west"`)

	assert.Equal(t, importCounts{Created: 1}, mustImport(t, h, h.Member, "site=east", "ip\n"+spot1))
	assert.Equal(t, importCounts{Created: 1}, mustImport(t, h, h.Member, "network="+west, "ip\n"+spot1))
	assert.Equal(t, importCounts{Created: 1}, mustImport(t, h, h.Member, "", "ip,Site\n"+spot2+",West"))
	machines := h.Member.Machines()
	assert.Equal(t, []string{east, west, west}, []string{machines[0].Network, machines[1].Network, machines[2].Network})

	_, report = importSheet(t, h, h.Member, "", "ip,rack\n"+spot1+",a1")
	assert.Contains(t, report.Message, "fits 2 machines")
}

func TestAnExportShowsWhatTheCallerSeesAndImportsUnchanged(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	network := h.Member.AddNetwork(rackCIDR)
	cluster := h.BootCluster(talossim.ClusterSpec{Name: "prod", ControlPlanes: harness.Nodes(cp1), Workers: harness.Nodes(annexSpot)})
	h.Member.Scan(network)
	h.Member.Sync(h.Member.Onboard(h.Talosconfig(cluster), harness.Fields{"name": "hidden-name"}))
	h.Member.AddMachine(network, spot1, harness.Fields{"notes": "=1+1\r\nmore ", "labels": harness.Fields{"IP": "@x", "empty": ""}})
	h.Member.Share(collections.FieldNetwork, network, h.Viewer, collections.LevelViewer)
	require.Empty(t, h.Member.MachineAt(annexSpot).Network)

	for user, count := range map[*harness.User]int{h.Member: 3, h.Viewer: 2, h.NewUser("member"): 0} {
		for _, format := range []string{"csv", "json"} {
			file := exportSheet(user, url.Values{"format": {format}}).Body
			assert.Equal(t, importCounts{Unchanged: count}, mustImport(t, h, user, "", file), format)
			assert.Equal(t, user == h.Member, strings.Contains(file, "hidden-name"))
		}
	}

	type figures struct {
		CPUThreads int `json:"cpu_threads"`
	}
	var own, masked []figures
	member := url.Values{"format": {"json"}, "filter": {`role = "controlplane"`}, "sort": {"network.name,-@rowid"}}
	exportSheet(h.Member, member).Into(&own)
	exportSheet(h.Viewer, member).Into(&masked)
	require.Len(t, own, 1)
	assert.Positive(t, own[0].CPUThreads)
	assert.Equal(t, []figures{{}}, masked)

	file := exportSheet(h.Member, nil).Body
	assert.Contains(t, file, "\"'=1+1\r\nmore\",'@x")
	assert.Equal(t, importCounts{Updated: 1, Unchanged: 2}, mustImport(t, h, h.Member, "", strings.Replace(file, "more", "less", 1)))
	assert.Equal(t, "=1+1\nless", h.Member.MachineAt(spot1).Notes)

	for _, filter := range []string{`last_run > 0`, `cluster.name = "hidden-name"`, `network.acl_edit != ""`, `cpu_threads > 0`, `@collection.clusters.name != ""`, `(`} {
		var listed struct{ TotalItems int }
		query := url.Values{"filter": {filter}, "format": {"json"}}
		list, export := h.Viewer.Do(http.MethodGet, harness.Records(collections.Machines)+"?"+query.Encode(), nil), exportSheet(h.Viewer, query)
		if assert.Equal(t, list.Status, export.Status, filter) && list.Status == http.StatusOK {
			list.Into(&listed)
			export.Into(&masked)
			assert.Len(t, masked, listed.TotalItems, filter)
		}
	}
}

func TestImportFollowsASerialButNotAPlaceholder(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	network := h.Member.AddNetwork(rackCIDR)
	h.BootSpec(talossim.NodeSpec{Address: spot1, Serial: "CZ2041"})
	h.BootSpec(talossim.NodeSpec{Address: spot2, Serial: "Default string"})
	h.Member.Scan(network)

	_, report := importSheet(t, h, h.Member, "", "ip,serial\n"+spot2+",CZ2041")
	assert.Contains(t, report.Message, "Row 2: The serial is that of")

	file := "ip,serial,rack\n" + worker1 + ",cz2041,a1\n" + worker2 + ",Default string,a2\n"
	assert.Equal(t, importCounts{Created: 1, Updated: 1}, mustImport(t, h, h.Member, "", file))
	assert.Equal(t, map[string]string{"rack": "a1"}, h.Member.MachineAt(spot1).Labels)
	assert.Empty(t, h.Member.MachineAt(spot2).Labels)
}

func TestALargeImportGivesWayToARunningIntent(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Member.AddNetwork("127.1.0.0/16")
	cluster := h.Member.Onboard(h.Talosconfig(h.BootCluster(talossim.ClusterSpec{Name: "prod", ControlPlanes: harness.Nodes(cp1)})))
	h.Member.Sync(cluster)
	h.Member.Create(collections.Intents, harness.Fields{"kind": "reboot", "cluster": cluster})
	_, err := h.App.DB().NewQuery("UPDATE intents SET state = 'running'").Execute()
	require.NoError(t, err)

	var file strings.Builder
	for i := 1; i <= 2001; i++ {
		fmt.Fprintf(&file, "127.1.%d.%d\n", i>>8, i&255)
	}
	status, report := importSheet(t, h, h.Member, "", "ip\n"+file.String())
	assert.Equal(t, http.StatusConflict, status)
	assert.Contains(t, report.Message, "An intent is running")
	assert.Equal(t, importCounts{Created: 1}, mustImport(t, h, h.Member, "", "ip\n127.1.0.1"))
}
