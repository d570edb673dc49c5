//go:build unix

package program_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

// pipeLogin runs login with input on its standard input, and home as its home.
func pipeLogin(t *testing.T, home, input string, flags ...string) *binary.Process {
	t.Helper()
	cmd := command(t, home, append([]string{"login"}, flags...)...)
	cmd.Stdin = strings.NewReader(input)
	process, err := binary.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return process
}

func loginFile(t *testing.T, login *binary.Process) string {
	t.Helper()
	require.Equal(t, 0, login.Wait(), login.Stderr())
	path, err := login.AwaitOutput(`The token is in (.+)\.\n`)
	require.NoError(t, err)
	return path
}

func TestLoginStoresATokenForOneServerAlone(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	s := startServer(t, t.TempDir())
	token := s.setUp().post("/api/talos/tokens", record{"name": "laptop", "expires": time.Now().Add(time.Hour).UTC()}).text("token")
	var calls atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer other.Close()

	fail(t, home, "does not accept the token", "login", "--server", s.url, "--token", token+"x")
	fail(t, home, "no token was given", "login", "--server", s.url)
	assert.Empty(t, files(t, home))

	path := loginFile(t, pipeLogin(t, home, token+"\n", "--server", s.url+"/"))
	require.True(t, strings.HasPrefix(path, home), path)
	assert.Equal(t, fs.FileMode(0o700), mode(t, filepath.Dir(path)))
	require.NoError(t, os.Chmod(path, 0o644))
	assert.NotContains(t, succeed(t, home, "login", "--server", s.url, "--token", token).Stdout(), token)
	assert.Equal(t, fs.FileMode(0o600), mode(t, path))

	// Only a caller who is signed in learns that there is no such cluster.
	fail(t, home, "nowhere", "sync", "nowhere")
	fail(t, home, "nowhere", "sync", "nowhere", "--server", s.url)
	fail(t, home, "does not accept the token", "sync", "nowhere", "--server", s.url, "--token", "tm_wrong")
	fail(t, home, "give the server's URL", "sync", "nowhere", "--token", "tm_elsewhere")
	fail(t, home, "give a token", "sync", "nowhere", "--server", other.URL)
	fail(t, home, "give a token", "sync", "nowhere", "--server", s.url+"/another")
	assert.Zero(t, calls.Load())

	fail(t, home, "no token is stored for", "logout", "--server", other.URL)
	succeed(t, home, "logout")
	assert.NoFileExists(t, path)
	fail(t, home, "give a token", "sync", "nowhere", "--server", s.url)
}

func TestLoginMakesATokenFromAPassword(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	s := startServer(t, t.TempDir())
	admin := s.setUp()

	refused := pipeLogin(t, home, "not the password\n", "--server", s.url, "--email", adminEmail)
	require.Equal(t, 1, refused.Wait())
	assert.Contains(t, refused.Stderr(), "the email or the password is wrong")

	path := loginFile(t, pipeLogin(t, home, adminPassword+"\n", "--server", s.url, "--email", adminEmail))
	tokens := admin.list("api_tokens")
	require.Len(t, tokens, 1)
	assert.Contains(t, read(t, path), `"`+tokens[0].text("prefix"))
	assert.NotContains(t, read(t, path), adminPassword)
	fail(t, home, "nowhere", "sync", "nowhere")

	require.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
	fail(t, home, "is damaged", "sync", "nowhere")
}
