package fleet_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func tryOpen(user *harness.User, collection, id string, body any) harness.Response {
	return user.Do(http.MethodPost, "/api/talos/"+collection+"/"+id+"/runs", body)
}

func openRun(user *harness.User, collection, id string, body any) string {
	var opened struct{ Run harness.Run }
	tryOpen(user, collection, id, body).Into(&opened)

	return opened.Run.ID
}

func postSeen(user *harness.User, run string, observation any) harness.Response {
	return user.Do(http.MethodPost, "/api/talos/runs/"+run+"/observations", fields{"observation": observation})
}

func postProgress(user *harness.User, run string, done, total int) int {
	return user.Do(http.MethodPost, "/api/talos/runs/"+run+"/progress", fields{"done": done, "total": total}).Status
}

func overlaid(base, more fields) fields {
	maps.Copy(base, more)

	return base
}

func blankAt(address string, more fields) fields {
	return overlaid(fields{"address": address, "mode": "maintenance", "node": fields{"uuid": someUUID}}, more)
}

func sighted(sightings ...fields) fields {
	return fields{"port": 50000, "responses": 32, "sightings": sightings}
}

func attest(t *testing.T, talosconfig []byte, subject string) fields {
	file, err := talosx.ParseTalosconfig(talosconfig)
	require.NoError(t, err)
	credential, err := file.Credential("")
	require.NoError(t, err)
	attestation, err := credential.Attest(subject)
	require.NoError(t, err)

	return fields{"attestation": attestation}
}

// refuses checks that each observation is refused for its reason, and that nothing is written.
func (r rack) refuses(t *testing.T, run string, observations map[string]any) {
	for reason, observation := range observations {
		response := postSeen(r.Member, run, observation)
		assert.Equal(t, http.StatusBadRequest, response.Status, reason)
		assert.Contains(t, response.Body, reason)
	}
	assert.Empty(t, r.Admin.Machines())
	assert.Equal(t, "running", r.Member.Run(run).State)
}

func TestAPostedScanIsCheckedBeforeAnythingIsWritten(t *testing.T) {
	r := newSite(t)
	run := openRun(r.Member, collections.Networks, r.network, nil)
	good := blankAt(spot1, nil)
	beside := func(more fields) fields { return sighted(good, blankAt(spot2, more)) }
	hugeDisks := fields{"disks": slices.Repeat([]fields{{"model": strings.Repeat("x", 4000)}}, 200)}

	r.refuses(t, run, map[string]any{
		annexSpot + " is outside":     sighted(good, blankAt(annexSpot, nil)),
		"127.0.9.9 is outside":        overlaid(sighted(good), fields{"silence": fields{"127.0.9.9": "refused"}}),
		"port 50001":                  overlaid(sighted(good), fields{"port": 50001}),
		spot1 + " is listed twice":    sighted(good, blankAt(spot2, nil), good),
		spot2 + " is listed twice":    overlaid(beside(nil), fields{"silence": fields{spot2: "refused"}}),
		"0 responses":                 overlaid(sighted(good), fields{"responses": 0}),
		"33 responses":                overlaid(sighted(good), fields{"responses": 33}),
		"mode must be":                beside(fields{"mode": "asleep"}),
		"must have a node":            beside(fields{"node": nil}),
		"no node and no snapshot":     beside(fields{"mode": "provisioned"}),
		"not in hex":                  beside(fields{"certificate": fields{"issuer_key_id": "xyz"}}),
		"role must be":                beside(fields{"node": fields{"role": "chief"}}),
		"control characters":          beside(fields{"node": fields{"hostname": "a\x1b[2J"}}),
		"name is longer than 253":     beside(fields{"node": fields{"serial": strings.Repeat("x", 254)}}),
		"text is longer than 4096":    beside(fields{"snapshot": fields{"disks": fields{"error": strings.Repeat("x", 4097)}}}),
		"disks section is larger":     beside(fields{"snapshot": fields{"disks": fields{"data": hugeDisks}}}),
		"missing or has a zone":       beside(fields{"node": fields{"addresses": []string{"::1%eth0"}}}),
		"more than 65536 items":       beside(fields{"node": fields{"macs": make([]string, 65537)}}),
		"too many items":              fields{"padding": strings.Repeat("{", 1<<20)},
		"cannot be read":              "text",
		"either an observation or an": nil,
	})

	postSeen(r.Member, run, sighted(good)).Into(nil)
	assert.Equal(t, someUUID, r.Member.MachineAt(spot1).UUID)
}

func TestAPostLargerThanTheLimitIsRefusedUnread(t *testing.T) {
	r := newSite(t)
	run := openRun(r.Member, collections.Networks, r.network, nil)
	request, err := http.NewRequest(http.MethodPost, r.URL+"/api/talos/runs/"+run+"/observations", rand.Reader)
	require.NoError(t, err)
	request.ContentLength = jobs.MaxPostSize + 1
	request.Header = http.Header{"Authorization": {r.Member.Token}, "Expect": {"100-continue"}}

	response, err := (&http.Transport{ExpectContinueTimeout: harness.Patience, DisableKeepAlives: true}).RoundTrip(request)

	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode)
}

func TestAPostedSyncIsCheckedBeforeAnythingIsWritten(t *testing.T) {
	r := newSite(t)
	talosconfig := r.Talosconfig(r.BootCluster(pair()))
	id := r.Member.Onboard(talosconfig, atEdge)
	other := r.Talosconfig(r.BootCluster(talossim.ClusterSpec{Name: "other", ControlPlanes: harness.Nodes(cp2)}))
	for reason, body := range map[string]any{
		"missing or damaged": nil, "signature is wrong": attest(t, talosconfig, "another cluster"), "not of the cluster's CA": attest(t, other, id),
	} {
		assert.Contains(t, tryOpen(r.Member, collections.Clusters, id, body).Body, reason)
	}
	require.Empty(t, r.Member.Runs())

	node := fields{"hostname": "cp", "addresses": []string{cp1}}
	good := fields{"target": cp1, "node": node}
	answers := func(more ...fields) fields { return fields{"answers": append(more, good)} }
	r.refuses(t, openRun(r.Member, collections.Clusters, id, attest(t, talosconfig, id)), map[string]any{
		"must have answered":        fields{},
		"listed twice":              answers(good),
		"has no target":             answers(fields{"node": node}),
		"either a node or an error": answers(fields{"target": cp2}),
		"fields both":               answers(fields{"target": cp2, "node": node, "blank": node}),
		"ready, down or unknown":    answers(fields{"target": cp2, "node": node, "control_plane": fields{"api": "fine"}}),
		"role must be":              overlaid(answers(), fields{"discovery": fields{"read": true, "items": []fields{{"role": "chief"}}}}),
		"though it was not read":    overlaid(answers(), fields{"etcd": fields{"items": []fields{{}}}}),
		"more than 5000 members":    overlaid(answers(), fields{"etcd": fields{"read": true, "items": make([]fields, 5001)}}),
		"control characters":        overlaid(answers(), fields{"kubernetes": fields{"read": true, "items": []fields{{"labels": fields{"a\n": ""}}}}}),
	})
}

func TestOnlyWhoeverOpenedARunAndMayStillEditPosts(t *testing.T) {
	r := newSite(t)
	editor := r.NewUser(collections.RoleMember)
	share := r.Member.Share(collections.FieldNetwork, r.network, editor, collections.LevelEditor)
	run := openRun(editor, collections.Networks, r.network, fields{"key": "k"})
	assert.Equal(t, http.StatusConflict, tryOpen(editor, collections.Networks, r.network, nil).Status)
	assert.Equal(t, http.StatusConflict, tryOpen(r.Member, collections.Networks, r.network, fields{"key": "k"}).Status)
	assert.Equal(t, http.StatusBadRequest, postProgress(editor, run, 3, 2))
	assert.Equal(t, http.StatusNoContent, postProgress(editor, run, 3, 32))
	r.Eventually("the progress shows", func() bool { return r.Member.Run(run).Done == 3 })

	r.Member.Update(collections.Shares, share, fields{collections.FieldLevel: collections.LevelViewer})
	for user, status := range map[*harness.User]int{editor: 403, r.Member: 403, r.Admin: 403, r.Superuser: 403, r.Viewer: 404, r.Guest(): 401} {
		assert.Equal(t, status, postSeen(user, run, sighted(blankAt(spot1, nil))).Status)
		assert.Equal(t, status, postProgress(user, run, 4, 32))
	}
	assert.Empty(t, r.Admin.Machines())

	own := r.Member.Scan(r.Member.AddNetwork(annexCIDR))
	assert.Equal(t, http.StatusForbidden, postSeen(r.Member, own.ID, sighted()).Status, "the server's own run")
}

func TestARunTakesOnePost(t *testing.T) {
	r := newSite(t)
	run := openRun(r.Member, collections.Networks, r.network, nil)
	var first, again harness.Run

	postSeen(r.Member, run, sighted(blankAt(spot1, nil))).Into(&first)
	postSeen(r.Member, run, sighted(blankAt(spot2, nil))).Into(&again)

	assert.Equal(t, counts{"new": 1}, first.Outcomes())
	assert.Equal(t, first, again)
	assert.Equal(t, map[string]string{spot1: "maintenance"}, r.byAddress(lifecycleOf))
}

func TestARunLivesOnlyWhileItIsKeptAlive(t *testing.T) {
	const timeout = 3 * time.Second
	r := newSite(t, func(c *jobs.Config) { c.RemoteTimeout = timeout })
	run := openRun(r.Member, collections.Networks, r.network, nil)
	began := time.Now()
	r.Eventually("the timeout has passed", func() bool {
		require.Equal(t, http.StatusNoContent, postProgress(r.Member, run, 1, 32))
		time.Sleep(timeout / 20)

		return time.Since(began) > timeout*5/4
	})

	assert.Contains(t, r.Member.Await(run).Error, "stopped reporting")

	assert.Equal(t, http.StatusGone, postProgress(r.Member, run, 2, 32))
	assert.Equal(t, http.StatusGone, postSeen(r.Member, run, sighted(blankAt(spot1, nil))).Status)
	assert.Empty(t, r.Admin.Machines())
	assert.NotEqual(t, run, openRun(r.Member, collections.Networks, r.network, nil))
}

func TestAScanThatWasOpenedEarlierOverwritesNoLaterRun(t *testing.T) {
	r := newSite(t)
	talosconfig := r.Talosconfig(r.BootCluster(pair()))
	r.Member.Onboard(talosconfig, atEdge)
	r.Member.Command("scan", r.network).Into(nil)
	slow := openRun(r.Member, collections.Networks, r.network, nil)
	r.Member.Command("sync", "--site", "edge", "--talosconfig", r.File(talosconfig)).Into(nil)

	postSeen(r.Member, slow, sighted()).Into(nil)

	assert.Equal(t, map[string]string{cp1: "provisioned", worker1: "provisioned"}, r.byAddress(lifecycleOf))
}

// talosconfigWithKeyID is of a new CA, whose key id is derived from its key unless one is given.
func talosconfigWithKeyID(t *testing.T, keyID string) []byte {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	ca := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour)}
	ca.SubjectKeyId, err = hex.DecodeString(keyID)
	require.NoError(t, err)
	encode := func(kind string, der []byte, err error) string {
		require.NoError(t, err)

		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	der, err := x509.CreateCertificate(rand.Reader, ca, ca, public, private)
	certificate := encode("CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(private)

	return fmt.Appendf(nil, "contexts: {own: {ca: %s, crt: %[1]s, key: %s}}", certificate, encode("PRIVATE KEY", der, err))
}

func TestARemoteSyncTakesAnothersMachineOnlyWhereAScanSawAKeyIDDerivedFromItsCA(t *testing.T) {
	for name, tc := range map[string]struct {
		keyID, site     string
		otherCA, silent bool
		want            string
	}{
		"a scan saw it":         {site: "edge", want: "assigned"},
		"the id is not derived": {site: "edge", keyID: strings.Repeat("ab", 20), want: "elsewhere"},
		"it shows another CA":   {site: "edge", otherCA: true, want: "elsewhere"},
		"it has fallen silent":  {site: "edge", silent: true, want: "elsewhere"},
		"at another site":       {site: "far", want: "elsewhere"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSite(t)
			neighbour := r.NewUser(collections.RoleMember)
			id := neighbour.Create(collections.Clusters, fields{collections.FieldName: "other", collections.FieldSite: tc.site})
			attestation := attest(t, talosconfigWithKeyID(t, tc.keyID), id)
			authority, err := attestation["attestation"].(talosx.Attestation).Verify(id, time.Now())
			require.NoError(t, err)
			if tc.otherCA {
				authority.KeyID = "cdcd"
			}
			scan := func(sightings ...fields) {
				postSeen(r.Member, openRun(r.Member, collections.Networks, r.network, nil), sighted(sightings...)).Into(nil)
			}
			scan(blankAt(spot1, nil))
			scan(fields{"address": spot1, "mode": "provisioned", "certificate": fields{"common_name": "node", "issuer_key_id": authority.KeyID}})
			if tc.silent {
				scan()
			}

			run := openRun(neighbour, collections.Clusters, id, attestation)
			node := fields{"hostname": "node", "uuid": someUUID, "addresses": []string{spot1}}
			postSeen(neighbour, run, fields{"answers": []fields{{"target": spot1, "node": node}}}).Into(nil)

			assert.Equal(t, counts{tc.want: 1}, neighbour.Run(run).Outcomes())
			assert.Equal(t, tc.want == "assigned", r.Member.MachineAt(spot1).Cluster == id)
		})
	}
}
