package fleet_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

var atEdge = fields{collections.FieldSite: "edge"}

// newSite is a rack that is out of the server's reach.
func newSite(t *testing.T, options ...func(*jobs.Config)) rack {
	t.Helper()

	r := newRack(t, options...)
	r.Member.Update(collections.Networks, r.network, atEdge)

	return r
}

// scanReport is what `scan -o json` prints.
type scanReport struct {
	Networks []struct {
		ID, Error, Run string
		Scanned        bool
		Counts         counts
		Results        []collections.Result
	}
}

// picture is a server's inventory without ids and times.
func picture(user *harness.User, cluster string) map[string]any {
	all := map[string]any{}
	for _, m := range user.Machines() {
		var snapshot struct {
			Sections map[string]struct{ Data any }
		}
		user.Do(http.MethodGet, "/api/talos/machines/"+m.ID+"/snapshot", nil).Into(&snapshot)
		inNetwork, inCluster := m.Network != "", m.Cluster != ""
		m.ID, m.Network, m.Cluster, m.FirstSeen = "", "", "", ""
		all[m.Address+" "+m.UUID] = []any{undated(m), inNetwork, inCluster, snapshot}
	}
	c := user.Cluster(cluster)
	var findings []string
	for _, finding := range c.Findings {
		findings = append(findings, finding.Code)
	}
	all["cluster"] = []any{c.Status, c.VIPs, c.TalosVersion, c.KubernetesVersion, c.KubernetesEndpoint, findings}
	var reports []counts
	for _, run := range user.Runs() {
		reports = append(reports, run.Outcomes())
	}
	all["reports"] = reports

	return all
}

func TestTheButtonCronAndTheRemoteCommandsGiveTheSameInventory(t *testing.T) {
	const scanCron, syncCron = "0 0 30 2 *", "0 0 31 2 *" // never due
	button := newRack(t)
	sameFleet := func(c *jobs.Config) {
		c.Dial, c.Lookup, c.ScanCron, c.SyncCron = button.Fleet.Dial, button.Fleet.Lookup, scanCron, syncCron
	}
	cron := rack{Harness: harness.New(t, sameFleet)}
	cron.Member.AddNetwork(rackCIDR)
	site := harness.New(t) // its server can dial only an empty fleet
	site.Member.AddNetwork(rackCIDR, atEdge)

	spec := trio(worker1, worker2)
	spec.VIP = vip
	cluster, id := button.onboard(spec)
	talosconfig := button.Talosconfig(cluster)
	cronID, siteID := cron.Member.Onboard(talosconfig), site.Member.Onboard(talosconfig, atEdge)
	mover, leaver := button.Boot(spot1), button.Boot(spot2)

	scanner := *button.Member // runs commands on the button's fleet
	scanner.Token = site.Member.Token
	fire := func(schedule string) {
		before := len(cron.Member.Runs())
		cron.Superuser.Do(http.MethodPost, "/api/crons/"+cron.cronJobs()[schedule], nil).Into(nil)
		cron.Eventually("the run starts", func() bool { return len(cron.Member.Runs()) > before })
		cron.Member.Await(cron.Member.Runs()[before].ID)
	}
	round := func() {
		button.scan()
		button.sync(id)
		fire(scanCron)
		fire(syncCron)
		scanner.Command("scan", "--site", "edge", "--server", site.URL).Into(nil)
		scanner.Command("sync", "--site", "edge", "--talosconfig", site.File(talosconfig), "--server", site.URL).Into(nil)

		want := picture(button.Member, id)
		require.Len(t, button.Member.Machines(), 7)
		assert.Equal(t, want, picture(cron.Member, cronID))
		assert.Equal(t, want, picture(site.Member, siteID))
	}

	round()
	require.NoError(t, mover.Move(lastSpot))
	leaver.SetFault(down)
	cluster.Workers()[0].SetReady(false)
	round()

	assert.Equal(t, "degraded", site.Member.Cluster(siteID).Status)
	assert.Empty(t, site.Dialer.Take(), "the site's server dialled")
}

func TestARemoteScanPrintsTheRunsReportAndOneBadNetworkHidesNoOther(t *testing.T) {
	r := newSite(t)
	r.Member.AddNetwork(annexCIDR, atEdge, fields{collections.FieldName: "annex"})
	r.Member.AddNetwork("127.0.3.0/27")
	r.Boot(spot1)
	r.Dialer.Fail(syscall.ENETUNREACH, annexSpot+talosPort)

	text := r.Member.Command("scan", "--site", "edge")
	require.ErrorContains(t, text.Err(), "annex was not scanned: could not look at "+annexSpot)
	assert.Regexp(t, `(?s)annex .* failed.* done +1 new.* new +`+spot1, text.Stdout())
	assert.Contains(t, text.Stderr(), "Scanned 1 of 2 networks.")

	var report scanReport
	r.Member.Command("scan", r.network, "-o", "json").Into(&report)
	require.Len(t, report.Networks, 1)
	run := r.Member.Run(report.Networks[0].Run)
	assert.Equal(t, run.Results, report.Networks[0].Results)
	assert.Equal(t, []any{counts{"unchanged": 1}, 32, 32, r.Member.ID}, []any{run.Outcomes(), run.Done, run.Total, run.StartedBy})
	assert.True(t, harness.Get[struct{ Remote bool }](r.Member, collections.Runs, run.ID).Remote)

	typo := r.Member.Command("scan", "nowhere", r.network)
	require.ErrorContains(t, typo.Err(), `network "nowhere" not found`)
	assert.Contains(t, typo.Stdout(), "1 unchanged")
}

func TestASilentRemoteScanFailsUnlessAllowed(t *testing.T) {
	r := newSite(t)
	r.Boot(spot1)
	r.Member.Command("scan", r.network).Into(nil)
	r.Dialer.Fail(syscall.EHOSTUNREACH)

	require.ErrorContains(t, r.Member.Command("scan", r.network).Err(), "--allow-silent")
	assert.Equal(t, "maintenance", r.Member.MachineAt(spot1).Lifecycle)

	r.Member.Command("scan", r.network, "--allow-silent").Into(nil)
	assert.Equal(t, "unreachable", r.Member.MachineAt(spot1).Lifecycle)
}

func TestRemoteCommandsSayWhatIsWrongAndDialNothing(t *testing.T) {
	r := newSite(t)
	for args, want := range map[string]string{
		"scan --site elsewhere":                     `no network of the site "elsewhere"`,
		"scan --site elsewhere " + r.network:        `is not at the site "elsewhere"`,
		"scan --site edge --port 1":                 "--port goes with --cidr",
		"scan --cidr 127.0.1.1 --every 1m":          "--every does not go with --cidr",
		"scan --site edge --every 0":                "positive duration",
		"scan --site edge --allow-targets " + spot1: "outside the scanner's --allow-targets",
		"sync --site edge":                          "--site needs --talosconfig",
		"sync --talosconfig x":                      "give --site or name clusters",
		"sync --site edge --talosconfig missing":    "no such file",
	} {
		assert.ErrorContains(t, r.Member.Command(strings.Fields(args)...).Err(), want, args)
	}
	assert.Empty(t, r.Dialer.Take())
}

func TestAnInterruptedCommandFreesItsTargetAndChangesNothing(t *testing.T) {
	r := newSite(t)
	talosconfig := r.Talosconfig(r.BootCluster(pair()))
	id := r.Member.Onboard(talosconfig, atEdge)
	reached, _ := r.Dialer.Hold()
	command := r.Member.StartCommand("sync", id, "--talosconfig", r.File(talosconfig), "--connect-timeout", "1h")
	r.Eventually("it dials", reached)

	require.ErrorContains(t, command.Interrupt(), "interrupted")

	assert.Contains(t, r.Member.Await(r.Member.Runs()[0].ID).Error, "interrupted")
	assert.Empty(t, r.Member.Cluster(id).ConnectionError)
}

// front is a reverse proxy, whose address outlives a restart of the server.
type front struct {
	*httptest.Server
	backend atomic.Pointer[url.URL]
	// lose holds the end of a path, whose next reply is lost.
	lose atomic.Pointer[string]
}

func newFront(t *testing.T, r rack) *front {
	f := &front{}
	f.follow(r)
	f.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(request *httputil.ProxyRequest) { request.SetURL(f.backend.Load()) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		ModifyResponse: func(response *http.Response) error {
			if end := f.lose.Load(); end != nil && strings.HasSuffix(response.Request.URL.Path, *end) && f.lose.CompareAndSwap(end, nil) {
				return syscall.ECONNRESET
			}

			return nil
		},
	})
	t.Cleanup(f.Close)

	return f
}

func (f *front) follow(r rack) {
	f.backend.Store(&url.URL{Scheme: "http", Host: strings.TrimPrefix(r.URL, "http://")})
}

// stop leaves the proxy nothing to dial, since another test may get the server's port.
func (f *front) stop(r rack) {
	f.backend.Store(&url.URL{})
	r.Stop()
}

func TestALostReplyIsRetriedAndNothingHappensTwice(t *testing.T) {
	for _, path := range []string{"/runs", "/observations"} {
		t.Run(path, func(t *testing.T) {
			r := newSite(t)
			r.Boot(spot1)
			proxy := newFront(t, r)
			proxy.lose.Store(&path)

			command := r.Member.Command("scan", r.network, "--server", proxy.URL)

			command.Into(nil)
			assert.Contains(t, command.Stderr(), "Retrying")
			assert.Contains(t, command.Stdout(), "1 new")
			assert.Len(t, r.Member.Runs(), 1)
		})
	}
}

func TestAScanOutlivesAnOutageInItsMiddleByLookingAgain(t *testing.T) {
	r := newSite(t)
	r.Boot(spot1)
	proxy := newFront(t, r)
	reached, release := r.Dialer.Hold(spot1 + talosPort)
	command := r.Member.StartCommand("scan", "--site", "edge", "--server", proxy.URL, "--connect-timeout", "1h")
	r.Eventually("it dials", reached)

	proxy.stop(r)
	release()
	r.Eventually("it retries", func() bool { return strings.Contains(command.Stderr(), "Retrying") })
	r.Boot(spot2)
	r.Start()
	proxy.follow(r)

	command.Into(nil)
	runs := r.Member.Runs()
	require.Len(t, runs, 2)
	assert.Equal(t, "failed", runs[0].State)
	assert.Equal(t, counts{"new": 2}, runs[1].Outcomes())
}

func TestARepeatedScanGoesOnAfterALongOutageButNotWithARefusedToken(t *testing.T) {
	r := newSite(t)
	proxy := newFront(t, r)
	proxy.stop(r)
	args := []string{"scan", "--site", "edge", "--server", proxy.URL, "--every", "200ms", "--retry-for", "1ms"}
	command := r.Member.StartCommand(args...)
	r.Eventually("two rounds have failed", func() bool { return strings.Count(command.Stderr(), "502") >= 4 })

	r.Start()
	proxy.follow(r)
	r.Boot(spot1)
	r.Eventually("it reports", func() bool { return len(r.Member.Machines()) == 1 })
	require.NoError(t, command.Interrupt())

	stranger := r.Guest()
	stranger.Token = "tm_wrong"
	assert.ErrorContains(t, stranger.Command(args...).Err(), "does not accept the token")
}

func TestASiteSyncPicksEachClustersContextByItsCA(t *testing.T) {
	r := newSite(t)
	first, second := r.BootCluster(pair()), r.BootCluster(talossim.ClusterSpec{Name: "lab", ControlPlanes: harness.Nodes(cp2)})
	absent := r.BootCluster(talossim.ClusterSpec{Name: "absent", ControlPlanes: harness.Nodes(cp3)})
	// Names that mislead.
	firstID := r.Member.Onboard(r.Talosconfig(first), atEdge, fields{collections.FieldName: "lab"})
	secondID := r.Member.Onboard(r.Talosconfig(second), atEdge, fields{collections.FieldName: "prod"})
	r.Member.Onboard(r.Talosconfig(absent), atEdge, fields{collections.FieldName: "absent"})
	both, err := talossim.Talosconfig(first, second)
	require.NoError(t, err)
	args := []string{"sync", "--site", "edge", "--talosconfig", r.File(both)}

	require.EqualError(t, r.Member.Command(args...).Err(), "absent was not synced: --talosconfig has no usable context of its CA")
	assert.Equal(t, map[string]string{cp1: firstID, worker1: firstID, cp2: secondID}, r.byAddress(func(m harness.Machine) string { return m.Cluster }))

	second.Nodes()[0].SetFault(down)
	require.ErrorContains(t, r.Member.Command(args...).Err(), "prod was not synced: no endpoint answered")
	assert.Contains(t, r.Member.Cluster(secondID).ConnectionError, "no endpoint answered")
	assert.Equal(t, "provisioned", r.Member.MachineAt(cp2).Lifecycle)
}

func TestTheOwnersFirstSyncGivesAClusterItsCA(t *testing.T) {
	r := newSite(t)
	file := r.File(r.Talosconfig(r.BootCluster(pair())))
	id := r.Member.Create(collections.Clusters, fields{collections.FieldName: "edge", collections.FieldSite: "edge"})
	editor, stranger := r.NewUser(collections.RoleMember), r.NewUser(collections.RoleMember)
	r.Member.Share(collections.FieldCluster, id, editor, collections.LevelEditor)
	args := []string{"sync", "--site", "edge", "--talosconfig", file}

	require.ErrorContains(t, editor.Command(args...).Err(), "owner or an admin must run its first sync")
	r.Dialer.Fail(syscall.ECONNREFUSED)
	require.Error(t, r.Member.Command(args...).Err())
	r.Dialer.Intercept(nil)
	require.ErrorContains(t, editor.Command(args...).Err(), "first sync", "a failed sync bound the CA")

	r.Member.Command(args...).Into(nil)
	editor.Command(args...).Into(nil)
	r.Member.Command("scan", r.network).Into(nil)

	assert.Equal(t, "ready", r.Member.Cluster(id).Status)
	assert.False(t, r.Member.Cluster(id).HasTalosconfig)
	assert.Len(t, r.Member.Machines(), 2)
	stranger.Create(collections.Clusters, fields{collections.FieldName: "copy", collections.FieldSite: "edge"})
	assert.ErrorContains(t, stranger.Command(args...).Err(), "One CA has one cluster record")
}
