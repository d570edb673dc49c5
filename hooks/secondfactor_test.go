package hooks_test

import (
	"errors"
	"net/http"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mailbox takes the place of the server's mailer, and keeps the codes.
type mailbox struct {
	app    *testApp
	codes  chan string
	broken atomic.Bool
}

func (a *testApp) enableMail() *mailbox {
	box := &mailbox{app: a, codes: make(chan string, 20)}
	a.OnMailerSend().BindFunc(func(e *core.MailerEvent) error {
		if box.broken.Load() {
			return errors.New("the relay is down")
		}
		if code := regexp.MustCompile(`>(\d{8})<`).FindStringSubmatch(e.Message.HTML); code != nil {
			box.codes <- code[1]
		}
		return nil
	})
	a.superuser().call(http.MethodPatch, "/api/settings", object{"smtp": object{"enabled": true, "host": "127.0.0.1", "port": 1}}).ok()
	return box
}

// code needs no waiting: a code is mailed before its request is answered.
func (m *mailbox) code() string {
	m.app.t.Helper()
	require.Len(m.app.t, m.codes, 1)
	return <-m.codes
}

// turnOn returns the session that replaces the person's.
func (m *mailbox) turnOn(person client) client {
	m.app.t.Helper()
	id := person.post("/second-factor/code", nil).ok()["otp_id"]
	return m.app.sessionIn(person.post("/second-factor", object{"otp_id": id, "code": m.code()}))
}

// begin gives the right password and asks for a code. It returns the body that completes the sign-in.
func (m *mailbox) begin(collection, email string) object {
	m.app.t.Helper()
	guest := m.app.guest()
	asked := guest.auth(collection, "auth-with-password", object{"identity": email, "password": goodPassword}).is(http.StatusUnauthorized)
	assert.NotContains(m.app.t, asked, "token")
	mailed := guest.auth(collection, "request-otp", object{"email": email}).ok()
	return object{"mfaId": asked["mfaId"], "otpId": mailed["otpId"], "password": m.code()}
}

func TestASecondFactorIsTurnedOnOnlyWithAMailedCode(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, member := app.user("admin"), app.user("member")
	assert.Equal(t, false, member.get("/api/talos/second-factor").ok()["available"])
	member.post("/second-factor/code", nil).refuses("", "cannot send mail")

	box := app.enableMail()
	for _, actor := range []client{member, admin, app.superuser()} {
		actor.update("users", member.id, object{"second_factor": true}).refuses("second_factor", "with a mailed code")
	}
	box.broken.Store(true)
	assert.Contains(t, member.post("/second-factor/code", nil).is(http.StatusBadGateway)["message"], "could not be mailed")
	box.broken.Store(false)

	trial := object{"otp_id": member.post("/second-factor/code", nil).ok()["otp_id"], "code": "wrong"}
	member.post("/second-factor", trial).refuses("code", "wrong")
	trial["code"] = box.code()
	admin.post("/second-factor", trial).refuses("code", "wrong")
	script, _ := member.issue(member.id)
	script.post("/second-factor", trial).is(http.StatusForbidden)
	assert.Equal(t, false, member.me().ok()["second_factor"])

	assert.Equal(t, true, app.sessionIn(member.post("/second-factor", trial)).me().ok()["second_factor"])
	member.isShutOut()
	script.update("users", member.id, object{"second_factor": false}).is(http.StatusForbidden)

	for _, weaker := range []object{{"mfa": object{"enabled": false}}, {"mfa": object{"rule": "id = ''"}}} {
		app.superuser().call(http.MethodPatch, "/api/collections/users", weaker).refuses("", "second factor depends")
	}
	admin.update("users", member.id, object{"second_factor": false}).ok()
	assert.Len(t, admin.eventsOf("user.second_factor"), 2)
	app.superuser().call(http.MethodPatch, "/api/collections/users", object{"mfa": object{"enabled": false}}).ok()
}

func TestASecondFactorTakesThePasswordAndThenTheCode(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	app.enableProvider()
	box, admin, guest := app.enableMail(), app.user("admin"), app.guest()
	ann := box.turnOn(admin.addPerson("ann@example.com"))
	admin.addPerson("bob@example.com")
	guest.signIn("bob@example.com", goodPassword).ok()
	guest.signInThroughProvider("ann@example.com").ok()

	both := box.begin("users", "ANN@example.com")
	guest.auth("users", "auth-with-otp", object{"otpId": both["otpId"], "password": "00000000", "mfaId": both["mfaId"]}).is(http.StatusBadRequest)
	guest.auth("users", "auth-with-password", object{"identity": "ann@example.com", "password": goodPassword, "mfaId": both["mfaId"]}).is(http.StatusBadRequest)

	assert.Equal(t, ann.id, app.sessionIn(guest.auth("users", "auth-with-otp", both)).renewed().me().id())
	guest.auth("users", "auth-with-otp", both).is(http.StatusBadRequest)

	admin.update("users", ann.id, object{"second_factor": false}).ok()
	guest.signIn("ann@example.com", goodPassword).ok()
}

func TestAMailboxAloneSignsNobodyIn(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	box, admin, guest := app.enableMail(), app.user("admin"), app.guest()
	box.turnOn(admin.addPerson("ann@example.com"))
	bob := admin.addPerson("bob@example.com")

	for _, email := range []string{"ann@example.com", "bob@example.com", "nobody@example.com"} {
		assert.NotEmpty(t, guest.auth("users", "request-otp", object{"email": email}).ok()["otpId"])
	}
	assert.Empty(t, box.codes, "no code is mailed before a password")

	both := box.begin("users", "ann@example.com")
	guest.auth("users", "auth-with-otp", object{"otpId": both["otpId"], "password": both["password"]}).refuses("mfaId", "code alone")

	// Bob has no second factor, so PocketBase would take his trial code for a whole sign-in.
	trial := object{"otpId": bob.post("/second-factor/code", nil).ok()["otp_id"], "password": box.code(), "mfaId": both["mfaId"]}
	guest.auth("users", "auth-with-otp", trial).refuses("mfaId", "code alone")

	app.resetByMail("users", "ann@example.com").refuses("", "cannot be reset by mail")
}

func TestTheDashboardIsNoWayRoundASecondFactor(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	first := app.setUpFirstAdmin()
	box, earlier := app.enableMail(), app.sessionIn(app.openDashboard(firstEmail, goodPassword))
	operator := newPassword(goodPassword)
	operator["email"] = "operator@example.com"
	earlier.create("_superusers", operator).ok()

	first = box.turnOn(first)
	earlier.isShutOut()
	app.openDashboard("operator@example.com", goodPassword).ok()
	app.resetByMail("_superusers", firstEmail).refuses("", "cannot be reset by mail")
	first.update("users", first.id, object{"email": "slip@example.com"}).refuses("email", "lock you out")

	both := box.begin("_superusers", firstEmail)
	app.guest().auth("_superusers", "auth-with-otp", object{"otpId": both["otpId"], "password": both["password"]}).refuses("mfaId", "code alone")
	dashboard := app.sessionIn(app.guest().auth("_superusers", "auth-with-otp", both))
	dashboard.call(http.MethodPatch, "/api/collections/_superusers", object{"authToken": object{"duration": 3600}}).ok()

	first.update("users", first.id, object{"second_factor": false}).ok()
	app.openDashboard(firstEmail, goodPassword).ok()
}

func TestOptingInKeepsTheMFAThatAnOperatorSetUp(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	box, admin := app.enableMail(), app.user("admin")
	ann := admin.addPerson("ann@example.com")
	admin.addPerson("bob@example.com")
	app.superuser().call(http.MethodPatch, "/api/collections/users", object{
		"otp": object{"enabled": true}, "mfa": object{"enabled": true, "rule": "email = 'bob@example.com'"},
	}).ok()

	box.turnOn(ann)
	for _, email := range []string{"ann@example.com", "bob@example.com"} {
		app.guest().auth("users", "auth-with-otp", box.begin("users", email)).ok()
	}
}
