package runbooks_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

func TestRunShowsThePlanApprovesItAndPrintsTheIntent(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	id := r.addWorker(0)

	var printed intent.Record
	command := r.start(r.owner, "run", id, "--yes", "-o", "json")
	command.Into(&printed)

	assert.Equal(t, intent.Done, printed.State)
	assert.Equal(t, r.owner.ID, printed.ApprovedBy)
	for _, want := range []string{r.blank[0].UUID(), "/dev/sda", printed.Plan.Images[0].Image, "Config of", "[1/", "The intent is done."} {
		assert.Contains(t, command.Stderr(), want)
	}

	r.run(id)
	assert.Len(t, r.mutations(), 1, "running a done intent again")
}

func TestADryRunPostsAndChangesNothing(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	id := r.addWorker(0)
	before := r.intent(id)

	command := r.start(r.owner, "run", id, "--dry-run", "--yes")
	require.NoError(t, command.Err())
	assert.Contains(t, command.Stdout(), r.blank[0].Address())
	assert.Equal(t, before, r.intent(id))
	assert.Empty(t, r.mutations())
}

func TestRunRefusesWithNobodyToAsk(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	id := r.addWorker(0)

	require.ErrorContains(t, r.start(r.owner, "run", id).Err(), "--yes")
	assert.Equal(t, intent.Planned, r.intent(id).State)

	r.act(id, "cancel")
	require.ErrorContains(t, r.start(r.owner, "run", id, "--yes").Err(), "cancelled")
	assert.Empty(t, r.mutations())

	for want, args := range map[string][]string{
		"give an intent's id": {}, "does not exist": {"nosuchintent000"}, "--cluster": {"--follow"},
		"does not go with --follow": {"--follow", "--cluster", "prod", "--yes"}, "--talosconfig": {id, "--talosconfig", r.secretsDir},
	} {
		assert.ErrorContains(t, r.start(r.owner, "run", args...).Err(), want)
	}
}

func TestABlockedPlanShowsItsChoicesAndIsNotApproved(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1, blankNode: func(_ int, spec *talossim.NodeSpec) {
		spec.Disks = append(spec.Disks, talossim.Disk{Name: "sdb", Size: 64 << 30})
	}})
	id := r.addWorker(0)

	command := r.start(r.owner, "run", id, "--yes")
	require.ErrorContains(t, command.Err(), "blocked")
	assert.Regexp(t, `(?s)Blockers.*"install_disk".*/dev/sda.*/dev/sdb`, command.Stdout())
	assert.Empty(t, r.intent(id).ApprovedBy)
}

// serviceAccount returns one that operates the cluster.
func (r *rig) serviceAccount() *harness.User {
	account := *r.Admin
	account.ID = r.Admin.Create(collections.Users, harness.Fields{"name": "runner", "role": collections.RoleMember, "service": true})

	var made struct{ Token string }
	r.Admin.Do(http.MethodPost, "/api/talos/tokens", harness.Fields{
		"name": "runner", "user": account.ID, "expires": time.Now().Add(24 * time.Hour).Format(time.RFC3339),
	}).Into(&made)
	account.Token = made.Token
	r.owner.Share(collections.FieldCluster, r.cluster, &account, collections.LevelEditor)
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{"operators": []string{account.ID}})

	return &account
}

func TestRunWaitsForAnApprovalThatItMayNotGive(t *testing.T) {
	t.Parallel()

	for name, runnerOf := range map[string]func(*rig) *harness.User{
		"a service account": (*rig).serviceAccount,
		"the requester, where a second person must approve": func(r *rig) *harness.User {
			r.owner.Update(collections.Clusters, r.cluster, harness.Fields{collections.FieldRequireSecondApproval: true})

			return r.owner
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{workers: 1, blank: 1})
			user, id := runnerOf(r), r.addWorker(0)
			command := r.start(user, "run", id, "--yes")
			r.awaitOutput(command, "Waiting for someone else to approve")
			assert.Empty(t, r.mutations())

			r.Admin.Do(http.MethodPost, intentPath(id, "approve"), harness.Fields{}).Into(nil)
			require.NoError(t, command.Err())
			assert.Equal(t, r.Admin.ID, r.intent(id).ApprovedBy)
		})
	}
}

func TestRunRetriesAFailedIntentOnce(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	id := r.addWorker(0)
	first, _, resume := r.startHeld(id, "--reboot-timeout", "1s")
	r.blank[0].SetFault(talossim.Fault{Down: true})
	resume()
	require.ErrorContains(t, first.Err(), "the intent has failed")

	r.blank[0].SetFault(talossim.Fault{})
	require.ErrorContains(t, r.start(r.owner, "run", id).Err(), "--yes")
	assert.Equal(t, intent.Failed, r.intent(id).State)
	r.run(id)
}

func TestFollowRunsWhatPeopleApproveAndOutlivesAnOutage(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	server, err := url.Parse(r.URL)
	require.NoError(t, err)
	var away atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(server)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if away.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			proxy.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(front.Close)

	account := r.serviceAccount()
	follower := r.start(account, "run", "--follow", "--cluster", "prod", "--server", front.URL)
	r.awaitOutput(follower, "serving prod")
	away.Store(true)
	r.awaitOutput(follower, "502")
	id := r.addWorker(0)
	away.Store(false)

	r.awaitOutput(follower, "add_node is planned")
	assert.Equal(t, intent.Planned, r.intent(id).State)
	assert.Empty(t, r.mutations())
	r.act(id, "approve")
	r.awaitOutput(follower, "add_node is done")
	assert.Equal(t, "ready", r.owner.MachineAt(r.blank[0].Address()).Status)

	r.Admin.Update(collections.Users, account.ID, harness.Fields{collections.FieldDisabled: true})
	assert.ErrorContains(t, follower.Err(), "does not accept the token")
}

func TestARunnerSyncsAClusterAtASiteItself(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1})
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{collections.FieldSite: "berlin"})
	r.owner.Update(collections.Networks, r.network, harness.Fields{collections.FieldSite: "berlin"})
	r.Dialer.Take()

	r.run(r.addWorker(0))

	machine := r.owner.MachineAt(r.blank[0].Address())
	assert.Equal(t, "provisioned ready", machine.Lifecycle+" "+machine.Status)
	assert.Empty(t, r.Dialer.Take(), "the server's dials")
}
