package runners

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/subscriptions"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

const (
	// topic is the realtime topic for a runner that comes, goes or has trouble. Runners are not records, so there is no other event.
	topic = "runners"

	checksPerTerm = 15
	// saveInterval is how far a stored last_seen may lag after a crash.
	saveInterval = time.Minute
	// beforeDatabaseCloses is a priority among the hooks of a shutdown.
	beforeDatabaseCloses = -10_000
)

// watcher is the goroutine that notices runners that have gone silent, announces changes and stores the lists.
type watcher struct {
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (r *Roster) bindWatcher() {
	r.app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		r.stopWatching()
		if err := r.load(); err != nil {
			return fmt.Errorf("read the runners: %w", err)
		}
		ctx, stop := context.WithCancel(context.Background())
		r.watcher.stop = stop
		r.watcher.running.Go(func() { r.watch(ctx) })
		return e.Next()
	})
	r.app.OnTerminate().Bind(&hook.Handler[*core.TerminateEvent]{Priority: beforeDatabaseCloses, Func: func(e *core.TerminateEvent) error {
		// A restore has replaced the data by then, and if its restart fails the server goes on.
		if !e.IsRestart {
			r.stopWatching()
		}
		return e.Next()
	}})
}

func (r *Roster) stopWatching() {
	if r.watcher.stop != nil {
		r.watcher.stop()
		r.watcher.running.Wait()
	}
}

func (r *Roster) watch(ctx context.Context) {
	ticker := time.NewTicker(max(r.term/checksPerTerm, time.Millisecond))
	defer ticker.Stop()

	for {
		select {
		case <-ctx.Done():
			r.save(0)
			return
		case <-ticker.C:
			r.announce(r.changed())
			r.save(saveInterval)
		}
	}
}

// changed lists the clusters whose pages are out of date, and forgets what is too old to matter.
func (r *Roster) changed() (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()

	maps.DeleteFunc(r.polls, func(_ string, at time.Time) bool { return !within(at, r.term) })
	for id, c := range r.clusters {
		c.runners = slices.DeleteFunc(c.runners, func(runner Runner) bool { return time.Since(runner.LastSeen) > forgetAfter })
		if summary := r.summary(c); summary != c.announced {
			c.announced, c.saved, ids = summary, time.Time{}, append(ids, id)
		}
	}
	return ids
}

// summary is all that pages show of a cluster's runners, except the times.
func (r *Roster) summary(c *cluster) string {
	var lines []string
	if r.atWork(c) {
		lines = append(lines, "at work")
	}
	for _, runner := range c.runners {
		lines = append(lines, fmt.Sprintln(runner.Account, runner.Name, runner.Mode, runner.Intent, runner.Trouble, runner.Stopped, r.isPresent(runner)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// announce tells each subscriber who can see one of the clusters.
func (r *Roster) announce(clusterIDs []string) {
	if len(clusterIDs) == 0 || r.app.SubscriptionsBroker().TotalClients() == 0 {
		return
	}
	clusters, err := r.app.FindRecordsByIds(collections.Clusters, clusterIDs)
	if err != nil {
		r.app.Logger().Warn("Could not announce a change of runners", "error", err)
	}
	for _, client := range r.app.SubscriptionsBroker().Clients() {
		user, _ := client.Get(apis.RealtimeClientAuthKey).(*core.Record)
		for name := range client.Subscriptions(topic + "?") {
			if slices.ContainsFunc(clusters, func(cluster *core.Record) bool { return r.sees(user, cluster) }) {
				go client.Send(subscriptions.Message{Name: name, Data: []byte("{}")}) // Send blocks on a slow reader
			}
		}
	}
}

func (r *Roster) sees(user, cluster *core.Record) bool {
	allowed, err := r.app.CanAccessRecord(cluster, &core.RequestInfo{Auth: user, Context: core.RequestInfoContextRealtime}, cluster.Collection().ViewRule)
	return err == nil && allowed
}

// load reads the stored runners. Like a lease, each running intent gets a whole term: its runner may still be at work.
func (r *Roster) load() error {
	var (
		rows    []struct{ Cluster, List string }
		running []string
	)
	if err := r.app.DB().Select().From(collections.Runners).All(&rows); err != nil {
		return err
	}
	err := r.app.DB().Select(collections.FieldCluster).From(collections.Intents).
		Where(dbx.HashExp{collections.FieldState: string(intent.Running)}).Column(&running)
	if err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	r.started = time.Now()
	clear(r.clusters)
	for _, row := range rows {
		_ = json.Unmarshal([]byte(row.List), &r.cluster(row.Cluster).runners) // the next reports refill a list that cannot be read
	}
	for _, id := range running {
		r.cluster(id).renewed = time.Now()
	}
	return nil
}

// save stores the lists that have changed, and were last stored longer ago than age.
func (r *Roster) save(age time.Duration) {
	lists := map[string][]byte{}

	r.mu.Lock()
	for id, c := range r.clusters {
		if c.unsaved && time.Since(c.saved) >= age {
			lists[id], _ = json.Marshal(c.runners) // plain data always encodes
			c.saved, c.unsaved = time.Now(), false
		}
	}
	r.mu.Unlock()

	if len(lists) == 0 {
		return
	}
	err := r.app.RunInTransaction(func(txApp core.App) error {
		for id, list := range lists {
			// The cluster may have been deleted meanwhile.
			_, err := txApp.DB().NewQuery(`INSERT OR REPLACE INTO runners (cluster, list) SELECT id, {:list} FROM clusters WHERE id = {:id}`).
				Bind(dbx.Params{"id": id, "list": string(list)}).Execute()
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		r.app.Logger().Warn("Could not store when runners were last seen", "error", err)
	}
}
