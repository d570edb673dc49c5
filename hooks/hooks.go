// Package hooks is the PocketBase plugin that answers requests: it guards the
// records, keeps their history, takes talosconfigs in, and serves the routes
// and the web interface. With the jobs plugin, it makes any PocketBase app a Talos Manager:
//
//	service, err := jobs.Register(app, jobs.Config{})
//	if err != nil {
//		return err
//	}
//	return hooks.Register(app, hooks.Config{Jobs: service})
package hooks

import (
	"errors"
	"io"
	"net/netip"
	"os"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/accounts"
	"talos-manager/hooks/internal/bounds"
	"talos-manager/hooks/internal/history"
	"talos-manager/hooks/internal/httpguard"
	"talos-manager/hooks/internal/intents"
	"talos-manager/hooks/internal/listing"
	"talos-manager/hooks/internal/metrics"
	"talos-manager/hooks/internal/onboard"
	"talos-manager/hooks/internal/overview"
	"talos-manager/hooks/internal/patches"
	"talos-manager/hooks/internal/routes"
	"talos-manager/hooks/internal/safeguards"
	"talos-manager/hooks/internal/tokens"
	"talos-manager/hooks/internal/webhooks"
	"talos-manager/jobs"
	"talos-manager/pb_public"
)

// Config configures the plugin.
type Config struct {
	// Jobs does the work that requests ask for. It is required.
	Jobs *jobs.Service
	// Output receives the link that creates the first admin. The default is standard output.
	Output io.Writer
	// URL is the server's address in that link. The default is its listener's, over HTTP.
	URL string
	// Notice is shown as a banner on every page, also before sign-in.
	Notice string
	// TrustedProxies are the reverse proxies whose X-Forwarded-For header names the client.
	TrustedProxies []netip.Prefix
	// NoRateLimits lifts the limits on failed sign-ins and on the custom routes.
	NoRateLimits bool
	// LeaseTerm is how long a runner holds a cluster without renewing its lease. The default is 15 s.
	LeaseTerm time.Duration
}

// Register adds the plugin to app, before or after the app is bootstrapped.
func Register(app core.App, config Config) error {
	if config.Jobs == nil {
		return errors.New("hooks: Config.Jobs is required")
	}
	if config.Output == nil {
		config.Output = os.Stdout
	}
	httpguard.TrustProxies(app, config.TrustedProxies)
	if !config.NoRateLimits {
		httpguard.LimitRates(app)
	}
	metrics.Bind(app)
	httpguard.ExplainDiskFailures(app)
	httpguard.ExplainErrors(app)

	// PocketBase runs hooks of equal priority in the order in which they were bound, so this order matters.
	// access refuses what a caller may not write, and completes the record. history follows it, to record
	// the completed record. patches, safeguards and intents follow both, and so run inside their transaction.
	checker := bounds.Bind(app)
	access.Bind(app)
	access.BindVersions(app)
	listing.Bind(app)
	tokens.Bind(app)
	accounts.Bind(app)
	history.Bind(app)
	overview.Bind(app, config.Jobs)
	onboard.Bind(app, config.Jobs)
	webhooks.Bind(app, config.Jobs.Vault())
	patches.Bind(app)
	safeguards.Bind(app)
	routes.Bind(app, routes.Config{
		Jobs: config.Jobs, Intents: intents.Bind(app, config.Jobs, checker, config.LeaseTerm),
		Output: config.Output, URL: config.URL, Notice: config.Notice, Frontend: pb_public.Dist(),
	})
	return nil
}
