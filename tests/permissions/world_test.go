package permissions_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const (
	memberAddress, blankAddress = "127.0.1.1", "127.0.1.2"
	webhookSecret               = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
)

// world is a server with one scanned network and one synced cluster, and people of one role in
// every standing towards them. Beside them lies what an outsider has shared with nobody.
type world struct {
	*harness.Harness
	t *testing.T

	people []*person
	owner  *person

	network, cluster       string
	member, blank, orphan  string // machines: in both, in the network alone, and in neither
	webhook, webhookTarget string
	talosconfig            string
	lease                  string // of the intent that was last started
	serial                 int
}

func newServer(t *testing.T) *world {
	t.Helper()

	w := &world{Harness: harness.New(t), t: t}
	w.App.Settings().Logs.MaxDays = 0 // logging the refusals would cost more than making them

	return w
}

func newWorld(t *testing.T, role string) *world {
	t.Helper()

	w := newServer(t)
	for _, s := range standings {
		if role == "member" || s.everyRole {
			w.people = append(w.people, w.newPerson(s, role))
		}
	}
	w.owner = w.people[0]
	w.addFleet()
	w.addPrivateRecords()
	for _, p := range w.people {
		w.share(p, "network", w.network)
		w.share(p, "cluster", w.cluster)
		if p.disabled {
			w.Admin.Update("users", p.ID, fields{"disabled": true})
		}
	}

	return w
}

func (w *world) newPerson(s standing, role string) *person {
	p := &person{User: w.Guest(), standing: s, role: role}
	switch {
	case s.guest:
		p.role = ""
	case s.service:
		p.ID = w.Admin.Create("users", fields{"name": w.name(), "role": role, "service": true})
		p.Token, _ = w.issueToken(w.Admin, p.ID)
	default:
		p.User = w.NewUser(role)
		if s.apiToken {
			p.Token, _ = w.issueToken(p.User, "")
		}
	}
	if s.outsideTeam {
		p.teamID = w.Admin.Create("teams", fields{"name": w.name(), "owner": p.ID})
	} else if s.team != none {
		p.teamID = w.Member.Create("teams", fields{"name": w.name(), "members": []string{p.ID}})
	}

	return p
}

func (w *world) addFleet() {
	w.Boot(blankAddress)
	w.talosconfig = string(w.Talosconfig(w.BootCluster(talossim.ClusterSpec{Name: "prod", ControlPlanes: harness.Nodes(memberAddress)})))
	w.network = w.Admin.AddNetwork("127.0.1.0/29", fields{"owner": w.owner.ID})
	w.cluster = w.Admin.Onboard([]byte(w.talosconfig), fields{"owner": w.owner.ID})
	w.owner.Scan(w.network)
	w.owner.Sync(w.cluster)
	w.member, w.blank = w.Admin.MachineAt(memberAddress).ID, w.Admin.MachineAt(blankAddress).ID
}

// addPrivateRecords gives every collection something that most people must not see.
func (w *world) addPrivateRecords() {
	network := w.Member.AddNetwork("127.0.2.0/30")
	cluster := w.Member.Create("clusters", fields{"name": w.name()})
	w.Member.Share("network", network, w.Viewer, "viewer")
	w.Member.Share("cluster", cluster, w.Viewer, "editor")
	w.Member.Scan(network)
	w.seed("machines", fields{"network": network, "cluster": cluster})
	w.orphan = w.seed("machines", fields{"hostname": "orphan"})
	w.seed("snapshots", fields{"machine": w.orphan})
	w.issueToken(w.Member, "")
	for _, id := range []string{cluster, w.cluster} {
		w.seed("patches", fields{"cluster": id, "name": w.name(), "body": patchBody})
		w.tell(w.Admin.Create("intents", fields{"cluster": id, "kind": "apply_config"}), "plan", fields{"plan": thePlan})
	}

	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	w.t.Cleanup(receiver.Close)
	w.webhookTarget = receiver.URL
	w.webhook = w.Admin.Create("webhooks", newWebhook(w, nil))
	w.seed("webhook_deliveries", fields{"webhook": w.webhook, "event_type": "ping", "state": "delivered"})

	for _, collection := range signInRecords {
		w.signInRecord(collection, w.owner.ID)
	}
}

// share gives a person their standing towards a "network" or "cluster".
func (w *world) share(p *person, kind, id string) {
	granted := map[string]level{"network": p.network, "cluster": p.cluster}[kind]
	if p.team != none {
		w.seed("shares", fields{kind: id, "team": p.teamID, "level": p.team.String()})
	} else if granted == viewer || granted == editor {
		w.seed("shares", fields{kind: id, "user": p.ID, "level": granted.String()})
	}
}

// seed saves a record as a job would, and returns its id.
func (w *world) seed(collection string, values fields) string {
	schema, err := w.App.FindCachedCollectionByNameOrId(collection)
	require.NoError(w.t, err)
	record := core.NewRecord(schema)
	record.Load(values)
	require.NoError(w.t, w.App.SaveNoValidate(record))

	return record.Id
}

func (w *world) signInRecord(collection, user string) string {
	users, err := w.App.FindCachedCollectionByNameOrId("users")
	require.NoError(w.t, err)

	return w.seed(collection, fields{
		"collectionRef": users.Id, "recordRef": user, "provider": w.name(), "providerId": w.name(), "fingerprint": w.name(),
	})
}

// issueToken makes an API token of the caller's own or, given one, of a service account.
func (w *world) issueToken(caller *harness.User, account string) (token, id string) {
	var issued struct {
		Token  string
		Record struct{ ID string }
	}
	body := newToken(w, nil)
	if account != "" {
		body["user"] = account
	}
	caller.Do(http.MethodPost, "/api/talos/tokens", body).Into(&issued)

	return issued.Token, issued.Record.ID
}

func tomorrow() string { return time.Now().UTC().Add(24 * time.Hour).Format(time.RFC3339) }

func (w *world) name() string {
	w.serial++

	return fmt.Sprint("name-", w.serial)
}

// cidr is a loopback network of two hosts that overlaps no other.
func (w *world) cidr() string {
	w.serial++

	return fmt.Sprintf("127.%d.%d.0/30", 1+w.serial/256, w.serial%256)
}

// column runs a check for each person.
func (w *world) column(t *testing.T, check func(*testing.T, *person)) {
	t.Helper()

	for _, p := range w.people {
		t.Run(p.name, func(t *testing.T) { check(t, p) })
	}
}
