package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
)

// ReplanInterval is how often a plan is refreshed while it is blocked or waits for approval.
const ReplanInterval = 30 * time.Second

// OpenIntent is an intent that is neither done nor cancelled.
type OpenIntent struct {
	client.Record
	Cluster string       `json:"cluster"`
	State   intent.State `json:"state"`
	Created string       `json:"created"`
	After   []string     `json:"after"`
	Waiting bool         `json:"waiting"`
}

const openIntentFields = "id,cluster,state,created,after,waiting"

// OpenIntents lists the open intents of a cluster, or of all served clusters if clusterID is empty, oldest first. It
// leaves out those that wait for an earlier intent.
func (r *Runner) OpenIntents(ctx context.Context, clusterID string) ([]OpenIntent, error) {
	filter := fmt.Sprintf("%[1]s != %[2]q && %[1]s != %[3]q", collections.FieldState, intent.Done, intent.Cancelled)
	if clusterID != "" {
		filter += fmt.Sprintf(" && %s = %q", collections.FieldCluster, clusterID)
	}

	// Naming the fields also tells the server that this runner sends status reports, as older runners do not.
	open, err := client.Select[OpenIntent](ctx, r.Server, collections.Intents, client.Query{Filter: filter, Fields: openIntentFields})
	open = slices.DeleteFunc(open, func(candidate OpenIntent) bool { return !r.serves(candidate.Cluster) || r.mustWait(candidate) })
	slices.SortStableFunc(open, func(a, b OpenIntent) int { return strings.Compare(a.Created, b.Created) })

	return open, err
}

// Follow plans the intents of the clusters that it serves, and runs those that are
// approved, until ctx ends or the token is refused. It never approves. Other errors
// go to Warn, and are tried again.
func (r *Runner) Follow(ctx context.Context) error {
	f := &follower{Runner: r, planned: map[string]time.Time{}}
	defer r.Announce(ctx, ModeFollow, nil)()
	defer f.tasks.Wait()

	ctx, stop := context.WithCancel(ctx)
	defer stop()

	for {
		open, err := r.OpenIntents(ctx, "")
		if errors.Is(err, client.ErrBadToken) {
			return err
		}

		f.WarnOnce(ctx, "server", err)
		f.plan(ctx, open)
		f.run(ctx, open)

		if !client.Sleep(ctx, r.Timing.Poll) {
			return nil
		}
	}
}

// follower plans and runs intents concurrently, so that a long rollout does not delay other plans.
type follower struct {
	*Runner
	tasks   sync.WaitGroup
	planned map[string]time.Time // when each intent was last planned
	active  sync.Map             // the keys of the tasks that are running
}

// start runs task in the background, unless a task with the same key is still running.
func (f *follower) start(key string, task func()) {
	if _, running := f.active.LoadOrStore(key, true); !running {
		f.tasks.Go(func() {
			defer f.active.Delete(key)

			task()
		})
	}
}

func (f *follower) plan(ctx context.Context, open []OpenIntent) {
	maps.DeleteFunc(f.planned, func(_ string, at time.Time) bool { return time.Since(at) > ReplanInterval })

	for _, candidate := range open {
		if _, fresh := f.planned[candidate.ID]; candidate.State != intent.Pending && (candidate.State != intent.Planned || fresh) {
			continue
		}

		f.planned[candidate.ID] = time.Now()
		f.start("plan "+candidate.ID, func() {
			// A conflict means that it was started or cancelled meanwhile.
			if _, err := f.Plan(ctx, candidate.ID); statusOf(err) != http.StatusConflict {
				f.WarnOnce(ctx, "planning intent "+candidate.ID, err)
			}
		})
	}
}

// run tries each of a cluster's intents in order, since an older one may be blocked by a later one that has started.
func (f *follower) run(ctx context.Context, open []OpenIntent) {
	queues := map[string][]string{}

	for _, candidate := range open {
		if Runnable(intent.Record{State: candidate.State}) {
			queues[candidate.Cluster] = append(queues[candidate.Cluster], candidate.ID)
		}
	}

	for clusterID, queue := range queues {
		f.start("run "+clusterID, func() {
			for _, id := range queue {
				_, err := f.Run(ctx, id)
				f.WarnOnce(ctx, "intent "+id, err)
			}
		})
	}
}

// WaitReason names the earlier intents that record waits for.
func WaitReason(record intent.Record) error {
	names := make([]string, len(record.WaitsFor))
	for i, earlier := range record.WaitsFor {
		state := string(earlier.State)
		if earlier.State == intent.Done {
			state = "done, and being synced"
		}

		names[i] = fmt.Sprintf("the %s intent %s (%s)", earlier.Kind, earlier.ID, state)
	}

	return errors.New("it comes after " + strings.Join(names, " and "))
}

// mustWait reports whether the intent waits for an earlier one. The server does not know that this runner is still syncing
// a cluster at a site after the earlier intent, so that is checked here.
func (r *Runner) mustWait(candidate OpenIntent) bool {
	return candidate.Waiting || candidate.State == intent.Pending && slices.ContainsFunc(candidate.After, func(id string) bool {
		_, busy := r.running.Load(id)

		return busy
	})
}
