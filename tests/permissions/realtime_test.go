package permissions_test

import (
	"bufio"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/subscriptions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/harness"
)

type message struct {
	ClientID, Action string
	Record           item
}

// stream is a realtime connection.
type stream struct {
	user     *harness.User
	id       string
	messages chan message
}

func (w *world) connect(t *testing.T, user *harness.User) *stream {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, w.URL+"/api/realtime", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // The reader below closes it.
	require.NoError(t, err)
	s := &stream{user: user, messages: make(chan message, 4096)}
	go func() {
		defer close(s.messages)
		defer response.Body.Close()
		lines := bufio.NewScanner(response.Body)
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			var m message
			if data, ok := strings.CutPrefix(lines.Text(), "data:"); ok && json.Unmarshal([]byte(data), &m) == nil {
				s.messages <- m
			}
		}
	}()
	s.id = s.next(t, "the greeting").ClientID

	return s
}

func (s *stream) subscribe(topics ...string) harness.Response {
	return s.user.Do(http.MethodPost, "/api/realtime", fields{"clientId": s.id, "subscriptions": topics})
}

func (s *stream) next(t *testing.T, awaited any) message {
	t.Helper()

	select {
	case m, open := <-s.messages:
		require.True(t, open, "the stream ended before %v", awaited)

		return m
	case <-time.After(harness.Patience):
		require.FailNow(t, "no realtime message came", "awaited: %v", awaited)

		return message{}
	}
}

func topic(name, option, value string) string {
	options, _ := json.Marshal(fields{"query": fields{option: value}}) // strings always encode

	return name + "?options=" + url.QueryEscape(string(options))
}

// checkRealtime has everyone listen to everything while records are created, updated and deleted.
func checkRealtime(t *testing.T, w *world) {
	before := w.load()
	streams := map[*person]*stream{}
	for _, p := range w.people {
		streams[p] = w.listen(t, p, before)
	}
	actions := w.stir(t, before)
	after := w.load()
	maps.Copy(after.byID, before.byID)
	for id, r := range actions.deleted {
		after.byID[id] = r
	}

	w.column(t, func(t *testing.T, p *person) {
		s, awaited := w.sightOf(p, after), map[string]bool{}
		for _, happening := range actions.log {
			if _, id, _ := strings.Cut(happening, " "); s.sees(after.byID[id]) {
				awaited[happening] = true
			}
		}
		for len(awaited) > 0 {
			m := streams[p].next(t, slices.Sorted(maps.Keys(awaited)))
			s.checkItem(t, m.Record)
			delete(awaited, m.Action+" "+m.Record.id())
		}
		// Nothing tells that a message is not coming, so a last one marks the end.
		client, err := w.App.SubscriptionsBroker().ClientById(streams[p].id)
		require.NoError(t, err)
		client.Send(subscriptions.Message{Name: "end", Data: []byte(`{"action":"end"}`)})
		for m := streams[p].next(t, "the end"); m.Action != "end"; m = streams[p].next(t, "the end") {
			s.checkItem(t, m.Record)
		}
	})
}

func (w *world) listen(t *testing.T, p *person, stored database) *stream {
	s := w.connect(t, p.User)
	var topics []string
	for name := range stored.records {
		topics = append(topics, name+"/*")
	}
	topics = append(topics, "machines/"+w.orphan, topic("machines/"+w.member, "expand", "network,cluster,snapshots_via_machine"))
	if p.disabled {
		assert.Equal(t, http.StatusUnauthorized, s.subscribe(topics...).Status)

		return s
	}
	assert.Equal(t, http.StatusForbidden, s.subscribe(topic("users/*", "filter", `clusters_via_owner.name ~ "a"`)).Status, p.name)
	if !admins(p) {
		assert.Equal(t, http.StatusForbidden, s.subscribe(topic("machines/*", "filter", "memory_size > 1")).Status, p.name)
	}
	s.subscribe(topics...).Into(nil)

	return s
}

type happenings struct {
	log     []string // "ACTION ID"
	deleted map[string]*core.Record
}

// stir saves records of every collection, and creates and deletes a machine in each place.
func (w *world) stir(t *testing.T, stored database) happenings {
	done := happenings{deleted: map[string]*core.Record{}}
	for _, r := range w.sample(stored) {
		action := "update"
		if r.Collection().Name == "events" { // which never change
			action, r = "create", r.Fresh()
			r.MarkAsNew()
			r.Id = core.GenerateDefaultRandomId()
		}
		require.NoError(t, w.App.SaveNoValidate(r), r.Collection().Name)
		done.log = append(done.log, action+" "+r.Id)
	}
	for _, spare := range []target{spareBlank, spareMember, spareOrphan} {
		machine, err := w.App.FindRecordById("machines", spare(w, nil))
		require.NoError(t, err)
		require.NoError(t, w.App.Delete(machine))
		done.log = append(done.log, "create "+machine.Id, "delete "+machine.Id)
		done.deleted[machine.Id] = machine
	}

	return done
}

// sample picks one record for each audience within each collection.
func (w *world) sample(stored database) []*core.Record {
	picked := map[string]*core.Record{}
	for name, records := range stored.records {
		for _, r := range records {
			audience := name
			for _, p := range w.people {
				if w.sightOf(p, stored).sees(r) {
					audience += " " + p.ID
				}
			}
			picked[audience] = r
		}
	}

	return append(slices.Collect(maps.Values(picked)), stored.byID[w.member], stored.byID[w.orphan])
}
