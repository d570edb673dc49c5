package clustersync

import (
	"context"
	"net/netip"
	"sync"

	"github.com/sourcegraph/conc/pool"

	"talos-manager/talosx"
)

// maxProving bounds the addresses of one cluster that are checked at once.
const maxProving = 16

// Prove returns the hostname at each address that holds a certificate of the credential's CA.
func Prove(ctx context.Context, options talosx.Options, credential *talosx.Credential, addresses []netip.AddrPort) map[netip.AddrPort]string {
	var mu sync.Mutex

	proofs := map[netip.AddrPort]string{}
	direct := newSockets()
	checks := pool.New().WithMaxGoroutines(maxProving)

	for _, address := range addresses {
		checks.Go(func() {
			release := direct.take(ctx)
			defer release()

			if talosx.VerifyHost(ctx, options, credential, address) != nil {
				return
			}

			if host, err := talosx.Probe(ctx, options, address); err == nil {
				mu.Lock()
				defer mu.Unlock()

				proofs[address] = host.Certificate.CommonName
			}
		})
	}

	checks.Wait()

	return proofs
}
