package permissions_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/tests/internal/harness"
)

// writes says who creates, updates and deletes the records of each collection.
var writes = slices.Concat(
	[]row{
		create("users", both(admins, inSession), newUser).refusing(admins, http.StatusForbidden),
		update("users", admins, anOutsider, change("name")),
		update("users", everyone, themselves, change("name")).named("their own name"),
		update("users", nobody, themselves, anotherRole).named("their own role"),
		update("users", admins, spareUser, send(fields{"role": "admin"})).named("a role"),
		update("users", admins, spareUser, send(fields{"disabled": true})).named("disabling"),
		remove("users", admins, spareUser),

		create("teams", creators, change("name")),
		create("teams", admins, with(change("name"), "owner", anOutsider)).named("for someone else"),
		update("teams", teamOwners, spareTeam, point("members+", anOutsider)),
		update("teams", admins, spareTeam, point("owner", anOutsider)).named("transfer"),
		remove("teams", teamOwners, spareTeam),

		create("networks", creators, newNetwork),
		create("networks", admins, with(newNetwork, "owner", anOutsider)).named("for someone else"),
		update("networks", onNetwork(editor), theNetwork, change("description")),
		update("networks", admins, spareNetwork, point("owner", anOutsider)).named("transfer"),
		remove("networks", onNetwork(owner), spareNetwork),

		create("clusters", creators, change("name")),
		create("clusters", admins, with(change("name"), "owner", anOutsider)).named("for someone else"),
		update("clusters", onCluster(editor), theCluster, change("description")),
		update("clusters", admins, spareCluster, point("owner", anOutsider)).named("transfer"),
		update("clusters", onCluster(owner), spareCluster, point("operators+", themselves)).
			named("operators").refusing(onCluster(editor), http.StatusForbidden),
		update("clusters", onCluster(owner), spareCluster, send(fields{"protected": false})).
			named("protection").refusing(onCluster(editor), http.StatusForbidden),
		update("clusters", onCluster(owner), spareCluster, send(fields{"require_second_approval": true})).
			named("second approval").refusing(onCluster(editor), http.StatusForbidden),
		update("clusters", onCluster(owner), spareCluster, send(fields{"max_kubernetes_version": "1.34"})).
			named("upgrade safeguards").refusing(onCluster(editor), http.StatusForbidden),
		remove("clusters", onCluster(owner), spareCluster),

		create("shares", both(creators, onNetwork(owner)), newShare("network", spareNetwork)).named("of a network"),
		create("shares", both(creators, onCluster(owner)), newShare("cluster", spareCluster)).named("of a cluster"),
		update("shares", onNetwork(owner), spareShare("network", spareNetwork), send(fields{"level": "editor"})).named("of a network"),
		update("shares", onCluster(owner), spareShare("cluster", spareCluster), send(fields{"level": "editor"})).named("of a cluster"),
		remove("shares", onNetwork(owner), spareShare("network", spareNetwork)).named("of a network"),
		remove("shares", onCluster(owner), spareShare("cluster", spareCluster)).named("of a cluster"),

		create("machines", both(creators, onNetwork(editor)), newMachine),
		update("machines", onNetwork(editor), theBlank, change("notes")).named("blank"),
		update("machines", onCluster(editor), theMember, change("notes")).named("member"),
		update("machines", admins, theOrphan, change("notes")).named("in no network or cluster"),
		update("machines", nobody, theBlank, point("cluster", theCluster)).
			named("into a cluster").refusing(onNetwork(editor), http.StatusBadRequest),
		update("machines", nobody, theMember, send(fields{"cluster": ""})).
			named("out of its cluster").refusing(onCluster(editor), http.StatusBadRequest),
		remove("machines", onNetwork(editor), spareBlank).named("blank"),
		remove("machines", onCluster(editor), spareMember).named("member"),
		remove("machines", admins, spareOrphan).named("in no network or cluster"),

		create("intents", both(creators, onCluster(editor)), newIntent),
		create("patches", both(creators, onCluster(editor)), newPatch),
		update("patches", onCluster(editor), sparePatch, change("name")),
		remove("patches", onCluster(editor), sparePatch),

		remove("api_tokens", everyone, spareToken(themselves)).named("their own"),
		remove("api_tokens", admins, spareToken(anOutsider)).named("someone else's"),

		create("webhooks", admins, newWebhook),
		update("webhooks", admins, theWebhook, change("name")),
		remove("webhooks", admins, spareWebhook),

		remove("_authOrigins", everyone, spareSignIn("_authOrigins", themselves)).named("their own"),
		remove("_authOrigins", nobody, spareSignIn("_authOrigins", anOutsider)).named("someone else's"),
		remove("_externalAuths", everyone, spareSignIn("_externalAuths", themselves)).named("their own"),
		remove("_externalAuths", nobody, spareSignIn("_externalAuths", anOutsider)).named("someone else's"),
	},
	closed("api_tokens", http.MethodPost, http.MethodPatch),
	closed("_authOrigins", http.MethodPost, http.MethodPatch),
	closed("_externalAuths", http.MethodPost, http.MethodPatch),
	closed("intents", http.MethodPatch, http.MethodDelete),
	readOnly("runs"),
	readOnly("snapshots"),
	readOnly("events"),
	readOnly("webhook_deliveries"),
	readOnly("_superusers"),
	readOnly("_mfas"),
	readOnly("_otps"),
)

func anotherRole(_ *world, p *person) fields {
	if admins(p) {
		return fields{"role": "member"}
	}

	return fields{"role": "admin"}
}

func TestANewNameIsNotTakenForANewPassword(t *testing.T) {
	t.Parallel()

	w := newServer(t)
	w.signInRecord("_authOrigins", w.Member.ID)
	w.Member.Update("users", w.Member.ID, fields{"name": "renamed"})

	assert.Len(t, harness.List[item](w.Member, "_authOrigins"), 1, "known devices are forgotten only with the password")
	for _, event := range harness.List[item](w.Member, "events") {
		assert.NotEqual(t, "user.password", event["action"])
	}
}
