package hooks_test

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
)

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, owner, operator, viewer := app.user("admin"), app.user("member"), app.user("member"), app.user("viewer")
	cluster := owner.create("clusters", object{"name": "prod", "operators": []string{operator.id}}).id()
	reboot := object{"kind": "reboot", "cluster": cluster}
	long := strings.Repeat("x", 80)
	app.OnRecordCreate("networks").BindFunc(func(*core.RecordEvent) error { return errors.New("an inner detail") })

	for _, tc := range []struct {
		reply
		want int
		says string
	}{
		{operator.create("intents", reboot), 400, "needs editor access"},
		{viewer.create("intents", reboot), 400, "viewer role"},
		{app.guest().create("teams", object{"name": "a"}), 400, "Sign in"},
		{owner.create("teams", object{"name": "a", "owner": admin.id}), 400, "Only an admin may create a team for someone else"},
		{owner.create("teams", object{}), 400, "name: Cannot be blank"},
		{owner.create("teams", object{"name": "a", "members": []string{"nosuchuser12345"}}), 400, "has been deleted"},
		{admin.create("users", object{"email": "a@example.com", "password": long, "passwordConfirm": long}), 400, "password"},
		{admin.update("users", viewer.id, object{"role": "root"}), 400, "one of admin, member, viewer"},
		{owner.update("machines", "nosuchmachine12", object{"notes": "a"}), 404, "This machine has been deleted"},
		{owner.post("/machines/nosuchmachine12/release", nil), 404, "This machine has been deleted"},
		{viewer.update("clusters", cluster, object{"name": "a"}), 404, "This cluster has been deleted, or is not shared with you"},
		{operator.update("clusters", cluster, object{"name": "a"}), 404, "You may see this cluster, but not make this change"},
		{operator.remove("clusters", cluster), 404, "but not delete it"},
		{owner.get("/api/nothing"), 404, "nothing at this address"},
		{owner.get(records("nothing")), 404, "no collection"},
		{owner.get(records("machines") + "?filter=colour%3D1"), 400, "its filter"},
		{owner.call(http.MethodPost, records("teams"), []byte(`{"name": `)), 400, "must be a JSON object"},
		{owner.call(http.MethodPost, records("teams"), []byte(`{"name": `+strings.Repeat("[", 100_000))), 400, "nested"},
		{app.guest().get("/api/talos/status"), 401, "Sign in"},
		{app.guest().call(http.MethodPost, "/api/collections/users/auth-with-password", object{"identity": "a@example.com", "password": "a"}), 400, "password is wrong"},
		{owner.create("networks", object{"name": "lab", "cidr": "127.0.1.0/24"}), 400, "under Logs"},
	} {
		assert.Equal(t, tc.want, tc.status, tc.text)
		assert.Contains(t, tc.text, tc.says)
		assert.NotRegexp(t, `Failed to|Invalid value|wasn't found|Something went wrong|inner detail`, tc.text)
	}

	blank := owner.create("teams", object{}).is(http.StatusBadRequest)
	assert.Equal(t, object{"name": object{"code": "validation_required", "message": "Cannot be blank."}}, blank["data"])
}

func TestARefusalOfParamsSaysWhichOne(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner := app.user("member")
	cluster := owner.create("clusters", object{"name": "prod"}).id()

	for _, tc := range []struct {
		kind           string
		params         object
		param, machine any
		problem        string
	}{
		{"upgrade_talos", object{"version": "{{.param}}"}, "version", nil, `must be a release, such as v1.13.9, not "{{.param}}"`},
		{"upgrade_talos", object{"version": "v1.13.9", "schematics": object{"m1": "x"}}, "schematics", "m1", "must be an Image Factory id"},
		{"create_cluster", object{"machines": []object{{"machine": "m1", "role": "controlplane", "hostname": "A b"}}}, "hostname", "m1", "must be a DNS name"},
		{"create_cluster", object{}, nil, nil, "machines must list at least one control plane"},
	} {
		refusal := owner.create("intents", object{"kind": tc.kind, "cluster": cluster, "params": tc.params})
		refusal.refuses("params", tc.problem)
		details, _ := refusal.is(http.StatusBadRequest)["data"].(object)["params"].(object)["params"].(object)
		assert.Equal(t, tc.param, details["param"], refusal.text)
		assert.Equal(t, tc.machine, details["machine"], refusal.text)
		assert.Regexp(t, "^"+regexp.QuoteMeta(tc.problem), details["problem"])
		if tc.param != nil {
			assert.Regexp(t, "^this "+regexp.QuoteMeta(tc.problem), details["sentence"])
		} else {
			assert.Equal(t, details["problem"], details["sentence"])
		}
	}
}
