package fleet_test

import (
	"net/http"
	"testing"

	"github.com/pocketbase/dbx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/tests/internal/harness"
)

func TestAFleetFileTellsApartEmailsThatDifferOnlyInCase(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for email, user := range map[string]*harness.User{"bob@example.com": h.Member, "Bob@example.com": h.Viewer, "Ann@Example.com": h.Admin} {
		_, err := h.App.DB().Update(collections.Users, fields{"email": email}, dbx.HashExp{"id": user.ID}).Execute()
		require.NoError(t, err)
	}
	apply := func(members string) error {
		return h.Admin.Command("apply", "--yes", "-f", h.File([]byte("teams: [{name: ops, members: ["+members+"]}]\n"))).Err()
	}

	require.NoError(t, apply("Bob@example.com, ann@example.com"))
	assert.ElementsMatch(t, []string{h.Viewer.ID, h.Admin.ID}, harness.List[struct{ Members []string }](h.Admin, collections.Teams)[0].Members)
	require.ErrorContains(t, apply("BOB@example.com"), "matches 2 users")
}

func TestASessionStaysEndedAcrossARestart(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ended, kept := h.SignIn(collections.Users, h.Member.Email), h.SignIn(collections.Users, h.Member.Email)
	ended.Do(http.MethodPost, "/api/talos/sign-out", nil).Into(nil)

	h.Stop()
	h.Start()
	assert.Equal(t, http.StatusUnauthorized, ended.Do(http.MethodGet, "/api/talos/me", nil).Status)
	kept.Do(http.MethodGet, "/api/talos/me", nil).Into(nil)
}
