//go:build unix

package program_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// send makes a request with one more header, and returns the answer's status and headers.
func (s server) send(method, path, body, header, value string) (int, http.Header) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(header, value)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	return response.StatusCode, response.Header
}

func (s server) signInFrom(address, password string) int {
	status, _ := s.send(http.MethodPost, "/api/collections/users/auth-with-password",
		`{"identity":"`+adminEmail+`","password":"`+password+`"}`, "X-Forwarded-For", address)
	return status
}

// guessesUntilLimited counts the wrong passwords that are checked, up to 40.
func (s server) guessesUntilLimited(address func(int) string) int {
	guesses := 0
	for guesses < 40 && s.signInFrom(address(guesses), "wrong") != http.StatusTooManyRequests {
		guesses++
	}
	return guesses
}

func TestFailedSignInsAreLimitedWhateverAddressAClientClaims(t *testing.T) {
	t.Parallel()
	s := startServer(t, t.TempDir())
	s.setUp()
	for range 12 {
		require.Equal(t, http.StatusOK, s.signInFrom("192.0.2.1", adminPassword), "those that succeed do not count")
	}

	guesses := s.guessesUntilLimited(func(i int) string { return "192.0.2." + strconv.Itoa(i) })

	assert.GreaterOrEqual(t, guesses, 10)
	assert.Less(t, guesses, 40)
}

func TestBehindATrustedProxyOneClientsFailuresLockOutNoOther(t *testing.T) {
	t.Parallel()
	s := startServer(t, t.TempDir(), "--trusted-proxies", "127.0.0.1")
	s.setUp()

	assert.Less(t, s.guessesUntilLimited(func(int) string { return "192.0.2.1" }), 40)
	assert.Equal(t, http.StatusOK, s.signInFrom("192.0.2.2", adminPassword))
}

func TestTheCustomRoutesAreLimitedByCaller(t *testing.T) {
	t.Parallel()
	s := startServer(t, t.TempDir())
	admin := s.setUp()

	var header http.Header
	for status, sent := 0, 0; status != http.StatusTooManyRequests; sent++ {
		require.Less(t, sent, 5000, "never limited")
		status, header = s.send(http.MethodGet, "/api/talos/info", "", "Accept", "application/json")
	}

	assert.Equal(t, "1", header.Get("Retry-After"))
	assert.Contains(t, admin.get("/api/talos/status"), "key_error")
}

func TestOtherOriginsAreAllowedOnlyWhenNamed(t *testing.T) {
	t.Parallel()
	allowed := func(s server, origin string) string {
		_, header := s.send(http.MethodGet, "/api/health", "", "Origin", origin)
		return header.Get("Access-Control-Allow-Origin")
	}

	assert.Empty(t, allowed(startServer(t, t.TempDir()), "https://portal.example"))

	open := startServer(t, t.TempDir(), "--origins", "https://portal.example")
	assert.Equal(t, "https://portal.example", allowed(open, "https://portal.example"))
	assert.Empty(t, allowed(open, "https://other.example"))
}

func TestAnExistingDataDirectoryIsMadePrivate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	data := filepath.Join(dir, "pb_data")
	require.NoError(t, os.Mkdir(data, 0o755))

	startServer(t, dir)

	assert.Equal(t, fs.FileMode(0o700), mode(t, data))
}
