package scan

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"github.com/sourcegraph/conc/pool"

	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/sockets"
	"talos-manager/talosx"
)

// maxRechecks bounds the addresses in other networks that one scan probes at once.
const maxRechecks = 16

// Recheck reports whether a provisioned machine still answers where it is recorded.
type Recheck func(ctx context.Context, machine *inventory.Machine) bool

// StillAnswers returns a Recheck that probes the machine. If the probe cannot be made, it reports true.
func StillAnswers(options talosx.Options, limiter *sockets.Limiter) Recheck {
	share := limiter.Share(maxRechecks)

	return func(ctx context.Context, machine *inventory.Machine) bool {
		release, err := share.Acquire(ctx)
		if err != nil {
			return true
		}
		defer release()

		host, err := talosx.Probe(ctx, options, machine.AddrPort())
		if err != nil {
			return !slices.Contains([]talosx.Failure{talosx.Refused, talosx.Silent, talosx.NotTalos}, talosx.FailureOf(err))
		}

		return hostOf(Sighting{Host: *host}).certificate == machine.Certificate
	}
}

// findVacated returns the ids of machines that this scan saw and that have left
// their address in another network. Their certificates cannot tell, since those
// list every address held since boot.
func (s *Scanner) findVacated(ctx context.Context, scanned network, observation Observation, recheck Recheck) (map[string]bool, error) {
	ambiguous := Observation{Sightings: slices.DeleteFunc(slices.Clone(observation.Sightings), func(sighting Sighting) bool {
		return sighting.Mode != talosx.Provisioned || !slices.ContainsFunc(sighting.Certificate.Addresses, scanned.lacks)
	})}
	if recheck == nil || len(ambiguous.Sightings) == 0 {
		return nil, nil
	}

	known, err := s.load(ctx, scanned, ambiguous)
	if err != nil {
		return nil, err
	}

	d, hosts := newDecision(known, ambiguous)

	var mu sync.Mutex

	vacated := map[string]bool{}
	probes := pool.New().WithMaxGoroutines(maxRechecks)

	for _, h := range hosts {
		if h.machine == nil || len(h.answering) == 0 || !h.machine.Editable || h.machine.Site != scanned.Site || !d.keepsRecordedPlace(h, h.machine) {
			continue
		}

		probes.Go(func() {
			gone := !recheck(ctx, h.machine)

			mu.Lock()
			defer mu.Unlock()

			vacated[h.machine.ID] = gone
		})
	}

	probes.Wait()

	return vacated, nil
}

func (n network) lacks(address netip.Addr) bool { return !n.Prefix.Contains(address) }
