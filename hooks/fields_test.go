package hooks_test

import (
	"net/http"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPeopleCannotWriteWhatJobsOwn(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(_ *testing.T, app *testApp, actor client) {
		const byHand, date = "cannot be set by hand", "2026-01-01 00:00:00.000Z"
		owner := app.user("member")
		network := owner.create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
		cluster := owner.create("clusters", object{"name": "prod"}).id()
		machine := owner.create("machines", object{"network": network, "address": "127.1.0.5"}).id()

		for _, target := range []struct {
			collection, id string
			forged         object
		}{
			{"networks", network, object{"last_scanned": date}},
			{"clusters", cluster, object{"has_talosconfig": true, "ca_fingerprint": "ab", "findings": []object{{}}, "last_synced": date}},
			{"machines", machine, object{"cluster": cluster, "uuid": "u", "lifecycle": "provisioned", "macs": []string{"m"}, "last_seen": date}},
		} {
			for field, value := range target.forged {
				actor.create(target.collection, object{field: value}).refuses(field, byHand)
				actor.update(target.collection, target.id, object{field: value}).refuses(field, byHand)
			}
		}
		actor.update("machines", machine, object{"cluster+": cluster}).refuses("cluster", byHand)
		actor.update("machines", machine, object{"+role": "worker"}).refuses("role", byHand)
		actor.update("machines", machine, object{"lifecycle-": "unknown"}).refuses("lifecycle", byHand)

		edited := actor.view("machines", machine).ok()
		edited["status"] = "ready"
		actor.update("machines", machine, edited).refuses("status", byHand)
	})
}

func TestARecordCanBeSentBackEvenAfterAJobChangedIt(t *testing.T) {
	t.Parallel()
	inAppAndDashboard(t, func(t *testing.T, app *testApp, actor client) {
		network := app.user("member").create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
		machine := app.seed("machines", object{"network": network, "address": "127.1.0.5", "lifecycle": "maintenance", "macs": []string{"m"}}).Id
		actor.update("networks", network, actor.view("networks", network).ok()).ok()

		sent := actor.view("machines", machine).ok()
		_, err := app.DB().Update("machines", object{"last_seen": "2026-01-01 00:00:00.000Z"}, nil).Execute()
		require.NoError(t, err)
		actor.update("machines", machine, sent).ok()

		app.change("machines", machine, object{"address": "127.1.0.6", "lifecycle": "provisioned"})
		sent["notes"] = "mine"
		assert.Subset(t, actor.update("machines", machine, sent).ok(),
			object{"notes": "mine", "address": "127.1.0.6", "lifecycle": "provisioned", "last_seen": "2026-01-01 00:00:00.000Z"})
	})
}

func TestASaveKeepsWhatAJobWroteWhileItWasOnItsWay(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	network := owner.create("networks", object{"name": "lan", "cidr": "127.1.0.0/24"}).id()
	noted := owner.create("machines", object{"network": network, "address": "127.1.0.5"}).id()
	moved := owner.create("machines", object{"network": network, "address": "127.1.0.6"}).id()
	app.OnRecordUpdateRequest("machines").BindFunc(func(e *core.RecordRequestEvent) error {
		app.change("machines", e.Record.Id, object{"lifecycle": "maintenance", "serial": "S1"})
		return e.Next()
	})

	want := object{"notes": "mine", "lifecycle": "maintenance", "serial": "S1"}
	assert.Subset(t, owner.update("machines", noted, object{"notes": "mine"}).ok(), want)
	assert.Subset(t, owner.view("machines", noted).ok(), want)
	owner.update("machines", moved, object{"address": "127.1.0.7"}).refuses("address", "has answered")
}

func TestPeopleSetAndUnsetOnlyTheDeletingStatus(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	owner.create("clusters", object{"name": "prod", "status": "ready"}).refuses("status", "deleting")
	cluster := owner.create("clusters", object{"name": "prod", "status": "pending"}).id()
	owner.update("clusters", cluster, object{"status": "ready"}).refuses("status", "deleting")
	markAndUnmark := func(asked string) any {
		assert.Equal(t, "deleting", owner.update("clusters", cluster, object{"status": "deleting"}).ok()["status"])
		return owner.update("clusters", cluster, object{"status": asked}).ok()["status"]
	}
	assert.Equal(t, "pending", markAndUnmark("ready"))

	machine := app.seed("machines", object{"cluster": cluster, "status": "ready", "lifecycle": "provisioned"}).Id
	synced := func(members ...object) {
		app.change("clusters", cluster, object{"last_synced": "2026-01-01 00:00:00.000Z", "members": members})
	}
	synced(object{"machine": machine, "ready": true}, object{"outcome": "elsewhere", "ready": true})
	assert.Equal(t, "degraded", markAndUnmark("ready"))
	synced(object{"machine": machine, "ready": true})
	assert.Equal(t, "ready", markAndUnmark(""))
	app.change("machines", machine, object{"status": "not_ready"})
	assert.Equal(t, "degraded", markAndUnmark("pending"))
}

func TestNamesAreUniqueIgnoringCase(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	for _, collection := range []string{"networks", "clusters"} {
		id := owner.create(collection, object{"name": "Zürich", "cidr": "127.1.0.0/24"}).id()
		app.user("member").create(collection, object{"name": " ZÜRICH ", "cidr": "127.2.0.0/24"}).refuses("name", "already exists")
		owner.create(collection, object{"name": "  ", "cidr": "127.2.0.0/24"}).refuses("name", "blank")
		owner.update(collection, id, object{"name": "zürich"}).ok()
	}
}

func TestNetworksAreNormalisedAndDoNotOverlapOnOneSiteAndPort(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	lan := owner.create("networks", object{"name": "lan", "cidr": " 127.1.0.9 / 255.255.255.0 "}).ok()
	assert.Subset(t, lan, object{"cidr": "127.1.0.0/24", "port": 50000.0})

	owner.create("networks", object{"name": "b", "cidr": "127.0.0.0/8"}).refuses("cidr", "65,536")
	owner.create("networks", object{"name": "b", "cidr": "127.2.0.0/24", "port": 70000}).refuses("port", "65535")
	owner.create("networks", object{"name": "b", "cidr": "127.1.0.0/16"}).refuses("cidr", `overlaps the network "lan"`)
	app.user("member").create("networks", object{"name": "b", "cidr": "127.1.0.7"}).refuses("cidr", "not shared with you")

	otherPort := owner.create("networks", object{"name": "b", "cidr": "127.1.0.0/24", "port": 50001}).id()
	otherSite := owner.create("networks", object{"name": "c", "cidr": "127.1.0.0/24", "site": "depot"}).id()
	owner.update("networks", otherPort, object{"port": 0}).refuses("cidr", "overlaps")
	owner.update("networks", otherSite, object{"site": " "}).refuses("cidr", "overlaps")
	owner.update("networks", lan["id"].(string), object{"cidr": "127.1.0.0/23"}).ok()
}

func TestAHandAddedMachineLiesInItsNetworkAndIsEditableUntilItAnswers(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	network := owner.create("networks", object{"name": "lan", "cidr": "127.1.0.0/24", "port": 50001}).id()
	add := func(who client, address string) reply {
		return who.create("machines", object{"network": network, "address": address})
	}
	add(owner.share("network", network, "viewer"), "127.1.0.5").is(http.StatusBadRequest)
	added := add(owner.share("network", network, "editor"), " ::ffff:127.1.0.5 ").ok()
	assert.Subset(t, added, object{"address": "127.1.0.5", "port": 50001.0, "lifecycle": "unknown", "status": "unassigned"})
	machine := added["id"].(string)

	app.seed("machines", object{"network": network, "port": 50001, "address": "127.1.0.8", "addresses": []string{"127.1.0.90"}})
	for address, reason := range map[string]string{
		"127.1.0.5": "already recorded", "127.1.0.90": "already recorded", "127.2.0.5": "outside", "node-1": "not an IP", "": "not an IP",
	} {
		add(owner, address).refuses("address", reason)
	}
	app.user("admin").create("machines", object{"address": "127.1.0.6"}).refuses("network", "needs an existing network")

	stranger := app.user("member")
	theirs := stranger.create("networks", object{"name": "theirs", "cidr": "127.2.0.0/24"}).id()
	move := object{"network": theirs, "address": "127.2.0.5"}
	owner.update("machines", machine, move).is(http.StatusNotFound)
	owner.update("machines", machine, object{"address": "127.1.0.9", "hostname": "spare"}).ok()
	stranger.create("shares", object{"network": theirs, "user": owner.id, "level": "editor"}).ok()
	owner.update("machines", machine, move).ok()

	app.change("machines", machine, object{"lifecycle": "unreachable"})
	for field, value := range (object{"network": network, "address": "127.2.0.6", "port": 1, "hostname": "x"}) {
		owner.update("machines", machine, object{field: value}).refuses(field, "has answered")
	}
}

func TestLabelsAreAnObjectOfStrings(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, machine := app.user("admin"), app.seed("machines", object{"lifecycle": "maintenance"}).Id
	for _, labels := range []any{[]string{"a"}, "text", object{"rack": 4}, object{"rack": nil}, object{" ": "x"}} {
		admin.update("machines", machine, object{"labels": labels}).refuses("labels", "")
	}
	assert.Equal(t, object{"rack": "4"}, admin.update("machines", machine, object{"labels": object{"rack": "4"}}).ok()["labels"])
	assert.Equal(t, object{}, admin.update("machines", machine, object{"labels": nil}).ok()["labels"])
}
