package httpguard

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTrustedHopsNameTheClient(t *testing.T) {
	proxies := []netip.Prefix{netip.MustParsePrefix("127.0.0.0/30")}
	for name, tc := range map[string]struct {
		peer      string
		forwarded []string
		want      string
	}{
		"a proxy":              {"127.0.0.1", []string{"192.0.2.7"}, "192.0.2.7"},
		"two proxies":          {"127.0.0.1", []string{"192.0.2.7, 127.0.0.2"}, "192.0.2.7"},
		"a client's own claim": {"127.0.0.1", []string{"192.0.2.99", "192.0.2.7"}, "192.0.2.7"},
		"no proxy":             {"127.0.0.9", []string{"192.0.2.7"}, "127.0.0.9"},
		"no header":            {"127.0.0.1", nil, "127.0.0.1"},
		"an unreadable hop":    {"127.0.0.1", []string{"192.0.2.7, unknown"}, "127.0.0.1"},
		"a hop with its port":  {"127.0.0.1", []string{"[2001:db8::7]:4711"}, "2001:db8::7"},
	} {
		assert.Equal(t, tc.want, clientAddress(netip.MustParseAddr(tc.peer), tc.forwarded, proxies).String(), name)
	}
}
