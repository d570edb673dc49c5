package scan

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/semaphore"

	"talos-manager/jobs/internal/inventory"
	"talos-manager/talosx"
)

// maxRechecks bounds the addresses in other networks that all scans together probe at once.
const maxRechecks = 16

var rechecks = semaphore.NewWeighted(maxRechecks)

// Recheck reports whether a provisioned machine still answers where it is recorded.
type Recheck func(ctx context.Context, machine *inventory.Machine) bool

// StillAnswers is a Recheck that probes. Where it cannot look, the machine stays put.
func StillAnswers(options talosx.Options) Recheck {
	return func(ctx context.Context, machine *inventory.Machine) bool {
		if rechecks.Acquire(ctx, 1) != nil {
			return true
		}
		defer rechecks.Release(1)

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
	inDoubt := Observation{Sightings: slices.DeleteFunc(slices.Clone(observation.Sightings), func(sighting Sighting) bool {
		return sighting.Mode != talosx.Provisioned || !slices.ContainsFunc(sighting.Certificate.Addresses, scanned.lacks)
	})}
	if recheck == nil || len(inDoubt.Sightings) == 0 {
		return nil, nil
	}

	known, err := s.load(ctx, scanned, inDoubt)
	if err != nil {
		return nil, err
	}

	d, hosts := newDecision(known, inDoubt)

	var mu sync.Mutex

	vacated := map[string]bool{}
	probes := pool.New().WithMaxGoroutines(maxRechecks)

	for _, h := range hosts {
		if h.machine == nil || len(h.answering) == 0 || !h.machine.Editable || h.machine.Site != scanned.Site || !d.staysPut(h, h.machine) {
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
