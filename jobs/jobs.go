// Package jobs is the PocketBase plugin that does Talos Manager's work: it scans
// networks and syncs clusters, on a schedule and on request. It only reads nodes.
// It also sends webhooks and prunes old records. It runs in the server, beside package hooks:
//
//	app := pocketbase.New()
//
//	service, err := jobs.Register(app, jobs.Config{ScanCron: "*/15 * * * *"})
//	if err != nil {
//		log.Fatal(err)
//	}
//
//	if err := hooks.Register(app, hooks.Config{Jobs: service}); err != nil {
//		log.Fatal(err)
//	}
//
//	if err := app.Start(); err != nil {
//		log.Fatal(err)
//	}
//
// A program can then start a scan itself with [Service.Scan], and wait for it with [Run.Wait].
package jobs

import (
	"cmp"
	"context"
	"log"
	"net/netip"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"

	"talos-manager/collections/vault"
	"talos-manager/jobs/internal/clustersync"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/netguard"
	"talos-manager/jobs/internal/runs"
	"talos-manager/jobs/internal/scan"
	"talos-manager/jobs/internal/sockets"
	"talos-manager/talosx"
)

// Default schedules, and the value that switches one off.
const (
	DefaultScanCron = "*/5 * * * *"
	DefaultSyncCron = "*/10 * * * *"
	CronOff         = "off"
)

const defaultCallTimeout = 10 * time.Second

// stopPriority stops the runs before PocketBase closes its server and database.
const stopPriority = -10000

// Config configures the plugin. Its zero value is what `serve` does by default.
type Config struct {
	// Dial opens every connection, after AllowTargets has allowed it. Nil means the system's dialer.
	Dial talosx.DialFunc
	// Lookup resolves names before AllowTargets is checked. Nil means the system's resolver.
	Lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	// AllowTargets lists the only networks that may be dialled. Empty means
	// every unicast address outside loopback and link-local.
	AllowTargets []netip.Prefix

	// ScanCron and SyncCron are cron expressions, or CronOff.
	ScanCron, SyncCron string

	// Key seals the talosconfigs. Without it the key is read from KeyFile, which
	// by default lies beside the data directory and is made on first start.
	Key, KeyFile string
	// NewKey is used in place of Key once a rotation has resealed the secrets with it.
	NewKey string

	// ConnectTimeout bounds a TCP connection attempt (3 s by default), and CallTimeout a call (10 s).
	ConnectTimeout, CallTimeout time.Duration
	// RemoteTimeout is how long a remote run waits without a request from its command (2 min by default).
	RemoteTimeout time.Duration

	// Keep bounds the runs, events and webhook deliveries that are stored.
	Keep Retention
	// WebhookRetry is the wait after a delivery's first failure (5 s by default). Each further one is four times the last.
	WebhookRetry time.Duration
}

// Service starts the work that requests ask for.
type Service struct {
	app     core.App
	vault   *vault.Vault
	guard   *netguard.Guard
	options talosx.Options
	runs    *runs.Manager // also limits how many run at once
	sockets *sockets.Limiter
	store   *inventory.Store
	scanner *scan.Scanner
	syncer  *clustersync.Syncer

	neighbours    *scan.NeighbourGuard
	remoteTimeout time.Duration
}

// Register adds the plugin to app, which may be bootstrapped or not.
func Register(app core.App, cfg Config) (*Service, error) {
	guard := netguard.New(cfg.Dial, cfg.AllowTargets, cfg.Lookup)
	store := inventory.NewStore(app)

	s := &Service{
		app:     app,
		vault:   vault.New(vault.Config{Key: cfg.Key, NewKey: cfg.NewKey, KeyFile: cfg.KeyFile}),
		guard:   guard,
		options: talosx.Options{Dial: guard.Dial, ConnectTimeout: cfg.ConnectTimeout, CallTimeout: cmp.Or(cfg.CallTimeout, defaultCallTimeout)},
		sockets: sockets.NewLimiter(sockets.DefaultSize()),
		runs:    runs.NewManager(app),
		store:   store,
		scanner: &scan.Scanner{App: app, Store: store},
		syncer:  &clustersync.Syncer{App: app, Store: store},

		neighbours:    scan.NewNeighbourGuard(),
		remoteTimeout: cmp.Or(cfg.RemoteTimeout, defaultRemoteTimeout),
	}

	if err := s.schedule(cfg); err != nil {
		return nil, err
	}

	if err := s.schedulePruning(cfg.Keep); err != nil {
		return nil, err
	}

	s.sendWebhooks(cfg)
	clustersync.BindReadiness(app)

	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		// Not fatal: the server still serves everything that needs no credential.
		if err := s.vault.Diagnose(e.App); err != nil {
			e.App.Logger().Error("Stored secrets cannot be opened", "error", err)
			log.Printf("Stored secrets cannot be opened: %v", err)
		}

		if err := s.runs.FailAbandoned(); err != nil {
			return err
		}

		return e.Next()
	})

	app.OnTerminate().Bind(&hook.Handler[*core.TerminateEvent]{
		Priority: stopPriority,
		Func: func(e *core.TerminateEvent) error {
			e.App.Cron().Stop()
			s.runs.Stop()

			return e.Next()
		},
	})

	return s, nil
}

// Vault holds the sealed talosconfigs.
func (s *Service) Vault() *vault.Vault { return s.vault }

// Refusal is an error that the caller can fix. Its text is written for them.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Run is a scan or sync that has started.
type Run struct{ run *runs.Run }

// ID is the id of the run's record.
func (r *Run) ID() string { return r.run.ID() }

// Wait returns when the run has ended; its record says how. It fails
// only if ctx ends first, or if the disk has no room for that record yet.
func (r *Run) Wait(ctx context.Context) error {
	select {
	case <-r.run.Finished():
		return r.run.Unsaved()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Service) start(target runs.Target, userID string, work runs.Work) (*Run, error) {
	run, err := s.runs.Start(target, userID, work)
	if err != nil {
		return nil, err
	}

	return &Run{run: run}, nil
}
