//go:build unix

package program_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// completions are the words that a completion script is given. The last argument is the one being typed.
func (s shell) completions(args ...string) []string {
	s.t.Helper()
	lines := strings.Split(strings.TrimSpace(s.output(append([]string{"__complete"}, args...)...)), "\n")
	require.Equal(s.t, ":4", lines[len(lines)-1], "no file names are offered")
	var words []string
	for _, line := range lines[:len(lines)-1] {
		word, _, _ := strings.Cut(line, "\t")
		words = append(words, word)
	}
	return words
}

func TestCompletionOffersCommandsChoicesAndTheServersNames(t *testing.T) {
	t.Parallel()
	s := startServer(t, t.TempDir()).setUp().shell()
	stockRacks(s.client)
	for _, name := range []string{"prod", "preview", "p$(reboot)"} {
		s.create("clusters", record{"name": name})
	}

	for line, want := range map[string]string{
		"get ":                         "clusters intents machines networks",
		"get machines -o ":             "json table yaml",
		"get machines --lifecycle un":  "unknown unreachable",
		"get machines ":                "127.20.2.2 db-1 web-10 web-9",
		"get machines web-9 w":         "web-10",
		"get machines 127.20.1":        "127.20.1.10 127.20.1.9",
		"get machines --label r":       "rack",
		"get machines --label rack=":   "rack=a1 rack=a10",
		"import sheet.csv --network n": "North",
		"scan --site ":                 "oslo",
		"sync p":                       "preview prod",
		"check prod ":                  "preview",
		"worker --cluster pro":         "prod",
	} {
		assert.Equal(t, want, strings.Join(s.completions(strings.Split(line, " ")...), " "), line)
	}
	assert.Equal(t, ":0\n", s.output("__complete", "import", ""), "the shell offers files")

	s.output("login")
	stored := shell{client{t: t}, s.dir}
	assert.Equal(t, []string{"prod"}, stored.completions("sync", "pro"))
	assert.Equal(t, []string{s.url}, stored.completions("logout", "--server", ""))
	assert.Empty(t, stored.completions("sync", "--server", s.url, "--token", "tm_wrong", ""))
}

func TestCompletionGivesUpOnAServerThatHangs(t *testing.T) {
	t.Parallel()
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(hung.Close)

	assert.Empty(t, client{t: t, url: hung.URL, token: "tm_any"}.shell().completions("get", "machines", ""))
}
