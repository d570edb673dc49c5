// Package httpguard is the server's HTTP middleware. It finds the client's address behind trusted
// proxies, limits request rates, and replaces PocketBase's generic error messages.
package httpguard

import (
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
)

// TrustProxies takes the client's address from X-Forwarded-For in requests that
// come from one of the proxies. PocketBase's own setting would believe anyone.
func TrustProxies(app core.App, proxies []netip.Prefix) {
	if len(proxies) == 0 {
		return
	}
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.Bind(&hook.Handler[*core.RequestEvent]{Priority: math.MinInt, Func: func(e *core.RequestEvent) error {
			if peer, err := netip.ParseAddrPort(e.Request.RemoteAddr); err == nil {
				client := clientAddress(peer.Addr().Unmap(), e.Request.Header.Values("X-Forwarded-For"), proxies)
				e.Request.RemoteAddr = netip.AddrPortFrom(client, peer.Port()).String()
			}
			return e.Next()
		}})
		return e.Next()
	})
}

// clientAddress returns the last hop that is not a trusted proxy.
// The hops before it come from the client, and may be forged.
func clientAddress(peer netip.Addr, forwarded []string, proxies []netip.Prefix) netip.Addr {
	for _, hop := range slices.Backward(strings.Split(strings.Join(forwarded, ","), ",")) {
		if !slices.ContainsFunc(proxies, func(proxy netip.Prefix) bool { return proxy.Contains(peer) }) {
			break
		}
		hop = strings.TrimSpace(hop)
		if withPort, err := netip.ParseAddrPort(hop); err == nil {
			hop = withPort.Addr().String()
		}
		address, err := netip.ParseAddr(hop)
		if err != nil {
			break
		}
		peer = address.Unmap()
	}
	return peer
}
