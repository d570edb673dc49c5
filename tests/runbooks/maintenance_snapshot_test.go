package runbooks_test

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func (r *rig) snapshotFiles() []string {
	files, err := filepath.Glob(filepath.Join(r.secretsDir, r.cluster, "snapshots", "*"))
	require.NoError(r.t, err)

	return files
}

func TestSnapshotsAreVerifiedAndOnlyTheNewestKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})

	first := r.request(intent.EtcdSnapshot, nil, nil)
	r.runUntil(first, "after snapshot 1")
	record := r.run(first)
	files := r.snapshotFiles()
	require.Len(t, files, 1, "a second runner takes no second snapshot")
	assert.Contains(t, record.Steps[0].Message, files[0])

	content, err := os.ReadFile(files[0])
	require.NoError(t, err)
	body := len(content) - sha256.Size
	assert.Equal(t, sha256.Sum256(content[:body]), [sha256.Size]byte(content[body:]))

	byHand := filepath.Join(filepath.Dir(files[0]), "etcd-0-by-hand.snapshot")
	require.NoError(t, os.WriteFile(byHand, nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(files[0]), "."+filepath.Base(files[0])+".123"), nil, 0o600))

	for range 2 {
		r.run(r.request(intent.EtcdSnapshot, nil, nil), "--keep-snapshots", "2")
	}
	assert.Len(t, r.snapshotFiles(), 3)
	assert.NotContains(t, r.snapshotFiles(), files[0])

	last := r.run(r.request(intent.EtcdSnapshot, nil, intent.EtcdSnapshotParams{Keep: 1}))
	files = r.snapshotFiles()
	require.Len(t, files, 2)
	assert.Equal(t, byHand, files[0])
	assert.Contains(t, files[1], last.ID)
}

func TestATruncatedSnapshotStopsAnUpgradeAndCostsNoGoodOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: beforeUpgrade})
	r.run(r.request(intent.EtcdSnapshot, nil, nil))
	good := r.snapshotFiles()
	r.sim.Nodes()[0].SetFault(talossim.Fault{TruncateSnapshot: true})

	id := r.request(intent.UpgradeTalos, nil, intent.UpgradeTalosParams{Version: afterUpgrade})
	r.halts(id, intent.Failed, "truncated", "--keep-snapshots", "1")

	assert.Equal(t, good, r.snapshotFiles())
	assert.Empty(t, r.mutations())
}

func TestARenewedTalosconfigLastsLongerAndGainsNoRole(t *testing.T) {
	t.Parallel()
	type credential struct {
		Role    string `json:"credential_role"`
		Expires string `json:"credential_expires"`
	}
	r := newRig(t, rigSpec{})
	ending := r.Talosconfig(r.sim, talossim.TalosconfigSpec{Roles: []string{"os:reader"}, NotAfter: time.Now().Add(time.Hour)})
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"talosconfig": string(ending)})
	before := r.owner.Cluster(r.cluster)

	r.run(r.request(intent.RenewTalosconfig, nil, intent.RenewTalosconfigParams{Days: 30}))

	renewed := harness.Get[credential](r.owner, collections.Clusters, r.cluster)
	assert.Equal(t, "os:reader", renewed.Role)
	expires, err := time.Parse("2006-01-02 15:04:05.000Z", renewed.Expires)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(30*24*time.Hour), expires, time.Hour)

	after := r.owner.Cluster(r.cluster)
	assert.Equal(t, before.Endpoints, after.Endpoints)
	assert.Empty(t, after.ConnectionError)
	assert.Equal(t, "ready", after.Status)
}
