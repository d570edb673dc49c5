package fleet_test

import (
	"archive/zip"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/datadir"
	"talos-manager/tests/internal/harness"
)

const (
	releasesDir  = "testdata/releases"
	manifestFile = "manifest.json"
)

// release says what a kept data directory holds. Old manifests never change, so only add to it.
type release struct {
	// Records are by collection, as the superuser read them.
	Records map[string][]fields
	// Visible has the ids that each user saw, by email and collection.
	Visible map[string]map[string][]string

	Superuser, Token          string
	Network, Cluster, Webhook string
	// The authority of the simulated cluster, which guards nothing else.
	CACertificate, CAKey []byte
}

// boot starts the machines that answered last, and returns their cluster.
func (kept *release) boot(h *harness.Harness) *talossim.Cluster {
	node := func(address, hostname, number string) []talossim.NodeSpec {
		return []talossim.NodeSpec{{Address: address, Hostname: hostname, UUID: someUUID[:len(someUUID)-2] + number}}
	}
	h.BootSpec(node(spot1, "", "01")[0])

	return h.BootCluster(talossim.ClusterSpec{
		Name: "prod", CACertificate: kept.CACertificate, CAKey: kept.CAKey,
		ControlPlanes: node(cp1, "cp-1", "02"), Workers: node(worker1, "worker-1", "03"),
	})
}

func visibleIDs(user *harness.User, collection string) (ids []string) {
	for _, record := range harness.List[struct{ ID string }](user, collection) {
		ids = append(ids, record.ID)
	}

	return ids
}

// openRelease starts a server on a copy of a kept data directory.
func openRelease(t *testing.T, path string) (r rack, kept release) {
	t.Helper()
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	manifest, err := os.ReadFile(filepath.Join(dir, manifestFile))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(manifest, &kept))

	h := harness.New(t)
	h.Stop()
	h.DataDir = filepath.Join(dir, "pb_data")
	const forEver = 100 * 365
	h.Start(func(config *jobs.Config) { config.Keep = jobs.Retention{EventDays: forEver, DeliveryDays: forEver} })
	h.Superuser = h.SignIn(core.CollectionNameSuperusers, kept.Superuser)
	h.Admin, h.Member = h.Superuser, h.Guest()
	h.Member.Token = kept.Token

	return rack{Harness: h, network: kept.Network}, kept
}

func TestTheDataOfEveryReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(releasesDir + "/*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, paths)

	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r, kept := openRelease(t, path)

			datadir.Of(t, r.App).RequireSound()
			kept.assertRecords(t, r)
			for email, visible := range kept.Visible {
				user := r.SignIn(collections.Users, email)
				for collection, ids := range visible {
					assert.Equal(t, ids, visibleIDs(user, collection), "the %s that %s sees", collection, email)
				}
			}
			kept.assertWorkGoesOn(t, r)
		})
	}
}

// assertRecords allows new fields, and nothing else.
func (kept *release) assertRecords(t *testing.T, r rack) {
	t.Helper()
	require.NotEmpty(t, kept.Records)
	for collection, records := range kept.Records {
		now := harness.List[fields](r.Superuser, collection)
		require.Len(t, now, len(records), collection)
		for i, record := range records {
			assert.Subset(t, now[i], record, "%s %s", collection, record["id"])
		}
	}
}

// assertWorkGoesOn uses each secret: the API token, the talosconfig, and the webhook's.
func (kept *release) assertWorkGoesOn(t *testing.T, r rack) {
	t.Helper()
	kept.boot(r.Harness)
	machines := r.byAddress(idOf)

	assert.Equal(t, counts{"already_here": 2}, r.sync(kept.Cluster))
	assert.Equal(t, "ready", r.Member.Cluster(kept.Cluster).Status)
	r.scan()
	assert.Equal(t, machines, r.byAddress(idOf))

	target := r.subscribe(nil)
	url := harness.Get[struct{ URL string }](r.Admin, collections.Webhooks, target.webhook).URL
	r.Admin.Update(collections.Webhooks, kept.Webhook, fields{"url": url})
	r.Admin.Do(http.MethodPost, "/api/talos/webhooks/"+kept.Webhook+"/test", nil).Into(nil)
	r.Eventually("the webhook is called", func() bool { return len(target.received()) > 0 })
	assert.True(t, target.received()[0].isSignedWith(signingKey))
	datadir.Of(t, r.App).RequireSound()
}
