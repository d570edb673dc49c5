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

const (
	// ReplanInterval is how often a plan that is blocked, or waits for approval, is made anew.
	ReplanInterval = 30 * time.Second
	// MaxPlanners bounds the plans that are made at once, as when a rack is assigned.
	MaxPlanners = 4
)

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

// OpenIntents lists a cluster's open intents, or with no id those of all that are served,
// oldest first. It leaves out those whose turn has not come.
func (r *Runner) OpenIntents(ctx context.Context, clusterID string) ([]OpenIntent, error) {
	filter := fmt.Sprintf("%[1]s != %[2]q && %[1]s != %[3]q", collections.FieldState, intent.Done, intent.Cancelled)
	if clusterID != "" {
		filter += fmt.Sprintf(" && %s = %q", collections.FieldCluster, clusterID)
	}

	// Naming the fields also tells the server that this runner reports for itself.
	open, err := client.Select[OpenIntent](ctx, r.Server, collections.Intents, client.Query{Filter: filter, Fields: openIntentFields})
	open = slices.DeleteFunc(open, func(candidate OpenIntent) bool { return !r.serves(candidate.Cluster) || r.mustWait(candidate) })
	slices.SortStableFunc(open, func(a, b OpenIntent) int { return strings.Compare(a.Created, b.Created) })

	return open, err
}

// Follow plans the intents of the clusters that it serves, and runs those that are
// approved, until ctx ends or the token is refused. It never approves. Other errors
// go to Warn, and are tried again.
func (r *Runner) Follow(ctx context.Context) error {
	f := &follower{
		Runner: r, planners: make(chan struct{}, MaxPlanners),
		planned: map[string]time.Time{}, busy: map[string]bool{}, troubles: map[string]string{},
	}
	defer r.Announce(ctx, ModeFollow, nil)()
	defer f.tasks.Wait()

	ctx, stop := context.WithCancel(ctx)
	defer stop()

	for {
		open, err := r.OpenIntents(ctx, "")
		if errors.Is(err, client.ErrBadToken) {
			return err
		}

		f.warnOnce(ctx, "server", err)
		f.plan(ctx, open)
		f.run(ctx, open)

		if !client.Sleep(ctx, r.Timing.Poll) {
			return nil
		}
	}
}

// follower plans and runs side by side, so that a long rollout keeps nobody waiting for a plan.
type follower struct {
	*Runner
	tasks    sync.WaitGroup
	planners chan struct{}
	planned  map[string]time.Time // by intent

	mu       sync.Mutex
	busy     map[string]bool
	troubles map[string]string
}

// start runs task in the background, unless one with that key is still at work.
func (f *follower) start(key string, task func()) {
	f.mu.Lock()
	defer f.mu.Unlock()

	if f.busy[key] {
		return
	}

	f.busy[key] = true
	f.tasks.Go(func() {
		task()

		f.mu.Lock()
		defer f.mu.Unlock()

		delete(f.busy, key)
	})
}

// callWithLease warns once of a trouble that lasts.
func (f *follower) warnOnce(ctx context.Context, subject string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	switch {
	case err == nil || ctx.Err() != nil:
		delete(f.troubles, subject)
	case f.troubles[subject] != err.Error():
		f.troubles[subject] = err.Error()
		f.warn(fmt.Errorf("%s: %w", subject, err))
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
			f.planners <- struct{}{}
			defer func() { <-f.planners }()

			// A conflict means that it was started or cancelled meanwhile.
			if _, err := f.Plan(ctx, candidate.ID); statusOf(err) != http.StatusConflict {
				f.warnOnce(ctx, "planning intent "+candidate.ID, err)
			}
		})
	}
}

// run takes each cluster's intents in turn, since an older one may have to wait for a later one that has started.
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
				f.warnOnce(ctx, "intent "+id, err)
			}
		})
	}
}
