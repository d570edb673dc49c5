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
func (r Request) Prove(ctx context.Context, addresses []netip.AddrPort) map[netip.AddrPort]string {
	var mu sync.Mutex

	proofs := map[netip.AddrPort]string{}
	share := r.Sockets.Share(maxProving)
	checks := pool.New().WithMaxGoroutines(maxProving)

	for _, address := range addresses {
		checks.Go(func() {
			release, err := share.Acquire(ctx)
			defer release()

			if err != nil || talosx.VerifyHost(ctx, r.Options, r.Credential, address) != nil {
				return
			}

			if host, err := talosx.Probe(ctx, r.Options, address); err == nil {
				mu.Lock()
				defer mu.Unlock()

				proofs[address] = host.Certificate.CommonName
			}
		})
	}

	checks.Wait()

	return proofs
}
