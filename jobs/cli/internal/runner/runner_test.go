package runner

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
)

func TestPlansAreComparedByContent(t *testing.T) {
	t.Parallel()

	newPlan := func() *intent.Plan {
		return &intent.Plan{
			Nodes:    []intent.Node{{Address: netip.MustParseAddr("127.0.0.2")}},
			Steps:    []intent.Step{{ID: "a"}, {ID: "b"}},
			Warnings: []string{"one two"},
		}
	}

	for name, c := range map[string]struct {
		edit func(*intent.Plan)
		same bool
	}{
		"empty for nil":      {func(p *intent.Plan) { p.Blockers, p.Steps[0].Args = []intent.Blocker{}, map[string]string{} }, true},
		"another address":    {func(p *intent.Plan) { p.Nodes[0].Address = p.Nodes[0].Address.Next() }, false},
		"another order":      {func(p *intent.Plan) { slices.Reverse(p.Steps) }, false},
		"another title":      {func(p *intent.Plan) { p.Steps[0].Title = "A" }, false},
		"a warning split up": {func(p *intent.Plan) { p.Warnings = []string{"one", "two"} }, false},
		"a first blocker":    {func(p *intent.Plan) { p.Block("no") }, false},
	} {
		edited := newPlan()
		c.edit(edited)
		assert.Equal(t, c.same, samePlan(newPlan(), edited), name)
		assert.Equal(t, c.same, samePlan(edited, newPlan()), name)
	}
}

func TestALastingErrorIsWarnedOfOnce(t *testing.T) {
	t.Parallel()

	var warnings []string

	r := New(Config{Warn: func(err error) { warnings = append(warnings, err.Error()) }})
	for _, err := range []error{errors.New("down"), errors.New("down"), errors.New("slow"), nil, errors.New("slow")} {
		r.WarnOnce(t.Context(), "server", err)
	}

	assert.Equal(t, []string{"server: down", "server: slow", "server: slow"}, warnings)
}

func TestAFinishedStepKeepsItsLastMessageUnlessThatWasAWait(t *testing.T) {
	t.Parallel()

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	defer server.Close()

	api, err := client.New(client.Config{Server: server.URL, Token: "token"})
	require.NoError(t, err)

	j := &journal{session: &session{Runner: New(Config{Server: api})}}

	j.Say(t.Context(), "Waiting: is how this line of a log starts")
	assert.Equal(t, "Waiting: is how this line of a log starts", j.finalMessage())

	j.SayWaiting(t.Context(), "cp-1 is booting")
	assert.Empty(t, j.finalMessage())
}
