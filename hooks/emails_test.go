package hooks_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEmailsIgnoreCase(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, guest := app.setUpFirstAdmin(), app.guest()
	app.enableProvider()
	bob := admin.addPerson("Bob.Kühn@Example.com")

	for _, spelling := range []string{"bob.kühn@example.com", "BOB.KÜHN@EXAMPLE.COM"} {
		assert.Equal(t, bob.id, app.sessionIn(guest.signIn(spelling, goodPassword)).id)
	}
	assert.Equal(t, bob.id, app.sessionIn(guest.signInThroughProvider("bob.kühn@example.com")).id)
	guest.signIn("bob.kühn@example.com", "not the password").is(http.StatusBadRequest)
	guest.signInThroughProvider("bob.\u212aühn@example.com").is(http.StatusForbidden) // the Kelvin sign
	app.openDashboard("FIRST@example.com", goodPassword).ok()

	twin := newPassword(goodPassword)
	twin["email"] = "bob.kühn@example.com"
	admin.create("users", twin).refuses("email", "Another account")
	admin.update("users", app.user("member").id, object{"email": twin["email"]}).refuses("email", "Another account")
	admin.update("users", bob.id, object{"email": twin["email"]}).ok()
}

func TestStoredEmailsThatDifferOnlyInCaseBothWorkAndAreFlagged(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	app.enableProvider()
	admin, guest := app.user("admin"), app.guest()
	lower, upper := admin.addPerson("bob@example.com"), admin.addPerson("robert@example.com")
	app.execute(`UPDATE users SET email = 'Bob@example.com' WHERE email = 'robert@example.com'`)
	flagged := func() any { return admin.get("/api/talos/accounts").ok()["same_email"] }

	for email, user := range map[string]client{"bob@example.com": lower, "Bob@example.com": upper} {
		assert.Equal(t, user.id, app.sessionIn(guest.signIn(email, goodPassword)).id)
		assert.Equal(t, user.id, app.sessionIn(guest.signInThroughProvider(email)).id)
		user.update("users", user.id, object{"name": "Bob", "email": email}).ok()
	}
	guest.signIn("BOB@example.com", goodPassword).is(http.StatusBadRequest)
	assert.Contains(t, guest.signInThroughProvider("BOB@example.com").is(http.StatusForbidden)["message"], "Several accounts")
	assert.Equal(t, []any{"Bob@example.com", "bob@example.com"}, flagged())

	admin.update("users", upper.id, object{"email": "robert@example.com"}).ok()
	assert.Empty(t, flagged())
}

func TestALongPasswordIsRefusedAtItsField(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	admin, member := app.user("admin"), app.user("member")
	for password, reason := range map[string]string{
		strings.Repeat("x", 80): "at most 71 characters",
		strings.Repeat("ü", 40): "at most 72 bytes",
	} {
		body := newPassword(password)
		admin.update("users", member.id, body).refuses("password", reason)
		body["email"] = "new@example.com"
		admin.create("users", body).refuses("password", reason)
	}
	admin.update("users", member.id, newPassword(strings.Repeat("x", 71))).ok()
}
