// Package harness runs a real Talos Manager on a simulated fleet, for tests that drive it
// through the REST API as its users do. The server can dial nothing but that fleet.
package harness

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/hooks"
	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
)

// These hold under the race detector on a busy machine. A test pays one only for a node that
// is silent or hangs; one that refuses connections costs nothing.
const (
	connectTimeout = 1500 * time.Millisecond
	callTimeout    = 6 * time.Second
)

// Patience bounds every request and wait. Only a failing test spends it.
const Patience = 4 * time.Minute

// Harness is one server, its fleet and its users. It stops when its test ends.
type Harness struct {
	Fleet *talossim.Fleet
	// Dialer stands between the server's guard and the fleet.
	Dialer *Dialer
	// One user of each role, and the dashboard's superuser.
	Admin, Member, Viewer, Superuser *User
	// DataDir is the server's data directory. The key file is beside it.
	DataDir string

	// These change at each Start. App and Jobs are for what no user can do or see.
	App  core.App
	Jobs *jobs.Service
	URL  string

	t      testing.TB
	config jobs.Config
	client *http.Client
	served chan error // nil while stopped
}

// New starts a server with an empty fleet, cron off and loopback allowed. Each option may then
// change the jobs' configuration.
func New(t testing.TB, options ...func(*jobs.Config)) *Harness {
	t.Helper()

	fleet := talossim.New(talossim.Config{})
	t.Cleanup(fleet.Close)
	h := &Harness{
		Fleet:   fleet,
		Dialer:  &Dialer{next: fleet.Dial},
		DataDir: filepath.Join(t.TempDir(), "pb_data"),
		t:       t,
		client:  &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}},
	}
	h.config = jobs.Config{
		Dial:           h.Dialer.dial,
		Lookup:         fleet.Lookup,
		AllowTargets:   []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")},
		ScanCron:       "off",
		SyncCron:       "off",
		ConnectTimeout: connectTimeout,
		CallTimeout:    callTimeout,
	}
	require.NoError(t, copyTemplate(h.DataDir))
	t.Cleanup(h.Stop)
	h.Start(options...)

	h.Admin = h.NewUser(collections.RoleAdmin)
	h.Member = h.NewUser(collections.RoleMember)
	h.Viewer = h.NewUser(collections.RoleViewer)
	h.Superuser = h.newAccount(core.CollectionNameSuperusers, nil)

	return h
}

// NoTimeouts is an option for tests that hold a run in the middle.
func NoTimeouts(config *jobs.Config) {
	config.ConnectTimeout, config.CallTimeout = 2*Patience, 2*Patience
}

// Start starts a stopped server on the same data. The options add to the earlier ones.
func (h *Harness) Start(options ...func(*jobs.Config)) {
	h.t.Helper()

	for _, option := range options {
		option(&h.config)
	}
	require.NotNil(h.t, h.config.Dial, "a test must not use the system's dial function")
	require.NotNil(h.t, h.config.Lookup, "a test must not use the system's resolver")

	app := core.NewBaseApp(core.BaseAppConfig{DataDir: h.DataDir})
	service, err := jobs.Register(app, h.config)
	require.NoError(h.t, err)
	require.NoError(h.t, hooks.Register(app, hooks.Config{Jobs: service, Output: io.Discard, NoRateLimits: true}))
	require.NoError(h.t, app.Bootstrap())

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(h.t, err)
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Listener = listener

		return e.Next()
	})
	served := make(chan error, 1)
	go func() {
		defer listener.Close()
		served <- apis.Serve(app, apis.ServeConfig{HttpAddr: listener.Addr().String()})
	}()
	h.App, h.Jobs, h.URL, h.served = app, service, "http://"+listener.Addr().String(), served

	// The listener queues this request until the server is up.
	h.Guest().Do(http.MethodGet, "/api/health", nil).Into(nil)
}

// Stop shuts the server down as a signal does. The fleet keeps running.
func (h *Harness) Stop() {
	h.t.Helper()

	if h.served == nil {
		return
	}
	served := h.served
	h.served = nil
	err := h.App.OnTerminate().Trigger(&core.TerminateEvent{App: h.App}, func(e *core.TerminateEvent) error {
		return e.App.ResetBootstrapState()
	})
	require.NoError(h.t, cmp.Or(err, <-served))
}

// Eventually polls until the condition holds. Unlike testify's, it calls the condition on the
// test's goroutine, where this package's methods may fail the test.
func (h *Harness) Eventually(what string, condition func() bool) {
	h.t.Helper()

	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(h.t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}
