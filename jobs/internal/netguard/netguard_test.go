package netguard_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs/internal/netguard"
)

var errRecorded = errors.New("recorded, not dialled")

var names = map[string][]string{
	"node.test":   {"192.0.2.7"},
	"local.test":  {"127.0.0.1", "::1"},
	"mapped.test": {"::ffff:169.254.0.9"},
	"mixed.test":  {"127.0.0.1", "::ffff:192.0.2.8", "2001:db8::8"},
}

func lookup(_ context.Context, host string) ([]netip.Addr, error) {
	var addrs []netip.Addr
	for _, addr := range names[host] {
		addrs = append(addrs, netip.MustParseAddr(addr))
	}
	return addrs, nil
}

// record returns what a guard would have dialled. No socket is opened.
func record(t *testing.T, allow, network, address string) (dialled []string, err error) {
	t.Helper()
	var prefixes []netip.Prefix
	if allow != "" {
		prefixes = append(prefixes, netip.MustParsePrefix(allow))
	}
	dial := func(_ context.Context, _, address string) (net.Conn, error) {
		dialled = append(dialled, address)
		return nil, errRecorded
	}
	_, err = netguard.New(dial, prefixes, lookup).Dial(t.Context(), network, address)
	return dialled, err
}

func TestForbiddenTargetsAreNeverDialled(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, allow, address string }{
		{"loopback", "", "127.8.0.1:1"},
		{"IPv6 loopback", "", "[::1]:1"},
		{"mapped loopback", "", "[::ffff:127.0.0.1]:1"},
		{"loopback with a zone", "", "[::1%lo]:1"},
		{"link-local", "", "169.254.0.9:1"},
		{"link-local with a zone", "", "[fe80::1%eth0]:1"},
		{"unspecified", "", "0.0.0.0:1"},
		{"unspecified with a zone", "", "[::%lo]:1"},
		{"empty host", "", ":1"},
		{"multicast", "", "224.0.0.1:1"},
		{"broadcast", "", "255.255.255.255:1"},
		{"name of loopback", "", "local.test:1"},
		{"name of mapped link-local", "", "mapped.test:1"},
		{"the list replaces the default", "127.8.0.0/16", "192.0.2.7:1"},
		{"name outside the list", "127.8.0.0/16", "local.test:1"},
		{"no list admits the unspecified address", "0.0.0.0/0", "0.0.0.0:1"},
		{"an IPv6 list admits no mapped IPv4", "::/0", "[::ffff:127.0.0.1]:1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			dialled, err := record(t, tc.allow, "tcp", tc.address)
			require.ErrorIs(t, err, netguard.ErrForbidden)
			assert.Empty(t, dialled)
		})
	}
}

func TestTheCheckedAddressIsDialled(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, allow, address string
		want                 []string
	}{
		{"private", "", "10.0.0.1:1", []string{"10.0.0.1:1"}},
		{"IPv6", "", "[fd00::1]:1", []string{"[fd00::1]:1"}},
		{"mapped", "", "[::ffff:192.0.2.1]:1", []string{"192.0.2.1:1"}},
		{"name", "", "node.test:1", []string{"192.0.2.7:1"}},
		{"name with some forbidden addresses", "", "mixed.test:1", []string{"192.0.2.8:1", "[2001:db8::8]:1"}},
		{"listed loopback", "127.8.0.0/16", "127.8.0.1:1", []string{"127.8.0.1:1"}},
		{"list in mapped form", "::ffff:127.8.0.0/112", "127.8.0.1:1", []string{"127.8.0.1:1"}},
		{"listed link-local keeps its zone", "fe80::/64", "[fe80::1%eth0]:1", []string{"[fe80::1%eth0]:1"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			dialled, err := record(t, tc.allow, "tcp", tc.address)
			require.ErrorIs(t, err, errRecorded)
			assert.Equal(t, tc.want, dialled)
		})
	}
}

func TestOnlyTCPIsDialled(t *testing.T) {
	t.Parallel()
	dialled, err := record(t, "", "unix", "192.0.2.1:1")
	require.ErrorIs(t, err, netguard.ErrForbidden)
	assert.Empty(t, dialled)
}

func TestANameWithoutAddressesIsALookupError(t *testing.T) {
	t.Parallel()
	_, err := record(t, "", "tcp", "absent.test:1")
	var dnsErr *net.DNSError
	require.ErrorAs(t, err, &dnsErr)
	assert.Equal(t, "absent.test", dnsErr.Name)
}

func TestASilentAddressLeavesTimeForTheNext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	var budgets []time.Duration
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		deadline, _ := ctx.Deadline()
		budgets = append(budgets, time.Until(deadline).Round(10*time.Minute))
		return nil, errRecorded
	}
	_, err := netguard.New(dial, nil, lookup).Dial(ctx, "tcp", "mixed.test:1")
	require.ErrorIs(t, err, errRecorded)
	assert.Equal(t, []time.Duration{30 * time.Minute, time.Hour}, budgets)
}
