//go:build unix

package program_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// shell runs commands with a user's server and token in its variables.
type shell struct {
	client
	dir string
}

func (c client) shell() shell { return shell{c, c.t.TempDir()} }

func (s shell) line(args ...string) []string {
	return append([]string{"TALOS_MANAGER_URL=" + s.url, "TALOS_MANAGER_TOKEN=" + s.token}, args...)
}

func (s shell) output(args ...string) string {
	s.t.Helper()
	return succeed(s.t, s.dir, s.line(args...)...).Stdout()
}

func (s shell) fails(want string, args ...string) {
	s.t.Helper()
	fail(s.t, s.dir, want, s.line(args...)...)
}

// records runs `get` and decodes its JSON.
func (s shell) records(collection string, args ...string) []record {
	s.t.Helper()
	var document map[string][]record
	require.NoError(s.t, json.Unmarshal([]byte(s.output(append([]string{"get", collection, "-o", "json"}, args...)...)), &document))
	require.NotNil(s.t, document[collection], "even an empty result is a list")
	return document[collection]
}

// stockRacks adds two networks and four machines by hand. Nothing dials them.
func stockRacks(c client) {
	north := c.create("networks", record{"name": "North", "cidr": "127.20.1.0/24", "site": "oslo"})
	south := c.create("networks", record{"name": `Örebro, "south"`, "cidr": "127.20.2.0/24"})
	for _, machine := range []record{
		{"network": north, "address": "127.20.1.10", "hostname": "web-10", "labels": record{"rack": "a1", "upgrade-order": "last"}},
		{"network": north, "address": "127.20.1.9", "hostname": "web-9", "labels": record{"rack": "a10", "cost centre": `R&D "50%" \`}},
		{"network": south, "address": "127.20.2.1", "hostname": "db-1", "labels": record{"sub-rack": "a1", "note": `"rack":"a1"`}},
		{"network": south, "address": "127.20.2.2"},
	} {
		c.create("machines", machine)
	}
}

func TestGetFiltersMachines(t *testing.T) {
	t.Parallel()
	s := startServer(t, t.TempDir()).setUp().shell()
	stockRacks(s.client)

	for _, tc := range []struct {
		args []string
		want string
	}{
		{nil, "1.9 1.10 2.1 2.2"},
		{[]string{"WEB-10", "127.20.2.2", "127.20.1.10"}, "1.10 2.2"},
		{[]string{"--network", "north"}, "1.9 1.10"},
		{[]string{"--network", `Örebro, "south"`, "--network", "north", "--search", "-1"}, "1.10 2.1"},
		{[]string{"--site", "oslo"}, "1.9 1.10"},
		{[]string{"--site", "nowhere"}, ""},
		{[]string{"--label", "rack"}, "1.9 1.10"},
		{[]string{"--label", "rack=a1"}, "1.10"},
		{[]string{"--label", "rack", "--label", "upgrade-order=last"}, "1.10"},
		{[]string{"--label", `cost centre=R&D "50%" \`}, "1.9"},
		{[]string{"--search", "%"}, "1.9"}, // in a label
		{[]string{"--search", "web_9"}, ""},
		{[]string{"--lifecycle", "maintenance,Unknown", "--search", "db"}, "2.1"},
		{[]string{"--network", "north", "--filter", `hostname = "web-9" || hostname = "db-1" // two`}, "1.9"},
	} {
		addresses := strings.Join(column(s.records("machines", tc.args...), "address"), " ")
		assert.Equal(t, tc.want, strings.ReplaceAll(addresses, "127.20.", ""), tc.args)
	}

	assert.Equal(t, []string{`Örebro, "south"`, "North"}, column(s.records("networks", `Örebro, "south"`, "127.20.1.0/24"), "name"))
	assert.Equal(t, []string{"North"}, column(s.records("networks", "--site", "oslo"), "name"))
	assert.Regexp(t, `\AADDRESS +HOSTNAME .*\n127.20.1.10 +web-10 +unknown +North +- +- +unassigned +- +rack=a1,upgrade-order=last\n\z`,
		s.output("get", "machine", "web-10"))

	var document map[string][]record
	require.NoError(t, yaml.Unmarshal([]byte(s.output("get", "machines", "-o", "yaml")), &document))
	assert.Equal(t, s.records("machines"), document["machines"])

	nothing := succeed(t, s.dir, s.line("get", "machines", "--role", "worker")...)
	assert.Empty(t, nothing.Stdout())
	assert.Equal(t, "No machine matches.\n", nothing.Stderr())

	s.fails(`did you mean "machines"?`, "get", "machnes", "-o", "json")
	s.fails(`machine "web-1" not found`, "get", "machines", "web-9", "web-1")
	s.fails("does not match the filters", "get", "machines", "db-1", "--network", "north")
	s.fails(`--cluster: cluster "prod" not found`, "get", "machines", "--cluster", "prod")
	s.fails("--cluster: the value is empty", "get", "machines", "--cluster", "")
	s.fails(`"blank" is not one of maintenance, provisioned`, "get", "machines", "--lifecycle", "blank")
	s.fails("is not a version", "get", "machines", "--version", "latest")
	s.fails("--filter: ", "get", "machines", "--filter", "hostname ==")
	s.fails("a field that does not exist", "get", "machines", "--filter", `hostnme = "a"`)
	s.fails("does not accept the token", "get", "machines", "--token", "tm_wrong")
}

func TestGetShowsEachUserTheirPartOfTheFleet(t *testing.T) {
	t.Parallel()
	d := startDemo(t, t.TempDir())
	admin, viewer := d.as(t, "admin").shell(), d.as(t, "viewer").shell()

	clusters := admin.records("clusters")
	require.Equal(t, []string{"production", "staging"}, column(clusters, "name"))
	production, staging := clusters[0], clusters[1]
	assert.Regexp(t, `\nproduction +ready +6 +v1.13.9 `, admin.output("get", "clusters"))
	assert.Equal(t, []string{"staging"}, column(admin.records("clusters", "--status", "degraded", "--version", "1.12"), "name"))
	assert.Empty(t, admin.records("clusters", "--version", "1.1"))
	assert.Contains(t, column(admin.records("clusters", "--kubernetes-version", staging.text("kubernetes_version")), "name"), "staging")
	assert.Len(t, admin.records("machines", "--cluster", "production", "--role", "control-plane", "--version", "1.13.9"), 3)

	sick := admin.records("machines", "--status", "not-ready")
	require.Equal(t, []string{"staging"}, column(sick, "cluster_name"))
	assert.Equal(t, sick, admin.records("machines", strings.ToUpper(sick[0].text("uuid"))))
	mac := sick[0]["macs"].([]any)[0].(string)
	assert.Equal(t, sick, admin.records("machines", "--search", strings.ReplaceAll(mac, ":", "-")))

	assert.Equal(t, []string{"production"}, column(viewer.records("clusters"), "name"))
	viewer.fails(`cluster "staging" not found`, "get", "clusters", "staging")
	viewer.fails("Only admins filter", "get", "machines", "--filter", "cpu_threads > 0")
	member := d.as(t, "member").shell()
	assert.NotEmpty(t, member.records("machines", "--filter", `cluster = "" && cpu_threads > 0`))

	dropped := admin.create("intents", record{"kind": "etcd_snapshot", "cluster": production["id"]})
	admin.post("/api/talos/intents/"+dropped+"/cancel", record{})
	first := admin.create("intents", record{"kind": "reboot", "cluster": staging["id"], "machine": sick[0]["id"]})
	second := admin.create("intents", record{"kind": "etcd_snapshot", "cluster": staging["id"], "after": []string{first}})
	assert.Equal(t, []string{dropped, first, second}, column(admin.records("intents"), "id"))
	assert.Equal(t, []string{first, second}, column(admin.records("intents", "--state", "open"), "id"))
	assert.Equal(t, []string{second}, column(admin.records("intents", "--kind", "etcd_snapshot", "--cluster", "staging"), "id"))
	assert.Regexp(t, first+" +reboot +staging +"+sick[0].text("hostname")+" .*\n"+second+" .* waits for "+first+"\n", admin.output("get", "intents"))
	assert.ElementsMatch(t, []string{first, second}, admin.completions("run", ""))

	admin.create("shares", record{
		"network": sick[0]["network"], "user": viewer.get("/api/talos/me")["id"], "level": "viewer",
	})
	assert.Contains(t, viewer.output("get", "machines", sick[0].text("id")), "(not shared)")
}
