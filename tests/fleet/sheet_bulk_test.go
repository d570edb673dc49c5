package fleet_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/subscriptions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/tests/internal/harness"
)

const (
	bulkCIDR = "127.1.0.0/24"
	// bulkRows is the smallest import that realtime clients hear of in one message.
	bulkRows = 101
)

// sheetOf has a row for each address of bulkCIDR from first to last, all with the same cells.
func sheetOf(first, last int, cells string) string {
	var file strings.Builder
	file.WriteString("ip,host,rack,notes\n")
	for i := first; i <= last; i++ {
		fmt.Fprintf(&file, "127.1.0.%d,%s\n", i, cells)
	}

	return file.String()
}

// overhear returns a function that lists the topics of the realtime messages that a user has had so far.
func (r rack) overhear(t *testing.T, user *harness.User) func() []string {
	t.Helper()

	account, err := r.App.FindRecordById(collections.Users, user.ID)
	require.NoError(t, err)
	client := subscriptions.NewDefaultClient()
	client.Set(apis.RealtimeClientAuthKey, account)
	client.Subscribe("access", "machines/*", "events/*")
	r.App.SubscriptionsBroker().Register(client)

	var (
		mu     sync.Mutex
		topics []string
	)
	go func() {
		for {
			select {
			case message := <-client.Channel():
				mu.Lock()
				topics = append(topics, message.Name)
				mu.Unlock()
			case <-t.Context().Done():
				return
			}
		}
	}()

	return func() []string {
		mu.Lock()
		defer mu.Unlock()

		return slices.Clone(topics)
	}
}

func TestALargeImportLeavesWhatASmallOneDoes(t *testing.T) {
	r := newRack(t, quickRetries)
	r.Member.AddNetwork(bulkCIDR)
	in := r.subscribe(nil)

	for i, cells := range []string{"spare,a1,", "spare,a2,new fan", "web,a2,"} {
		small, large := importCounts{Updated: 1}, importCounts{Updated: bulkRows}
		if i == 0 {
			small, large = importCounts{Created: 1}, importCounts{Created: bulkRows}
		}
		require.Equal(t, small, mustImport(t, r.Harness, r.Member, "", sheetOf(200, 200, cells)))
		status, report := importSheet(t, r.Harness, r.Member, "", sheetOf(1, bulkRows, cells))
		require.Equal(t, http.StatusOK, status, report.Message)
		require.Equal(t, large, report.Counts)
		assert.Equal(t, r.Member.MachineAt("127.1.0.1").ID, report.Rows[0].Machine)
	}

	// Each machine's record and events, without what is its own.
	stories := map[string]string{}
	for _, record := range slices.Concat(harness.List[fields](r.Member, collections.Machines), harness.List[fields](r.Member, collections.Events)) {
		machine, isEvent := record["machine"].(string)
		if !isEvent {
			machine = record["id"].(string)
			assert.Greater(t, record["updated"], record["created"])
		}
		require.NotEmpty(t, record["created"])
		record["id"], record["created"], record["updated"] = "", "", ""
		stories[machine] += fmt.Sprintln(record)
	}
	story := func(m harness.Machine) string {
		return strings.NewReplacer(m.ID, "ID", m.Address, "IP").Replace(stories[m.ID])
	}
	machines := r.Member.Machines()
	want := story(machines[0])
	for _, part := range []string{"machine.created", "machine.updated", "machine.hostname", "actor:" + r.Member.ID} {
		require.Contains(t, want, part)
	}
	for _, machine := range machines[1:] {
		require.Equal(t, want, story(machine))
	}

	assert.Len(t, r.settled(in), 1+bulkRows)
	assert.Len(t, in.received(), 1+bulkRows)
}

func TestALargeImportIsOneMessageToThoseWhoSeeIt(t *testing.T) {
	r := newRack(t)
	r.Member.AddNetwork(bulkCIDR)
	admin, owner, outsider := r.overhear(t, r.Admin), r.overhear(t, r.Member), r.overhear(t, r.Viewer)

	mustImport(t, r.Harness, r.Member, "", sheetOf(1, bulkRows, ""))
	r.Eventually("the import is announced", func() bool { return len(admin()) > 0 && len(owner()) > 0 })
	mustImport(t, r.Harness, r.Member, "", sheetOf(200, 200, ""))
	r.Eventually("a small import is broadcast", func() bool { return len(admin()) >= 3 && len(owner()) >= 3 })

	assert.ElementsMatch(t, []string{"access", "machines/*", "events/*"}, admin())
	assert.ElementsMatch(t, []string{"access", "machines/*", "events/*"}, owner())
	assert.Empty(t, outsider())
}

func TestAHookThatRefusesOneRowUndoesALargeImport(t *testing.T) {
	r := newRack(t)
	r.Member.AddNetwork(bulkCIDR)
	in := r.subscribe(nil)
	r.App.OnRecordCreate(collections.Machines).BindFunc(func(e *core.RecordEvent) error {
		if e.Record.GetString(collections.FieldAddress) == fmt.Sprint("127.1.0.", bulkRows) {
			return errors.New("that address is reserved")
		}

		return e.Next()
	})

	status, report := importSheet(t, r.Harness, r.Member, "", sheetOf(1, bulkRows, ""))
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, report.Message, fmt.Sprintf("Row %d: that address is reserved", bulkRows+1))
	assert.Empty(t, r.Admin.Machines())
	assert.Empty(t, eventsOf(r.Admin, collections.Machines))
	assert.Empty(t, r.deliveries(in))
}

// watchHooks binds to the machines' hooks as a program that embeds the plugins would. It returns a
// function that gives the addresses that each hook has seen since the last call.
func (r rack) watchHooks() func() map[string][]string {
	var mu sync.Mutex
	seen := map[string][]string{}
	note := func(name string, machine *core.Record) {
		mu.Lock()
		defer mu.Unlock()
		seen[name] = append(seen[name], machine.GetString(collections.FieldAddress))
	}
	for name, tagged := range map[string]*hook.TaggedHook[*core.RecordEvent]{
		"create":  r.App.OnRecordCreate(collections.Machines),
		"created": r.App.OnRecordAfterCreateSuccess(collections.Machines),
		"update":  r.App.OnRecordUpdate(collections.Machines),
		"updated": r.App.OnRecordAfterUpdateSuccess(collections.Machines),
	} {
		tagged.BindFunc(func(e *core.RecordEvent) error {
			note(name, e.Record)

			return e.Next()
		})
	}
	r.App.OnRecordAfterCreateError(collections.Machines).BindFunc(func(e *core.RecordErrorEvent) error {
		note("not created", e.Record)

		return e.Next()
	})

	return func() map[string][]string {
		mu.Lock()
		defer mu.Unlock()
		taken := seen
		seen = map[string][]string{}

		return taken
	}
}

func TestAnImportFiresTheHooksOfAnyOtherSave(t *testing.T) {
	for _, rows := range []int{2, bulkRows} {
		t.Run(fmt.Sprint(rows, " rows"), func(t *testing.T) {
			r := newRack(t)
			r.Member.AddNetwork(bulkCIDR)
			var all []string
			for i := range rows {
				all = append(all, fmt.Sprint("127.1.0.", i+1))
			}
			seen := r.watchHooks()
			r.App.OnRecordCreate(collections.Machines).BindFunc(func(e *core.RecordEvent) error {
				if e.Record.GetString(collections.FieldHostname) == "reserved" {
					return errors.New("that name is reserved")
				}

				return e.Next()
			})

			mustImport(t, r.Harness, r.Member, "dry_run=true", sheetOf(1, rows, "spare,a1,"))
			assert.Empty(t, seen(), "a dry run")

			status, _ := importSheet(t, r.Harness, r.Member, "", sheetOf(1, rows, "spare,a1,")+"127.1.0.200,reserved,a1,\n")
			require.Equal(t, http.StatusBadRequest, status)
			failed := seen()
			assert.Empty(t, failed["created"], "a failed import")
			assert.ElementsMatch(t, append([]string{"127.1.0.200"}, all...), failed["not created"])

			mustImport(t, r.Harness, r.Member, "", sheetOf(1, rows, "spare,a1,"))
			assert.Equal(t, map[string][]string{"create": all, "created": all}, seen())

			mustImport(t, r.Harness, r.Member, "", sheetOf(1, rows, "spare,a2,"))
			assert.Equal(t, map[string][]string{"update": all, "updated": all}, seen())
		})
	}
}

func TestAHookCanSendItsOwnRealtimeMessagesDuringALargeImport(t *testing.T) {
	r := newRack(t)
	r.Member.AddNetwork(bulkCIDR)
	r.overhear(t, r.Member)
	var clients []int
	count := func(app core.App) { clients = append(clients, app.SubscriptionsBroker().TotalClients()) }
	r.App.OnRecordAfterCreateSuccess(collections.Machines).BindFunc(func(e *core.RecordEvent) error {
		count(e.App)
		defer func() { count(e.App) }()

		return e.Next()
	})
	r.App.OnModelAfterCreateSuccess(collections.Machines).BindFunc(func(e *core.ModelEvent) error {
		count(e.App)

		return e.Next()
	})

	mustImport(t, r.Harness, r.Member, "", sheetOf(1, bulkRows, ""))

	assert.Equal(t, slices.Repeat([]int{1}, 3*bulkRows), clients)
}
