// Package runners keeps track, on the server, of which runners serve each cluster: from their reports,
// or from the calls of those that send none. It tells open pages when that changes.
package runners

import (
	"slices"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

const (
	storeKey      = "talosRunners"
	maxPerCluster = 20
	forgetAfter   = 30 * 24 * time.Hour
	// A runner counts as present for presentTerms lease terms after it was last seen, and reports reportsPerPresence times in them.
	presentTerms       = 2
	reportsPerPresence = 3
)

// Runner is one runner of one cluster. Account, Name and Mode identify it.
type Runner struct {
	Account string `json:"account"`
	Name    string `json:"name"`
	// Mode is empty for a runner that makes no reports.
	Mode string `json:"mode"`
	// Intent is set if it serves only that one.
	Intent   string         `json:"intent"`
	Trouble  intent.Trouble `json:"trouble"`
	Stopped  bool           `json:"stopped"`
	LastSeen time.Time      `json:"last_seen"`
	// Source identifies the calls of a runner that makes no reports. Nameless means that none of them has named it yet.
	Source   string `json:"source"`
	Nameless bool   `json:"nameless"`

	// Present is set in the copies that Of returns.
	Present bool `json:"-"`
}

// Reports is false for a runner that is known only by its calls, whose troubles are therefore unknown.
func (r Runner) Reports() bool { return r.Mode != "" }

// Serves reports whether the runner would take the intent.
func (r Runner) Serves(intentID string) bool { return r.Intent == "" || r.Intent == intentID }

// Roster holds the runners in memory, so that a report costs no write and still works while the disk is full.
type Roster struct {
	app  core.App
	term time.Duration

	mu sync.Mutex
	// started is when the server began to serve.
	started  time.Time
	clusters map[string]*cluster
	// polls has, by source, when a runner that makes no reports last asked for the open intents.
	polls map[string]time.Time

	watcher watcher
}

// cluster is what is known of one cluster's runners.
type cluster struct {
	runners []Runner
	// renewed is when the runner called holder last took or renewed the lease. gaveUp
	// means that it has since reported that it stopped or has trouble.
	renewed time.Time
	holder  string
	gaveUp  bool
	// announced is the summary that open pages were last told of.
	announced string
	// saved is when runners was last stored, and unsaved that it has changed since.
	saved   time.Time
	unsaved bool
}

// Bind returns a roster that works while app serves.
func Bind(app core.App, leaseTerm time.Duration) *Roster {
	r := &Roster{app: app, term: leaseTerm, started: time.Now(), clusters: map[string]*cluster{}, polls: map[string]time.Time{}}

	app.OnRecordsListRequest(collections.Intents).BindFunc(r.notePoll)
	app.OnRecordAfterDeleteSuccess(collections.Clusters).BindFunc(func(e *core.RecordEvent) error {
		r.mu.Lock()
		delete(r.clusters, e.Record.Id)
		r.mu.Unlock()
		return e.Next()
	})
	r.bindWatcher()
	app.Store().Set(storeKey, r)
	return r
}

// In is the roster that Bind made for app.
func In(app core.App) *Roster { return app.Store().Get(storeKey).(*Roster) }

// Of lists a cluster's runners, the last seen first.
func (r *Roster) Of(clusterID string) []Runner {
	r.mu.Lock()
	defer r.mu.Unlock()

	var list []Runner
	if c := r.clusters[clusterID]; c != nil {
		list = slices.Clone(c.runners)
	}
	for i := range list {
		list[i].Present = r.isPresent(list[i])
	}
	slices.SortStableFunc(list, lastSeenFirst)
	return list
}

func (r *Roster) cluster(id string) *cluster {
	if r.clusters[id] == nil {
		r.clusters[id] = &cluster{}
	}
	return r.clusters[id]
}

func (r *Roster) isPresent(runner Runner) bool {
	return !runner.Stopped && within(runner.LastSeen, presentTerms*r.term)
}

// within reports whether moment is at most limit ago. It is false for the future, where a stored time lies after the clock was put back.
func within(moment time.Time, limit time.Duration) bool {
	age := time.Since(moment)
	return age >= 0 && age <= limit
}

func lastSeenFirst(a, b Runner) int { return b.LastSeen.Compare(a.LastSeen) }

// put records that runner was seen just now, in place of the entries that it replaces.
func (c *cluster) put(runner Runner, replaces func(Runner) bool) {
	runner.LastSeen = time.Now()
	c.runners = append(slices.DeleteFunc(c.runners, replaces), runner)
	slices.SortStableFunc(c.runners, lastSeenFirst)
	c.runners, c.unsaved = c.runners[:min(len(c.runners), maxPerCluster)], true
}
