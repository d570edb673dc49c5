package fleet_test

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/datadir"
	"talos-manager/tests/internal/harness"
)

var releaseToKeep = flag.String("release", "", "keep a data directory of this version in "+releasesDir)

// No credential of a kept release may expire while the project lives.
var (
	longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	farOff  = longAgo.AddDate(100, 0, 0)
)

func TestKeepThisRelease(t *testing.T) {
	if *releaseToKeep == "" {
		t.Skip("this makes a fixture, when given -release VERSION")
	}
	r := newRack(t)
	kept := release{Visible: map[string]map[string][]string{}, Records: map[string][]fields{}}
	kept.CACertificate, kept.CAKey = lastingAuthority(t)
	talosconfig := r.Talosconfig(kept.boot(r.Harness), talossim.TalosconfigSpec{NotBefore: longAgo, NotAfter: farOff})

	in := r.subscribe(nil)
	kept.Webhook, kept.Network = in.webhook, r.network
	kept.Cluster = r.Member.Onboard(talosconfig, fields{"name": "prod", "description": "Größe: 2 Knoten"})
	r.recordMachines(kept.Cluster)
	r.recordIntents(t, kept.Cluster, r.File(talosconfig))
	team := r.Member.Create(collections.Teams, fields{"name": "on call", "members": []string{r.Viewer.ID}})
	r.Member.Create(collections.Shares, fields{"cluster": kept.Cluster, "team": team, "level": "viewer"})
	neighbour := r.NewUser(collections.RoleMember)
	r.Member.Share(collections.FieldNetwork, r.network, neighbour, collections.LevelEditor)
	var issued struct{ Token string }
	r.Member.Do(http.MethodPost, "/api/talos/tokens", fields{"name": "script", "expires": farOff}).Into(&issued)
	kept.Token, kept.Superuser = issued.Token, r.Superuser.Email
	r.settled(in)

	db := datadir.Of(t, r.App)
	db.RequireSound()
	for _, table := range db.Tables() {
		require.NotEmpty(t, db.Column("SELECT rowid FROM "+table), "add to this test what fills %s", table)
	}
	kept.describe(t, r.Harness, r.Admin, r.Member, r.Viewer, neighbour)
	r.Stop()
	kept.save(t, r.DataDir)
}

func lastingAuthority(t *testing.T) (certificate, key []byte) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"talos"}}, NotBefore: longAgo, NotAfter: farOff,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)

	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "ED25519 PRIVATE KEY", Bytes: key})
}

// recordMachines leaves a machine of each lifecycle.
func (r rack) recordMachines(cluster string) {
	gone := r.Boot(spot2)
	r.Member.AddMachine(r.network, lastSpot, fields{"hostname": "on order"})
	r.scan()
	gone.Unplug()
	r.scan()
	r.sync(cluster)
	r.annotate(worker1)
}

// recordIntents leaves a patch, an intent that is done, and an approved one whose runner holds the lease.
func (r rack) recordIntents(t *testing.T, cluster, talosconfig string) {
	t.Helper()
	r.Member.Create(collections.Patches, fields{"cluster": cluster, "name": "labels", "body": "machine:\n  nodeLabels:\n    rack: four\n"})
	request := func() string {
		return r.Member.Create(collections.Intents, fields{"kind": intent.Reboot, "cluster": cluster, "machine": r.Member.MachineAt(worker1).ID})
	}
	run := func(args ...string) *harness.Command {
		return r.Member.Command(append([]string{"run", "--talosconfig", talosconfig, "--poll", "20ms"}, args...)...)
	}
	run(request(), "--yes").Into(nil)
	r.sync(cluster)

	open := request()
	var plan intent.Plan
	run(open, "--dry-run", "-o", "json").Into(&plan)
	r.Member.Do(http.MethodPost, "/api/talos/intents/"+open+"/plan", intent.Call{Runner: "runner", Plan: &plan}).Into(nil)
	r.Member.Do(http.MethodPost, "/api/talos/intents/"+open+"/approve", fields{}).Into(nil)
	r.Member.Do(http.MethodPost, "/api/talos/intents/"+open+"/lease", intent.Call{Runner: "runner"}).Into(nil)
}

// describe notes every record, and which of them each user sees.
func (kept *release) describe(t *testing.T, h *harness.Harness, users ...*harness.User) {
	t.Helper()
	all, err := h.App.FindAllCollections(core.CollectionTypeBase, core.CollectionTypeAuth)
	require.NoError(t, err)
	for _, user := range users {
		kept.Visible[user.Email] = map[string][]string{}
	}
	for _, collection := range all {
		if collection.System {
			continue
		}
		kept.Records[collection.Name] = harness.List[fields](h.Superuser, collection.Name)
		for _, user := range users {
			kept.Visible[user.Email][collection.Name] = visibleIDs(user, collection.Name)
		}
	}
}

func (kept *release) save(t *testing.T, dataDir string) {
	t.Helper()
	manifest, err := json.MarshalIndent(kept, "", "\t")
	require.NoError(t, err)
	dir := filepath.Dir(dataDir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, manifestFile), manifest, 0o600))

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	require.NoError(t, archive.AddFS(os.DirFS(dir)))
	require.NoError(t, archive.Close())
	require.NoError(t, os.MkdirAll(releasesDir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(releasesDir, *releaseToKeep+".zip"), packed.Bytes(), 0o644))
}
