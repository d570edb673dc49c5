package fleet_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/tests/internal/harness"
)

func TestOnlyTheNewestRunsOfEachTargetAreKept(t *testing.T) {
	r := newRack(t, func(config *jobs.Config) { config.Keep.Runs = 2 })
	_, cluster := r.onboard(pair())
	started := []string{r.Member.Scan(r.Member.AddNetwork(annexCIDR)).ID}
	for range 3 {
		started = append(started, r.Member.Scan(r.network).ID, r.Member.Sync(cluster).ID)
	}

	var kept []string
	for _, run := range r.Member.Runs() {
		kept = append(kept, run.ID)
	}
	assert.Equal(t, append(started[:1], started[3:]...), kept)
}

func TestEventsAndDeliveriesGoByAgeAndEventsByCountToo(t *testing.T) {
	r := newRack(t)
	in := r.subscribe(nil)
	r.Member.AddMachine(r.network, spot1)
	r.Member.AddMachine(r.network, spot2)
	deliveries, events := r.settled(in), harness.List[event](r.Admin, collections.Events)
	age := func(collection, id, days string) {
		_, err := r.App.DB().NewQuery("UPDATE " + collection + " SET created = datetime('now', '-" + days + " days') WHERE id = '" + id + "'").Execute()
		require.NoError(t, err)
	}
	age(collections.Events, events[0].ID, "366")
	age(collections.Events, events[1].ID, "364")
	age(collections.WebhookDeliveries, deliveries[0].ID, "31")
	age(collections.WebhookDeliveries, deliveries[1].ID, "29")

	r.Superuser.Do(http.MethodPost, "/api/crons/prune-history", nil).Into(nil)
	r.Eventually("the old delivery is gone", func() bool { return len(r.deliveries(in)) < 2 })
	assert.Equal(t, deliveries[1:], r.deliveries(in))
	assert.Equal(t, events[1:], harness.List[event](r.Admin, collections.Events))

	// More than go in one batch.
	_, err := r.App.DB().NewQuery(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4500)
		INSERT INTO events (rowid, id, action, created) SELECT -i, 'filler' || i, 'machine.moved', datetime('now', '-1 day') FROM n`).Execute()
	require.NoError(t, err)
	r.Stop()
	r.Start(func(config *jobs.Config) { config.Keep.Events = 2 })
	assert.Equal(t, events[1:], harness.List[event](r.Admin, collections.Events), "the two about machines stay, and so do all others")
}

func TestNoAccountPushesOutTheAuditTrail(t *testing.T) {
	r := newRack(t)
	cluster := r.Member.Create(collections.Clusters, fields{"name": "prod", "protected": true})
	r.Member.Update(collections.Clusters, cluster, fields{"protected": false})
	flooder := r.NewUser("member")
	r.Member.Share("cluster", cluster, flooder, "editor")
	r.Member.Create(collections.Intents, fields{"kind": "apply_config", "cluster": cluster})
	flooder.Update(collections.Clusters, cluster, fields{"description": "before the flood"})
	trail := harness.List[event](r.Admin, collections.Events)

	machine := flooder.AddMachine(flooder.AddNetwork(annexCIDR), "127.0.2.1")
	for i := range 40 {
		flooder.Update(collections.Users, flooder.ID, fields{"name": fmt.Sprint("name ", i)})
		flooder.Delete(collections.Teams, flooder.Create(collections.Teams, fields{"name": "team"}))
		flooder.Update(collections.Machines, machine, fields{"labels": fields{"round": fmt.Sprint(i)}})
	}
	r.Stop()
	r.Start(func(config *jobs.Config) { config.Keep.Events, config.Keep.AccountEvents = 10, 20 })

	kept := harness.List[event](r.Admin, collections.Events)
	assert.Equal(t, trail, kept[:len(trail)])
	assert.Len(t, kept, len(trail)+10+20-1, "the flooder's edit of the cluster is one of their twenty")
	renames := eventsOf(r.Admin, collections.Users)
	assert.Contains(t, renames[len(renames)-1].Message, "name 39")
}
