// Package httpguard guards the server's front door: who a request is really from,
// and how many it may make.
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

// clientAddress walks back through the trusted hops. What lies beyond the first
// other one is the client's own claim.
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
