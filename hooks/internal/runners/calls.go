package runners

import (
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"
	"github.com/pocketbase/pocketbase/tools/security"

	"talos-manager/collections"
)

// idlePoll is the filter with which a follower or worker of a release without reports asks for work, each second.
// It is the only call that such a runner makes while idle. Newer runners add the query parameter fields.
const idlePoll = `id > "" && (state != "done" && state != "cancelled")`

// runnerCalls are the routes of an intent that only runners call, each with whether its body names the runner.
var runnerCalls = map[string]bool{
	"plan": true, "lease": true,
	"briefing": false, "start": false, "step": false, "talosconfig": false, "finish": false, "release": false,
}

// sourceOf identifies a caller by its address and token.
func sourceOf(e *core.RequestEvent) string {
	return security.SHA256(e.RealIP() + " " + e.Request.Header.Get("Authorization"))[:16]
}

// NoteCalls is a middleware that counts a runner as seen by its calls about an intent.
func (r *Roster) NoteCalls(e *core.RequestEvent) error {
	route, call := path.Split(e.Request.Pattern)
	named, byRunner := runnerCalls[call]
	if !byRunner || !strings.HasSuffix(route, "/intents/{id}/") {
		return e.Next()
	}

	// A conflict, like a success, comes only to someone who operates the cluster.
	err := e.Next()
	if refusal, refused := errors.AsType[*router.ApiError](err); err != nil && (!refused || refusal.Status != http.StatusConflict) {
		return err
	}

	var (
		clusterID string
		body      struct {
			Runner string `json:"runner" form:"runner"`
		}
	)
	intentID := e.Request.PathValue("id")
	query := e.App.DB().Select(collections.FieldCluster).From(collections.Intents).Where(dbx.HashExp{collections.FieldID: intentID})
	if query.Row(&clusterID) == nil && (!named || e.BindBody(&body) == nil) {
		r.noteCall(clusterID, named, Runner{
			Account: e.Auth.Id, Name: Name(body.Runner, e.Auth), Nameless: body.Runner == "", Intent: intentID, Source: sourceOf(e),
		})
	}
	return err
}

// noteCall lists a new runner if it works on the intent, or reads it while polling for work.
// A caller that only reads, as a dry run does, is not listed.
func (r *Roster) noteCall(clusterID string, works bool, caller Runner) {
	r.mu.Lock()
	defer r.mu.Unlock()

	follows := within(r.polls[caller.Source], r.term)
	if follows {
		caller.Intent = ""
	}
	c := r.cluster(clusterID)
	sameName := func(other Runner) bool { return other.Account == caller.Account && other.Name == caller.Name }
	// A call that was under way may end after its runner has reported that it stopped.
	reportsItself := func(other Runner) bool {
		return sameName(other) && other.Reports() && (r.isPresent(other) || within(other.LastSeen, r.term))
	}

	switch {
	case slices.ContainsFunc(c.runners, reportsItself):
	case caller.Nameless && c.touch(func(other Runner) bool { return other.Source == caller.Source && other.Intent == caller.Intent }):
	case works || follows:
		c.put(caller, func(other Runner) bool {
			return !other.Reports() && (sameName(other) || other.Nameless && other.Source == caller.Source)
		})
	}
}

// notePoll marks an idle runner that makes no reports as seen, in the clusters that it is known to follow.
func (r *Roster) notePoll(e *core.RecordsListRequestEvent) error {
	if query := e.Request.URL.Query(); e.Auth != nil && query.Get("filter") == idlePoll && query.Get("fields") == "" {
		source := sourceOf(e.RequestEvent)

		r.mu.Lock()
		r.polls[source] = time.Now()
		for _, c := range r.clusters {
			c.touch(func(runner Runner) bool { return runner.Source == source && runner.Intent == "" })
		}
		r.mu.Unlock()
	}
	return e.Next()
}

// touch marks the runners that match as seen now, and reports whether there are any.
func (c *cluster) touch(matches func(Runner) bool) (found bool) {
	for i, runner := range c.runners {
		if matches(runner) {
			c.runners[i].LastSeen, c.unsaved, found = time.Now(), true, true
		}
	}
	return found
}
