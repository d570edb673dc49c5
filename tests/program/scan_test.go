//go:build unix

package program_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScanOfAPortThatIsNotTalosPrintsOneEmptyDocument(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	port := netip.MustParseAddrPort(web.Listener.Addr().String()).Port()
	dir := t.TempDir()

	scan := succeed(t, dir, "scan", "--cidr", " 127.0.0.1 ", "--port", strconv.Itoa(int(port)), "-o", "json")

	assert.JSONEq(t, fmt.Sprintf(`{"cidr": "127.0.0.1/32", "port": %d, "machines": []}`, port), scan.Stdout())
	assert.Contains(t, scan.Stderr(), "Found 0 Talos machines")
	assert.Empty(t, files(t, dir))
}

func TestAnInterruptedScanFailsAndPrintsNoResult(t *testing.T) {
	t.Parallel()
	host := newHungHost(t)
	scan := start(t, t.TempDir(), "scan", "--cidr", "127.0.0.1", "--port", strconv.Itoa(host.port), "--call-timeout", "1h", "-o", "json")
	host.awaitProbe()

	assert.Equal(t, 1, scan.Stop())
	assert.Empty(t, scan.Stdout())
	assert.Contains(t, scan.Stderr(), "interrupted")
}
