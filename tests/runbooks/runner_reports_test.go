package runbooks_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// awaitReason waits until the server gives that code for the intent's waiting, and returns its words.
func (r *rig) awaitReason(id, code string) string {
	r.t.Helper()

	type record struct {
		Reason struct{ Code, Message string } `json:"waiting_reason"`
	}
	var last record
	r.Eventually("the intent waits for "+code, func() bool {
		last = harness.Get[record](r.owner, collections.Intents, id)

		return last.Reason.Code == code
	})

	return last.Reason.Message
}

// runnerStates lists the cluster's runners, each as "name mode state trouble".
func (r *rig) runnerStates() (states []string) {
	var list struct {
		Items []struct{ Name, Mode, State, Trouble string }
	}
	r.owner.Do(http.MethodGet, "/api/talos/clusters/"+r.cluster+"/runners", nil).Into(&list)
	for _, runner := range list.Items {
		states = append(states, runner.Name+" "+runner.Mode+" "+runner.State+" "+runner.Trouble)
	}

	return states
}

// frontOfServer is a proxy to the rig's server. It passes on the requests that answer does not take.
func (r *rig) frontOfServer(answer func(http.ResponseWriter, *http.Request) bool) string {
	target, err := url.Parse(r.URL)
	require.NoError(r.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !answer(w, request) {
			proxy.ServeHTTP(w, request)
		}
	}))
	r.t.Cleanup(server.Close)

	return server.URL
}

func TestARunnerTellsTheServerWhyItCannotWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	id := r.request(intent.EtcdSnapshot, nil, nil)
	words := r.awaitReason(id, "no_runner")
	assert.Contains(t, r.owner.Command("get", "intents").Stdout(), words)

	expired := r.File(r.Talosconfig(r.sim, talossim.TalosconfigSpec{NotAfter: time.Date(2020, 3, 4, 5, 6, 0, 0, time.UTC)}))
	require.Error(t, r.start(r.owner, "run", "--follow", "--cluster", "prod", "--name", "service", "--talosconfig", expired).Err())
	assert.Contains(t, r.awaitReason(id, "credential_refused"), "“service” cannot plan it. Its certificate expired on 2020-03-04 05:06 UTC")

	reader := r.File(r.Talosconfig(r.sim, talossim.TalosconfigSpec{Roles: []string{"os:reader"}}))
	_, err := r.try(id, "--name", "laptop", "--talosconfig", reader)
	require.Error(t, err)
	assert.Equal(t, []string{"laptop run stopped not_admin", "service follow stopped certificate_expired"}, r.runnerStates())

	follower := r.start(r.owner, "run", "--follow", "--cluster", "prod", "--name", "service")
	r.awaitReason(id, "approval")
	_, err = r.App.DB().Update(collections.Clusters, dbx.Params{collections.FieldCAFingerprint: "another"}, dbx.HashExp{"id": r.cluster}).Execute()
	require.NoError(t, err)
	r.act(id, "approve")
	assert.Contains(t, r.awaitReason(id, "credential_refused"), "CA has changed")
	assert.Equal(t, []string{"service follow troubled ca_changed", "laptop run stopped not_admin"}, r.runnerStates())

	require.NoError(t, follower.Interrupt())
	assert.Contains(t, r.runnerStates(), "service follow stopped ca_changed")
}

func TestARunnerWorksForAServerThatTakesNoReports(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	var reports atomic.Int32
	older := r.frontOfServer(func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path != "/api/talos/runners" {
			return false
		}
		reports.Add(1)
		http.NotFound(w, request)

		return true
	})

	follower := r.start(r.owner, "run", "--follow", "--cluster", "prod", "--server", older)
	id := r.request(intent.EtcdSnapshot, nil, nil)
	r.awaitState(id, intent.Planned)
	r.act(id, "approve")
	r.awaitState(id, intent.Done)
	require.NoError(t, follower.Interrupt())

	assert.EqualValues(t, 1, reports.Load())
	assert.NotContains(t, follower.Stderr(), "404")
}

func TestARunnerSaysThatTheServersDiskIsFullWhileItWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	var freed atomic.Bool
	full := r.frontOfServer(func(w http.ResponseWriter, request *http.Request) bool {
		if path.Base(request.URL.Path) != "step" || freed.Load() {
			return false
		}
		w.WriteHeader(http.StatusInsufficientStorage)
		_, _ = io.WriteString(w, `{"message": "The server's disk is full or failing."}`)

		return true
	})

	command := r.start(r.owner, "run", r.request(intent.EtcdSnapshot, nil, nil), "--yes", "--server", full)
	r.awaitOutput(command, "disk is full")
	freed.Store(true)

	require.NoError(t, command.Err())
	assert.Equal(t, 1, strings.Count(command.Stdout(), "disk is full"))
}

func TestACertificateThatExpiresDuringARebootIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	worker.SetFault(talossim.Fault{NeverReturns: true})
	lasting := func(span time.Duration) string {
		return r.File(r.Talosconfig(r.sim, talossim.TalosconfigSpec{NotAfter: time.Now().Add(span)}))
	}
	const warning = "The runner's certificate expires on"

	id := r.request(intent.Reboot, worker, nil)
	assert.NotContains(t, allWarnings(r.draft(id)), warning)
	assert.Contains(t, allWarnings(r.plan(id, "--talosconfig", lasting(time.Hour))), warning)
	r.act(id, "approve")

	// On a busy machine the certificate may end before the restart. The next one lasts longer.
	for span := 3 * time.Second; len(r.changesOn(worker)) == 0 || r.intent(id).State != intent.Failed; span *= 2 {
		require.Less(t, span, harness.Patience)
		_, err := r.try(id, "--talosconfig", lasting(span), "--reboot-timeout", "1h")
		require.Error(t, err)
	}

	assert.Regexp(t, "^the runner's certificate expired on .*cordon that this intent set has been lifted$", r.intent(id).Error)
	assert.False(t, r.isCordoned(worker))
}
