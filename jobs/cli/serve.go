package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"regexp"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/cobra"

	"talos-manager/jobs"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/server"
)

var domainPattern = regexp.MustCompile(`^([\pL\pN-]+\.)+\pL[\pL\pN-]*$`)

type serveOptions struct {
	app  core.BaseAppConfig
	web  apis.ServeConfig
	jobs jobs.Config

	proxies    cmdline.PrefixList
	rateLimits bool
}

func newServeCommand(register registerFunc) *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve [DOMAIN...]",
		Short: "Run the server",
		Long: `Run the server. The first start prints a link that creates the administrator.

With domains, it listens on ports 80 and 443 and gets certificates from Let's Encrypt.
Talosconfigs are sealed under $` + server.KeyVariable + `, or else the key in --key-file.`,
		Args: domainArguments,
		RunE: func(cmd *cobra.Command, domains []string) error {
			o.web.CertificateDomains = domains
			o.jobs.Key, o.jobs.NewKey = os.Getenv(server.KeyVariable), os.Getenv(server.NewKeyVariable)
			return o.run(cmd, register)
		},
	}
	flags := cmd.Flags()
	server.AddDataFlags(flags, &o.app)
	flags.BoolVar(&o.app.IsDev, "dev", false, "print logs to the console")
	flags.DurationVar(&o.app.QueryTimeout, "query-timeout", core.DefaultQueryTimeout, "time limit of a database query")
	flags.StringVar(&o.web.HttpAddr, "http", "", "address for HTTP (default "+server.DefaultAddress+"; 0.0.0.0:80 with domains)")
	flags.StringVar(&o.web.HttpsAddr, "https", "", "address for HTTPS, to which HTTP then redirects (0.0.0.0:443 with domains)")
	flags.StringSliceVar(&o.web.AllowedOrigins, "origins", nil, "other origins that may call the API from a browser")
	flags.Var(&o.proxies, "trusted-proxies", "reverse proxies whose X-Forwarded-For header is trusted")
	flags.BoolVar(&o.rateLimits, "rate-limits", true, "limit failed sign-ins and the custom routes")
	flags.StringVar(&o.jobs.KeyFile, "key-file", "", "file with the key that seals talosconfigs (default: beside the data directory)")
	flags.StringVar(&o.jobs.ScanCron, "scan-cron", "", "when to scan every network: a cron expression in UTC, or off (default every 5 minutes)")
	flags.StringVar(&o.jobs.SyncCron, "sync-cron", "", "when to sync every cluster: a cron expression in UTC, or off (default every 10 minutes)")
	flags.Var((*cmdline.PrefixList)(&o.jobs.AllowTargets), "allow-targets",
		"the only addresses that the server may dial (default: unicast, except loopback and link-local)")
	server.AddRetentionFlags(flags, &o.jobs.Keep)
	cmdline.AddTimeoutFlags(flags, &o.jobs.ConnectTimeout, &o.jobs.CallTimeout)
	cmdline.BindEnvironment(cmd)
	return cmd
}

// domainArguments refuses stray arguments, such as the rest of an unquoted cron
// expression. Taken for domains, they would open ports 80 and 443 to everyone.
func domainArguments(cmd *cobra.Command, args []string) error {
	for _, arg := range args {
		if !domainPattern.MatchString(arg) {
			return cmdline.UsageError(cmd, fmt.Errorf("argument %q is not a domain name", arg))
		}
	}
	return nil
}

func (o *serveOptions) run(cmd *cobra.Command, register registerFunc) error {
	// Check the configuration and bind the port before the data directory is touched.
	app := server.NewApp(o.app)
	address := o.mainAddress()
	cfg := AppConfig{Jobs: o.jobs, Output: cmd.OutOrStdout(), TrustedProxies: o.proxies, NoRateLimits: !o.rateLimits}
	if o.web.HttpsAddr != "" {
		cfg.URL = o.url()
	}
	if _, err := register(app, cfg); err != nil {
		return err
	}
	listener, bound, err := server.Listen(cmd.Context(), *address)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	*address = bound

	// A second server would mark the first one's scans and syncs as interrupted.
	unlock, err := server.LockDataDir(app.DataDir())
	if err != nil {
		return err
	}
	defer unlock()

	if err := server.Open(app); err != nil {
		return err
	}
	return server.Serve(cmd.Context(), app, listener, o.web, func() error {
		cmd.Printf("Talos Manager is serving at %s\n", o.url())
		return nil
	})
}

// mainAddress fills in the default addresses, and points at the one that
// serves the application.
func (o *serveOptions) mainAddress() *string {
	if len(o.web.CertificateDomains) > 0 {
		o.web.HttpAddr = cmp.Or(o.web.HttpAddr, "0.0.0.0:80")
		o.web.HttpsAddr = cmp.Or(o.web.HttpsAddr, "0.0.0.0:443")
	}
	o.web.HttpAddr = cmp.Or(o.web.HttpAddr, server.DefaultAddress)
	if o.web.HttpsAddr != "" {
		return &o.web.HttpsAddr
	}
	return &o.web.HttpAddr
}

func (o *serveOptions) url() string {
	scheme, address := "http://", o.web.HttpAddr
	if o.web.HttpsAddr != "" {
		scheme, address = "https://", o.web.HttpsAddr
	}
	host, port, _ := net.SplitHostPort(address)
	if len(o.web.CertificateDomains) > 0 {
		host = o.web.CertificateDomains[0]
	}
	return scheme + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}
