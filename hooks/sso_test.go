package hooks_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enableProvider does in the dashboard what an operator would, for a local OpenID provider.
// Its codes and tokens are the email address of whoever signed in there.
func (a *testApp) enableProvider() {
	mux := http.NewServeMux()
	answer := func(w http.ResponseWriter, body object) {
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(a.t, json.NewEncoder(w).Encode(body))
	}
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		answer(w, object{"access_token": r.FormValue("code"), "token_type": "Bearer"})
	})
	mux.HandleFunc("GET /userinfo", func(w http.ResponseWriter, r *http.Request) {
		code := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		email, unverified := strings.CutPrefix(code, "unverified:")
		answer(w, object{"sub": code, "email": email, "email_verified": !unverified})
	})
	provider := httptest.NewServer(mux)
	a.t.Cleanup(provider.Close)

	a.superuser().call(http.MethodPatch, "/api/collections/users", object{"oauth2": object{"enabled": true, "providers": []object{{
		"name": "oidc", "displayName": "Company", "clientId": "id", "clientSecret": "secret",
		"authURL": provider.URL + "/auth", "tokenURL": provider.URL + "/token", "userInfoURL": provider.URL + "/userinfo",
	}}}}).ok()
}

func (c client) signInThroughProvider(code string) reply {
	return c.call(http.MethodPost, "/api/collections/users/auth-with-oauth2", object{
		"provider": "oidc", "code": code, "redirectURL": c.app.url + "/api/oauth2-redirect", "createData": object{"role": "admin"},
	})
}

func TestSingleSignOnAdmitsAnExistingUserAndKeepsTheirPassword(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	app.enableProvider()
	admin, guest := app.user("admin"), app.guest()
	person := admin.addPerson("ann@example.com")
	assert.Contains(t, guest.get("/api/collections/users/auth-methods").text, `"displayName":"Company"`)

	session := client{app: app, token: guest.signInThroughProvider("ann@example.com").ok()["token"].(string)}
	assert.Subset(t, session.me().ok(), object{"id": person.id, "role": "member"})
	guest.signIn("ann@example.com", goodPassword).ok()

	admin.update("users", person.id, object{"disabled": true}).ok()
	guest.signInThroughProvider("ann@example.com").is(http.StatusForbidden)
}

func TestSingleSignOnCreatesAndLinksNobodyElse(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	app.enableProvider()
	admin := app.user("admin")
	script, _ := admin.issue(admin.id)
	admin.create("users", object{"name": "scanner", "service": true, "email": "scanner@example.com"}).ok()

	for _, code := range []string{"new@example.com", "scanner@example.com", "unverified:" + admin.me().ok()["email"].(string)} {
		app.guest().signInThroughProvider(code).is(http.StatusForbidden)
	}
	script.signInThroughProvider("new@example.com").is(http.StatusForbidden)

	assert.Equal(t, 2, admin.count("users"))
	links, err := app.CountRecords("_externalAuths")
	require.NoError(t, err)
	assert.Zero(t, links)
}
