package permissions_test

import (
	"maps"
	"net/http"

	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
	"talos-manager/tests/internal/harness"
)

const api = "/api/talos"

// routes says who may call each route that the product adds to PocketBase's.
var routes = []row{
	{route: "GET /{path...}", may: everyone, public: true, anyToken: true},
	{route: "GET /metrics", may: everyone},
	{route: "GET " + api + "/info", may: everyone, public: true, anyToken: true},
	{route: "POST " + api + "/setup", may: nobody, public: true, anyToken: true, throttled: true, body: newUser},
	{route: "GET " + api + "/status", may: everyone},
	{route: "GET " + api + "/overview", may: everyone},
	{route: "GET " + api + "/me", may: everyone},
	{route: "POST " + api + "/talosconfig/contexts", may: everyone, body: theTalosconfig},

	{route: "POST " + api + "/sign-out", may: everyone, as: spareCredential},
	{route: "GET " + api + "/accounts", may: admins},
	{route: "GET " + api + "/second-factor", may: everyone},
	// The world has no mail server, so a session gets no further than that.
	{route: "POST " + api + "/second-factor/code", sees: inSession, may: nobody, unseen: http.StatusForbidden, refused: http.StatusBadRequest},
	{route: "POST " + api + "/second-factor", sees: inSession, may: nobody, unseen: http.StatusForbidden, refused: http.StatusBadRequest},
	{route: "POST " + api + "/tokens", may: inSession, body: newToken},
	{route: "POST " + api + "/tokens", about: "of a service account", may: both(inSession, admins), body: with(newToken, "user", spareService)},
	{route: "POST " + api + "/users/{id}/transfer", on: spareUser, may: admins, body: point("to", anOutsider)},
	{route: "POST " + api + "/webhooks/{id}/test", on: theWebhook, sees: admins, may: admins},

	{route: "GET " + api + "/networks/{id}/access", on: theNetwork, sees: onNetwork(viewer), may: everyone},
	{route: "GET " + api + "/networks/{id}/coverage?port=50001", on: theNetwork, sees: onNetwork(viewer), may: onNetwork(editor)},
	{route: "POST " + api + "/networks/{id}/scan?wait=true", on: spareNetwork, sees: onNetwork(viewer), may: onNetwork(editor)},
	{route: "POST " + api + "/networks/{id}/runs", on: spareNetwork, sees: onNetwork(viewer), may: onNetwork(editor)},
	{route: "GET " + api + "/clusters/{id}/access", on: theCluster, sees: onCluster(viewer), may: everyone},
	{route: "GET " + api + "/clusters/{id}/upgrades", on: theCluster, sees: onCluster(viewer), may: everyone},
	{route: "POST " + api + "/clusters/{id}/sync?wait=true", on: theCluster, sees: onCluster(viewer), may: onCluster(editor)},
	{route: "POST " + api + "/clusters/{id}/runs", on: idleCluster, sees: onCluster(viewer), may: onCluster(editor), body: attestation},
	{route: "POST " + api + "/runs/{id}/progress", on: openRun, sees: onNetwork(viewer), may: onNetwork(editor), body: send(fields{"done": 1, "total": 2})},
	{route: "POST " + api + "/runs/{id}/observations", on: openRun, sees: onNetwork(viewer), may: onNetwork(editor), body: send(givingUp)},
	{route: "POST " + api + "/runs/{id}/observations", about: "of someone else's", on: foreignRun, sees: onNetwork(viewer), may: nobody},

	{route: "GET " + api + "/machines/{id}/snapshot", about: "blank", on: theBlank, sees: onNetwork(viewer), may: everyone},
	{route: "GET " + api + "/machines/{id}/snapshot", about: "member", on: theMember, sees: onEither(viewer), may: onCluster(viewer)},
	{route: "POST " + api + "/machines/{id}/snapshot", about: "blank", on: theBlank, sees: onNetwork(viewer), may: onNetwork(editor)},
	{route: "POST " + api + "/machines/{id}/snapshot", about: "member", on: theMember, sees: onEither(viewer), may: onCluster(editor)},
	{route: "GET " + api + "/machines/{id}/logs?service=kernel", about: "blank", on: theBlank, sees: onNetwork(viewer), may: everyone},
	{route: "GET " + api + "/machines/{id}/logs?service=kubelet", about: "member", on: theMember, sees: onEither(viewer), may: onCluster(viewer)},
	{route: "POST " + api + "/machines/{id}/release", on: spareMember, sees: onEither(viewer), may: onCluster(editor)},
	{route: "GET " + api + "/machines/export", may: everyone},
	{route: "GET " + api + "/machines/parts", may: everyone},
	// These two refuse machine by machine, within a success.
	{route: "POST " + api + "/machines/label", may: everyone, body: selecting(spareBlank, fields{"set": fields{"rack": "a1"}})},
	{route: "POST " + api + "/machines/delete", may: everyone, body: selecting(spareBlank, nil)},
	{route: "POST " + api + "/machines/import", about: "notes on a blank", may: onNetwork(editor), refused: http.StatusBadRequest, body: notesOn(theBlank)},
	{route: "POST " + api + "/machines/import", about: "notes on a member", may: onCluster(editor), refused: http.StatusBadRequest, body: notesOn(theMember)},

	{route: "GET " + api + "/clusters/{id}/runners", on: theCluster, sees: onCluster(viewer), may: everyone},
	{route: "POST " + api + "/runners", may: everyone, body: runnerReport},

	intentRoute("POST", "approve", "planned", owner, nil),
	intentRoute("POST", "retry", "failed", owner, nil),
	intentRoute("POST", "cancel", "pending", editor, nil),
	intentRoute("POST", "pause", "running", editor, nil),
	answerRoute(),
	intentRoute("GET", "briefing", "pending", owner, nil),
	intentRoute("POST", "plan", "pending", owner, send(fields{"plan": thePlan})),
	intentRoute("POST", "lease", "approved", owner, nil),
	intentRoute("POST", "release", "running", owner, leased(fields{})),
	intentRoute("POST", "start", "running", owner, leased(fields{"plan": thePlan})),
	intentRoute("POST", "step", "running", owner, leased(fields{"step": "apply", "state": "done"})),
	intentRoute("POST", "finish", "running", owner, leased(fields{"state": "paused"})),
	{route: "POST " + api + "/intents/{id}/talosconfig", on: creatingIntent, sees: onCluster(viewer), may: onCluster(owner), body: newTalosconfig},
}

// stockRoutes are those of PocketBase's own through which a user could get more than their share.
var stockRoutes = []row{
	{route: "GET /api/settings", may: nobody},
	{route: "GET /api/collections", may: nobody},
	{route: "GET /api/logs", may: nobody},
	{route: "GET /api/crons", may: nobody},
	{route: "GET /api/backups", may: nobody},
	{route: "POST /api/sql", may: nobody, body: send(fields{"query": "SELECT 1"})},
	{route: "POST /api/collections/users/impersonate/{id}", on: anOutsider, may: nobody},
	{route: "POST /api/collections/users/auth-refresh", may: inSession},
	{route: "POST /api/batch", may: nobody, public: true},
}

// runnerReport is answered for everyone: the receipt lists the clusters that the caller does not operate.
func runnerReport(w *world, _ *person) fields {
	return fields{"mode": "follow", "clusters": fields{w.cluster: ""}}
}

// spareCredential is another session or API token of the same person.
func spareCredential(w *world, p *person) *harness.User {
	spare := *p.User
	switch {
	case p.guest || p.disabled:
	case p.service:
		spare.Token, _ = w.issueToken(w.Admin, p.ID)
	case p.apiToken:
		spare.Token, _ = w.issueToken(w.SignIn("users", p.Email), "")
	default:
		return w.SignIn("users", p.Email)
	}

	return &spare
}

func theTalosconfig(w *world, _ *person) fields { return fields{"talosconfig": w.talosconfig} }

// notesOn is an export in which a machine's notes were edited.
func notesOn(machine target) payload {
	return func(w *world, p *person) fields {
		return fields{"items": []fields{{"id": machine(w, p), "notes": w.name()}}}
	}
}

func selecting(machine target, more fields) payload {
	return func(w *world, p *person) fields {
		body := fields{"machines": []string{machine(w, p)}}
		maps.Copy(body, more)

		return body
	}
}

func spareService(w *world, _ *person) string {
	return w.Admin.Create("users", fields{"name": w.name(), "role": "viewer", "service": true})
}

// givingUp is the shortest post that ends a remote run.
var givingUp = fields{"error": "the scanner gave up"}

// idleCluster is the world's cluster, once the remote sync that someone else opened has ended.
func idleCluster(w *world, _ *person) string {
	for _, run := range w.Admin.Runs() {
		for _, p := range w.people {
			if run.Cluster == w.cluster && run.State == "running" && run.StartedBy == p.ID {
				p.Do(http.MethodPost, api+"/runs/"+run.ID+"/observations", givingUp).Into(nil)
			}
		}
	}

	return w.cluster
}

func attestation(w *world, _ *person) fields {
	parsed, err := talosx.ParseTalosconfig([]byte(w.talosconfig))
	require.NoError(w.t, err)
	credential, err := parsed.Credential("prod")
	require.NoError(w.t, err)
	signed, err := credential.Attest(w.cluster)
	require.NoError(w.t, err)

	return fields{"attestation": signed}
}
