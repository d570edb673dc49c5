package permissions_test

import (
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/harness"
)

func theNetwork(w *world, _ *person) string { return w.network }
func theCluster(w *world, _ *person) string { return w.cluster }
func theMember(w *world, _ *person) string  { return w.member }
func theBlank(w *world, _ *person) string   { return w.blank }
func theOrphan(w *world, _ *person) string  { return w.orphan }
func theWebhook(w *world, _ *person) string { return w.webhook }
func anOutsider(w *world, _ *person) string { return w.Viewer.ID }

// themselves is someone else for a guest, who has no record.
func themselves(w *world, p *person) string {
	if p.guest {
		return w.Viewer.ID
	}

	return p.ID
}

func firstOf(collection string) target {
	return func(w *world, _ *person) string {
		var id string
		require.NoError(w.t, w.App.DB().Select("id").From(collection).Limit(1).Row(&id), collection)

		return id
	}
}

// spareNetwork is a new network of the world's owner, towards which the person has their standing.
func spareNetwork(w *world, p *person) string {
	id := w.seed("networks", fields{"name": w.name(), "cidr": w.cidr(), "owner": w.owner.ID})
	w.share(p, "network", id)

	return id
}

func spareCluster(w *world, p *person) string {
	id := w.seed("clusters", fields{"name": w.name(), "owner": w.owner.ID})
	w.share(p, "cluster", id)

	return id
}

func spareBlank(w *world, _ *person) string { return w.seed("machines", fields{"network": w.network}) }

func spareMember(w *world, _ *person) string {
	return w.seed("machines", fields{"network": w.network, "cluster": w.cluster, "lifecycle": "provisioned"})
}

func spareOrphan(w *world, _ *person) string { return w.seed("machines", nil) }

func spareUser(w *world, _ *person) string { return w.NewUser("member").ID }

func spareTeam(w *world, p *person) string {
	return w.seed("teams", fields{"name": w.name(), "owner": w.owner.ID, "members": []string{themselves(w, p)}})
}

func spareWebhook(w *world, p *person) string { return w.Admin.Create("webhooks", newWebhook(w, p)) }

func spareShare(kind string, on target) target {
	return func(w *world, p *person) string { return w.seed("shares", newShare(kind, on)(w, p)) }
}

func spareToken(of target) target {
	return func(w *world, p *person) string {
		return w.seed("api_tokens", fields{"user": of(w, p), "name": w.name(), "hash": w.name(), "expires": tomorrow()})
	}
}

func spareSignIn(collection string, of target) target {
	return func(w *world, p *person) string { return w.signInRecord(collection, of(w, p)) }
}

// openRun is a remote scan of a spare network, which the person began if they may.
func openRun(w *world, p *person) string {
	if p.guest || p.disabled || !onNetwork(editor)(p) {
		return foreignRun(w, p)
	}

	return runOpenedBy(p.User, w, p)
}

func foreignRun(w *world, p *person) string { return runOpenedBy(w.Admin, w, p) }

func runOpenedBy(starter *harness.User, w *world, p *person) string {
	var opened struct{ Run struct{ ID string } }
	starter.Do(http.MethodPost, "/api/talos/networks/"+spareNetwork(w, p)+"/runs", nil).Into(&opened)

	return opened.Run.ID
}

func newNetwork(w *world, _ *person) fields { return fields{"name": w.name(), "cidr": w.cidr()} }

func newMachine(w *world, p *person) fields {
	cidr := w.cidr()
	network := w.seed("networks", fields{"name": w.name(), "cidr": cidr, "owner": w.owner.ID})
	w.share(p, "network", network)

	return fields{"network": network, "address": strings.TrimSuffix(cidr, "0/30") + "1"}
}

func newShare(kind string, on target) payload {
	return func(w *world, p *person) fields {
		return fields{kind: on(w, p), "user": w.Viewer.ID, "level": "viewer"}
	}
}

func newUser(w *world, _ *person) fields {
	return fields{"email": w.name() + "@example.com", "role": "member", "password": harness.Password, "passwordConfirm": harness.Password}
}

func newToken(w *world, _ *person) fields { return fields{"name": w.name(), "expires": tomorrow()} }

func newWebhook(w *world, _ *person) fields {
	return fields{"name": w.name(), "url": w.webhookTarget, "secret": webhookSecret, "enabled": false}
}

// with adds a relation to a body.
func with(body payload, field string, value target) payload {
	return func(w *world, p *person) fields {
		values := body(w, p)
		values[field] = value(w, p)

		return values
	}
}

// point sets one relation.
func point(field string, value target) payload {
	return func(w *world, p *person) fields { return fields{field: value(w, p)} }
}
