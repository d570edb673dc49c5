package fleet_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/tests/internal/harness"
)

// actOnMachines gives the ids that were done, and the reason for each other.
func actOnMachines(user *harness.User, action string, body fields) (done []string, refused map[string]string) {
	var reply struct {
		Done    []string
		Refused []struct{ Machine, Message string }
	}
	user.Do(http.MethodPost, "/api/talos/machines/"+action, body).Into(&reply)
	refused = map[string]string{}
	for _, refusal := range reply.Refused {
		refused[refusal.Machine] = refusal.Message
	}

	return reply.Done, refused
}

func TestManyMachinesAreLabelledAndDeletedAsEachWouldBe(t *testing.T) {
	r := newRack(t)
	_, cluster := r.onboard(pair())
	r.scan()
	r.sync(cluster)
	spare := r.Member.AddMachine(r.network, spot1, fields{"labels": fields{"team": "db", "old": "x"}})
	hidden := r.Admin.AddMachine(r.Admin.AddNetwork(annexCIDR), annexSpot)
	member, busy := r.Member.MachineAt(cp1).ID, r.Member.MachineAt(worker1).ID
	r.Member.Create(collections.Intents, fields{"kind": "reboot", "cluster": cluster, "machine": busy})
	neighbour := r.NewUser("member")
	r.Member.Share(collections.FieldNetwork, r.network, neighbour, collections.LevelEditor)
	const needsCluster, unseen = "This needs editor access to its cluster.", "It was deleted, or it is not shared with you."

	done, refused := actOnMachines(neighbour, "label", fields{
		"machines": []string{member, spare, hidden, "none"}, "set": fields{"rack": "a1"}, "remove": []string{"old"},
	})
	assert.Equal(t, []string{spare}, done)
	assert.Equal(t, map[string]string{member: needsCluster, hidden: unseen, "none": unseen}, refused)
	assert.Equal(t, map[string]string{"team": "db", "rack": "a1"}, r.Member.Machine(spare).Labels)
	assert.Empty(t, r.Member.Machine(member).Labels)
	_, report := importSheet(t, r.Harness, neighbour, "", "ip,rack\n"+cp1+",a1")
	assert.Contains(t, report.Message, "needs editor access to its cluster")

	var colleagues sync.WaitGroup
	for i := range 8 {
		colleagues.Go(func() {
			r.Member.Do(http.MethodPost, "/api/talos/machines/label", fields{"machines": []string{member}, "set": fields{fmt.Sprint("by-", i): "x"}})
		})
	}
	colleagues.Wait()
	assert.Len(t, r.Member.Machine(member).Labels, 8, "nobody's label is lost")

	for _, body := range []fields{
		{"machines": []string{spare}},
		{"machines": []string{spare}, "labels": fields{"a": "b"}},
		{"machines": []string{spare}, "set": fields{" ": "b"}},
		{"machines": []string{spare}, "set": fields{"a": 1}},
		{"machines": []string{spare}, "set": fields{"a": "b"}, "remove": []string{"a"}},
		{"machines": make([]string, 201), "set": fields{"a": "b"}},
	} {
		assert.Equal(t, http.StatusBadRequest, r.Member.Do(http.MethodPost, "/api/talos/machines/label", body).Status, body)
	}

	_, refused = actOnMachines(neighbour, "delete", fields{"machines": []string{member}})
	assert.Equal(t, map[string]string{member: needsCluster}, refused)
	done, refused = actOnMachines(r.Member, "delete", fields{"machines": []string{busy, spare, spare}})
	assert.Equal(t, []string{spare}, done)
	require.Len(t, refused, 1)
	assert.Contains(t, refused[busy], "open intent")
	assert.Len(t, r.Member.Machines(), 2)

	type event struct {
		Action, Actor string
		Subject       string `json:"subject_id"`
	}
	assert.Subset(t, harness.List[event](r.Admin, collections.Events), []event{
		{"machine.updated", neighbour.ID, spare}, {"machine.deleted", r.Member.ID, spare},
	})
}
