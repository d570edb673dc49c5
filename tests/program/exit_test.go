//go:build unix

package program_test

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listen(t *testing.T) (net.Listener, netip.AddrPort) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, netip.MustParseAddrPort(listener.Addr().String())
}

func TestBadInputFailsWithOneLineAndLeavesNothing(t *testing.T) {
	t.Parallel()
	const serve = "serve --http 127.0.0.1:0 "
	for args, want := range map[string]string{
		"frobnicate":                          `unknown command "frobnicate"`,
		"serv":                                `did you mean "serve"?`,
		"superuser frobnicate":                `unknown command "frobnicate"`,
		"completion frobnicate":               `unknown command "frobnicate"`,
		"--frobnicate":                        "unknown flag: --frobnicate",
		serve + "--frobnicate":                "unknown flag: --frobnicate",
		serve + "--scan-cron hourly-ish":      "hourly-ish",
		serve + "--sync-cron 61":              "61",
		serve + "--allow-targets 127.0.0.0/x": `"127.0.0.0/x" is not a CIDR`,
		serve + "--allow-targets ,":           "names no CIDR",
		serve + "--https 127.0.0.1:0 off":     `"off" is not a domain name`,
		"serve --http 8090":                   "give a host and a port",
		"TALOS_MANAGER_DEV=maybe " + serve:    "TALOS_MANAGER_DEV",
		"scan":                                "--cidr is required",
		"scan 127.0.0.1":                      "give the server's URL",
		"scan --cidr 127.0.0.1 stray":         `unexpected argument "stray"`,
		"scan --cidr nonsense":                "--cidr",
		"scan --cidr 127.0.0.0/8":             "65,536",
		"scan --cidr 127.0.0.1 --port 0":      "--port",
		"scan --cidr 127.0.0.1 --port 70000":  "--port",
		"scan --cidr 127.0.0.1 -o xml":        "table, json or yaml",
		"lab --dir d --clusters -1":           "--clusters",
		"lab --dir d --nodes 0":               "--nodes",
		"lab --dir d --block 192.0.2.0/24":    "127.0.0.0/8",
		"lab --dir d --talos-version latest":  "latest",
		"demo --dir d --http 0.0.0.0:0":       "loopback only",
		"demo --dir d --http :0":              "loopback only",
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			fail(t, dir, want, strings.Fields(args)...)
			assert.Empty(t, files(t, dir))
		})
	}
}

func TestABusyPortFailsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	_, busy := listen(t)
	dir := t.TempDir()
	fail(t, dir, "address already in use", "serve", "--http", busy.String())
	fail(t, dir, "address already in use", "demo", "--http", busy.String(), "--dir", "demo")
	assert.Empty(t, files(t, dir))
}

func TestHelpAndVersionNeedNoDatabase(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"":                 "Available Commands",
		"--version":        "talos-manager version ",
		"serve --help":     "$TALOS_MANAGER_ALLOW_TARGETS",
		"superuser":        "upsert",
		"superuser --help": "$TALOS_MANAGER_DIR",
		"completion bash":  "bash completion",
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			assert.Contains(t, succeed(t, dir, strings.Fields(args)...).Stdout(), want)
			assert.Empty(t, files(t, dir))
		})
	}
}
