package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"sync"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
)

// Mode is how a runner was started.
type Mode string

// The modes, as the server lists them.
const (
	ModeRun    Mode = "run"
	ModeFollow Mode = "follow"
	ModeWorker Mode = "worker"
)

const (
	// reportInterval applies until the server has named its own.
	reportInterval = 10 * time.Second
	// olderServerInterval is how often a server that takes no reports is tried again, in case it has been upgraded.
	olderServerInterval = 5 * time.Minute
	finalReportTimeout  = 2 * time.Second
	// fingerprintPrefix is enough of a CA's fingerprint for the server to notice a change.
	fingerprintPrefix = 8
)

// status is what the runner reports to the server about itself.
type status struct {
	// changed triggers a report before the next one is due.
	changed chan struct{}

	mu sync.Mutex
	// cas maps the clusters to report to their CAs, as the server last reported them.
	cas map[string]string
	// trouble applies to all clusters.
	trouble intent.TroubleCode
}

func (p *status) wake() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// setCA records a cluster that the runner serves, with its current CA.
func (p *status) setCA(clusterID, fingerprint string) {
	p.mu.Lock()
	defer p.mu.Unlock()

	if known, met := p.cas[clusterID]; !met || known != fingerprint {
		p.cas[clusterID] = fingerprint
		p.wake()
	}
}

// SetTrouble sets the problem that keeps the runner from serving any cluster. An empty code clears it.
func (r *Runner) SetTrouble(code intent.TroubleCode) {
	r.status.mu.Lock()
	defer r.status.mu.Unlock()

	if r.status.trouble != code {
		r.status.trouble = code
		r.status.wake()
	}
}

// Announce sends status reports to the server until stop is called, which sends a last one. If only is set, the runner is
// reported as serving just that intent. No work depends on a report getting through.
func (r *Runner) Announce(ctx context.Context, mode Mode, only *intent.Record) (stop func()) {
	a := &reporter{Runner: r, mode: mode, only: only, interval: reportInterval, refused: map[string]bool{}}
	reporting, cancel := context.WithCancel(ctx)

	var loop sync.WaitGroup

	loop.Go(func() { a.loop(reporting) })

	return func() {
		cancel()
		loop.Wait()

		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalReportTimeout)
		defer cancel()

		if report := a.build(); !a.olderServer {
			report.Stopped = true
			a.send(leaving, report)
		}
	}
}

type reporter struct {
	*Runner
	mode Mode
	only *intent.Record

	interval    time.Duration
	olderServer bool
	// refused are the clusters that the server has refused, and that have been warned of.
	refused map[string]bool
}

func (a *reporter) loop(ctx context.Context) {
	var last intent.RunnerReport

	due := time.NewTimer(0)
	defer due.Stop()

	for {
		isDue := false

		select {
		case <-ctx.Done():
			return
		case <-a.status.changed:
		case <-due.C:
			isDue = true
		}

		if report := a.build(); isDue || !a.olderServer && !reflect.DeepEqual(report, last) {
			a.send(ctx, report)
			last = report
			due.Reset(a.interval)
		}
	}
}

func (a *reporter) build() intent.RunnerReport {
	a.status.mu.Lock()
	cas, trouble := maps.Clone(a.status.cas), a.status.trouble
	a.status.mu.Unlock()

	report := intent.RunnerReport{Runner: a.Name, Mode: string(a.mode), Clusters: map[string]string{}, Troubles: map[string]intent.Trouble{}}
	if a.only != nil {
		report.Intent = a.only.ID
		maps.DeleteFunc(cas, func(id, _ string) bool { return id != a.only.Cluster })
	}

	for id, fingerprint := range cas {
		report.Clusters[id] = fingerprint[:min(len(fingerprint), fingerprintPrefix)]

		if _, err := a.credentialFor(id, fingerprint); err != nil {
			report.Troubles[id] = troubleOf(err)
		} else if trouble != "" {
			report.Troubles[id] = intent.Trouble{Code: trouble}
		}
	}

	return report
}

func (a *reporter) send(ctx context.Context, report intent.RunnerReport) {
	if len(report.Clusters) == 0 {
		return
	}

	var receipt intent.RunnerReceipt

	err := a.Server.Do(ctx, http.MethodPost, "/api/talos/runners", report, &receipt)
	if code := statusOf(err); code == http.StatusNotFound || code == http.StatusMethodNotAllowed {
		a.olderServer, a.interval = true, olderServerInterval
	}

	if err != nil || receipt.Seconds <= 0 {
		return // the runner's other calls report an outage
	}

	a.olderServer, a.interval = false, time.Duration(receipt.Seconds*float64(time.Second))

	for id, fingerprint := range receipt.CAs {
		if _, reported := report.Clusters[id]; reported {
			a.status.setCA(id, fingerprint)
		}
	}

	for _, id := range receipt.Refused {
		if !a.refused[id] && len(a.Clusters()) > 0 {
			a.refused[id] = true
			a.Warn(fmt.Errorf("cluster %s has been deleted, or this token's account is not among its operators", id))
		}
	}
}

// troubleOf gives a code, and never the error's text, which may quote a file.
func troubleOf(err error) intent.Trouble {
	invalid, dated := errors.AsType[invalidCertificate](err)

	switch {
	case dated && talosx.FailureOf(err) == talosx.Expired:
		return intent.Trouble{Code: intent.TroubleExpired, At: invalid.notAfter}
	case dated:
		return intent.Trouble{Code: intent.TroubleNotYetValid, At: invalid.notBefore}
	case errors.Is(err, errCAChanged):
		return intent.Trouble{Code: intent.TroubleCAChanged}
	case errors.Is(err, errNoContext):
		return intent.Trouble{Code: intent.TroubleNoContext}
	case errors.Is(err, errNotAdmin):
		return intent.Trouble{Code: intent.TroubleNotAdmin}
	default:
		return intent.Trouble{Code: intent.TroubleOther}
	}
}
