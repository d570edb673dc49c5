package hooks_test

import (
	"context"
	"encoding/base64"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
)

type spec = talossim.TalosconfigSpec

// plainSpec is an admin's talosconfig with the control planes as endpoints.
var plainSpec spec

func (a *testApp) addCluster(name, address string) *talossim.Cluster {
	cluster, err := a.fleet.AddCluster(talossim.ClusterSpec{Name: name, ControlPlanes: []talossim.NodeSpec{{Address: address}}})
	require.NoError(a.t, err)
	return cluster
}

func (a *testApp) talosconfig(cluster *talossim.Cluster, spec spec) string {
	file, err := cluster.Talosconfig(spec)
	require.NoError(a.t, err)
	return string(file)
}

func (a *testApp) talosconfigOfAll(clusters ...*talossim.Cluster) string {
	file, err := talossim.Talosconfig(clusters...)
	require.NoError(a.t, err)
	return string(file)
}

// sealed is the cluster's stored talosconfig.
func (a *testApp) sealed(clusterID string) string {
	plain, err := a.jobs.Vault().Open(a, clusterID)
	require.NoError(a.t, err)
	return string(plain)
}

// onDial calls observe before each connection to the simulator.
func onDial(observe func(address string)) option {
	return func(_ *core.BaseAppConfig, config *jobs.Config) {
		dial := config.Dial
		config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			observe(address)
			return dial(ctx, network, address)
		}
	}
}

func TestOnboardingKeepsAndContactsOnlyTheChosenContext(t *testing.T) {
	t.Parallel()
	app := newApp(t, onDial(func(address string) { assert.Equal(t, "127.2.0.1:50000", address) }))
	owner := app.user("member")
	file := app.talosconfigOfAll(app.addCluster("staging", "127.3.0.1"), app.addCluster("prod", "127.2.0.1"))

	owner.create("clusters", object{"name": "a", "talosconfig": file, "context": "nope"}).refuses("context", "no context")
	noCurrent := strings.Replace(file, "context: staging", `context: ""`, 1)
	owner.create("clusters", object{"name": "a", "talosconfig": noCurrent}).refuses("context", "choose one")

	cluster := owner.create("clusters", object{"name": "a", "talosconfig": file, "context": "prod"}).ok()
	assert.Subset(t, cluster, object{
		"talosconfig": "", "has_talosconfig": true, "context": "prod", "endpoints": []any{"127.2.0.1"}, "status": "pending",
		"connection_error": "", "talos_version": talossim.DefaultTalosVersion, "kubernetes_endpoint": "https://127.2.0.1:6443",
		"credential_role": "os:admin",
	})
	assert.NotEmpty(t, cluster["credential_expires"])
	id := cluster["id"].(string)
	assert.NotContains(t, app.sealed(id), "staging")

	assert.Equal(t, "prod", owner.update("clusters", id, object{"talosconfig": file}).ok()["context"], "a renewal stays with its context")
	owner.update("clusters", id, object{"context": "staging"}).refuses("context", "provide the talosconfig again")
}

func TestOnboardingTakesTheFileAsTheBrowserSendsIt(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	file := strings.ReplaceAll(app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec), "\n", "\r\n")
	fromPowerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(file))
	require.NoError(t, err)

	cluster := app.user("member").create("clusters", object{"name": "a", "talosconfig": base64.StdEncoding.EncodeToString(fromPowerShell)})
	assert.Equal(t, talossim.DefaultTalosVersion, cluster.ok()["talos_version"])
}

func TestAFileThatCanNeverWorkIsRefusedAndTheStoredOneKept(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner, prod := app.user("member"), app.addCluster("prod", "127.2.0.1")
	id := owner.create("clusters", object{"name": "prod", "talosconfig": app.talosconfig(prod, plainSpec)}).id()
	stored := app.sealed(id)
	kubeconfig, err := prod.Kubeconfig()
	require.NoError(t, err)
	tomorrow := time.Now().Add(24 * time.Hour)

	for reason, file := range map[string]string{
		"blank":         "\n",
		"kubeconfig":    string(kubeconfig),
		"Omni":          "context: o\ncontexts:\n  o:\n    auth:\n      siderov1:\n        identity: a@example.com\n",
		"expired":       app.talosconfig(prod, spec{NotAfter: time.Now().Add(-time.Hour)}),
		"not yet valid": app.talosconfig(prod, spec{NotBefore: tomorrow}),
		"1 MiB":         strings.Repeat("#", 1<<20+1),
	} {
		owner.create("clusters", object{"name": "new", "talosconfig": file}).refuses("talosconfig", reason)
		owner.update("clusters", id, object{"talosconfig": file}).refuses("talosconfig", reason)
	}
	// A good file in a save that fails for another reason is not stored either.
	owner.update("clusters", id, object{"talosconfig": app.talosconfig(prod, plainSpec), "name": ""}).refuses("name", "blank")
	owner.update("clusters", id, object{"talosconfig": "", "description": "empty means keep"}).ok()

	assert.Equal(t, stored, app.sealed(id))
	assert.Equal(t, 1, owner.count("clusters"))
}

func TestMissingOrPlaceholderEndpointsAreAskedFor(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner, prod := app.user("member"), app.addCluster("prod", "127.2.0.1")
	create := func(inFile []string, given any) reply {
		return owner.create("clusters", object{"name": "prod", "talosconfig": app.talosconfig(prod, spec{Endpoints: inFile}), "endpoints": given})
	}
	create([]string{}, nil).refuses("endpoints", "no endpoints")
	create([]string{"127.0.0.1"}, nil).refuses("endpoints", "placeholder")
	create([]string{"localhost"}, []string{}).refuses("endpoints", "placeholder")
	create([]string{"https://127.2.0.1:6443"}, nil).refuses("endpoints", "Kubernetes API")
	create([]string{}, object{"a": 1}).refuses("endpoints", "list of addresses")

	cluster := create([]string{"https://127.2.0.1:6443"}, "https://127.2.0.1:50000, 127.2.0.1").ok()
	assert.Subset(t, cluster, object{"endpoints": []any{"127.2.0.1"}, "connection_error": ""})
	id := cluster["id"].(string)
	owner.update("clusters", id, object{"endpoints": []string{}}).refuses("endpoints", "at least one")
	owner.update("clusters", id, object{"kubernetes_endpoint": "http://127.2.0.1"}).refuses("kubernetes_endpoint", "https")
	assert.Equal(t, "https://[::1]:6443", owner.update("clusters", id, object{"kubernetes_endpoint": "::1"}).ok()["kubernetes_endpoint"])
}

func TestLoopbackWithAPortIsAForwardedEndpointAndNoPlaceholder(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	file := app.talosconfig(app.addCluster("prod", "127.2.0.1"), spec{Endpoints: []string{"127.0.0.1:50000"}})
	cluster := app.user("member").create("clusters", object{"name": "prod", "talosconfig": file}).ok()
	assert.Equal(t, []any{"127.0.0.1"}, cluster["endpoints"])
}

func TestRenewalFollowsTheFileButKeepsAddressesThatPeopleChose(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner, prod := app.user("member"), app.addCluster("prod", "127.2.0.1")
	id := owner.create("clusters", object{"name": "prod", "talosconfig": app.talosconfig(prod, plainSpec), "kubernetes_endpoint": "k8s.test"}).id()
	renew := func(body object, inFile ...string) any {
		body["talosconfig"] = app.talosconfig(prod, spec{Endpoints: append([]string{}, inFile...)})
		cluster := owner.update("clusters", id, body).ok()
		assert.Equal(t, "https://k8s.test:6443", cluster["kubernetes_endpoint"])
		return cluster["endpoints"]
	}
	assert.Equal(t, []any{"127.2.0.2"}, renew(object{}, "127.2.0.2"))
	assert.Equal(t, []any{"127.2.0.2"}, renew(object{}))
	assert.Equal(t, []any{"127.2.0.1"}, renew(object{"endpoints": "127.2.0.1"}, "127.2.0.3"))
	assert.Equal(t, []any{"127.2.0.1"}, renew(object{}, "127.2.0.4"))
	assert.Equal(t, []any{"127.2.0.5"}, renew(object{"endpoints": []string{}}, "127.2.0.5"))
}

func TestAnUnreachableClusterIsSavedWithTheCause(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner, prod := app.user("member"), app.addCluster("prod", "127.2.0.1")
	prod.Nodes()[0].SetFault(talossim.Fault{Down: true})
	cluster := owner.create("clusters", object{"name": "prod", "talosconfig": app.talosconfig(prod, plainSpec)}).ok()
	assert.Equal(t, true, cluster["has_talosconfig"])
	assert.Contains(t, cluster["connection_error"], "refused")

	prod.Nodes()[0].SetFault(talossim.Fault{})
	renewed := owner.update("clusters", cluster["id"].(string), object{"talosconfig": app.talosconfig(prod, spec{Roles: []string{"os:reader"}})})
	assert.Subset(t, renewed.ok(), object{"connection_error": "", "credential_role": "os:reader"})
}

func TestAReplacementThatFailsVerificationLeavesTheWorkingOne(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	id := owner.create("clusters", object{"name": "prod", "talosconfig": app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec)}).id()
	stored, before := app.sealed(id), owner.view("clusters", id).ok()
	regenerated := app.talosconfig(app.addCluster("again", "127.3.0.1"), spec{Endpoints: []string{"127.2.0.1"}})

	owner.update("clusters", id, object{"talosconfig": regenerated}).refuses("talosconfig", "stored one was kept")
	assert.Equal(t, stored, app.sealed(id))
	assert.Equal(t, before, owner.view("clusters", id).ok())

	owner.update("clusters", id, object{"clear_talosconfig": true}).ok()
	assert.Contains(t, owner.update("clusters", id, object{"talosconfig": regenerated}).ok()["connection_error"], "CA")
}

func TestOneCAHasOneClusterAndOnlyItsOwnerChangesIt(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	prod, other := app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec), app.talosconfig(app.addCluster("other", "127.3.0.1"), plainSpec)
	id := owner.create("clusters", object{"name": "prod"}).id()
	editor := owner.share("cluster", id, "editor")
	editor.update("clusters", id, object{"talosconfig": prod}).is(http.StatusForbidden)
	owner.update("clusters", id, object{"talosconfig": prod}).ok()

	owner.create("clusters", object{"name": "twin", "talosconfig": prod}).refuses("talosconfig", `the cluster "prod"`)
	app.user("member").create("clusters", object{"name": "twin", "talosconfig": prod}).refuses("talosconfig", "not shared with you")
	editor.update("clusters", id, object{"talosconfig": other}).is(http.StatusForbidden)
	editor.update("clusters", id, object{"talosconfig": prod, "clear_talosconfig": true}).refuses("talosconfig", "not both")

	cleared := editor.update("clusters", id, object{"clear_talosconfig": true}).ok()
	assert.Subset(t, cleared, object{"has_talosconfig": false, "clear_talosconfig": false, "credential_expires": ""})
	_, err := app.jobs.Vault().Open(app, id)
	require.ErrorContains(t, err, "no talosconfig")
	editor.post("/clusters/"+id+"/sync", nil).refuses("", "no talosconfig")

	editor.update("clusters", id, object{"talosconfig": other}).is(http.StatusForbidden)
	editor.update("clusters", id, object{"talosconfig": prod}).ok()
	assert.Subset(t, owner.update("clusters", id, object{"talosconfig": other}).ok(), object{"context": "other", "endpoints": []any{"127.3.0.1"}})
}

func TestAClusterWithASiteIsNotDialled(t *testing.T) {
	t.Parallel()
	app := newApp(t, onDial(func(address string) { t.Errorf("dialled %s", address) }))
	file := app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec)
	cluster := app.user("member").create("clusters", object{"name": "prod", "talosconfig": file, "site": "depot"})
	assert.Subset(t, cluster.ok(), object{"has_talosconfig": true, "connection_error": ""})
}

func TestOthersWriteWhileOnboardingDialsAndLoseNothing(t *testing.T) {
	t.Parallel()
	var app *testApp
	app = newApp(t, onDial(func(string) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		_, err := app.DB().Update("clusters", object{"kubernetes_version": "v1.35.0"}, nil).WithContext(ctx).Execute()
		assert.NoError(t, err)
	}))
	owner, file := app.user("member"), app.talosconfig(app.addCluster("prod", "127.2.0.1"), plainSpec)
	id := owner.create("clusters", object{"name": "prod"}).id()
	assert.Subset(t, owner.update("clusters", id, object{"talosconfig": file}).ok(), object{"kubernetes_version": "v1.35.0", "has_talosconfig": true})
}

func TestListingContextsStoresAndDialsNothing(t *testing.T) {
	t.Parallel()
	app := newApp(t, onDial(func(address string) { t.Errorf("dialled %s", address) }))
	member, prod := app.user("member"), app.addCluster("prod", "127.2.0.1")
	list := func(file string) reply { return member.post("/talosconfig/contexts", object{"talosconfig": file}) }

	preview := list(app.talosconfigOfAll(app.addCluster("staging", "127.3.0.1"), prod)).ok()
	assert.Equal(t, "staging", preview["current"])
	require.Len(t, preview["contexts"], 2)
	assert.Subset(t, preview["contexts"].([]any)[0],
		object{"name": "prod", "endpoints": []any{"127.2.0.1"}, "role": "os:admin", "problem": "", "needs_endpoints": false})

	old := list(app.talosconfig(prod, spec{Endpoints: []string{"127.0.0.1"}, NotAfter: time.Now().Add(-time.Hour)})).ok()["contexts"].([]any)[0]
	assert.Subset(t, old, object{"endpoints": []any{}, "needs_endpoints": true})
	assert.Contains(t, old.(object)["problem"], "expired")

	list("").refuses("talosconfig", "blank")
	assert.Zero(t, member.count("clusters"))
}
