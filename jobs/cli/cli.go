// Package cli is the command line of talos-manager. Each command has one file here, with its
// flags and help; what the commands share is under internal/, out of the server's reach.
//
// It has its own root command, because PocketBase's exits 0 on failure and
// opens a database for every command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime/debug"

	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/cobra"

	"talos-manager/jobs"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/listing"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/talosx"
)

// Config describes one invocation of the program.
type Config struct {
	// Args are the arguments after the program's name.
	Args []string
	// Version is what --version prints. The default comes from the build information.
	Version string
	// Stdout and Stderr default to those of the process.
	Stdout, Stderr io.Writer
	// Dial opens the connections to nodes, of commands and of `serve`. Nil means the system's dialer.
	Dial talosx.DialFunc
	// Register adds the plugins to an app that is not bootstrapped yet. Only
	// commands that need the database call it. It is required.
	Register func(core.App, AppConfig) (*jobs.Service, error)
}

// AppConfig is what a command asks of the plugins.
type AppConfig struct {
	// Jobs configures scans, syncs and the vault.
	Jobs jobs.Config
	// Output receives the first-run link.
	Output io.Writer
	// URL is the address in that link, for when it differs from the listener's.
	URL string
	// Notice is a banner for every page.
	Notice string
	// TrustedProxies are the reverse proxies in front of the server.
	TrustedProxies []netip.Prefix
	// NoRateLimits lifts the rate limits.
	NoRateLimits bool
}

// registerFunc is the type of Config.Register.
type registerFunc = func(core.App, AppConfig) (*jobs.Service, error)

// Run runs the command that cfg.Args names, until it ends or ctx does. Printing
// the error and choosing the exit code are left to the caller.
func Run(ctx context.Context, cfg Config) error {
	if cfg.Register == nil {
		return errors.New("cli: Config.Register is required")
	}
	if cfg.Dial == nil {
		cfg.Dial = new(net.Dialer).DialContext
	}
	root := newRoot(cfg)
	return output.GuardError(root.ErrOrStderr(), root.ExecuteContext(ctx))
}

func newRoot(cfg Config) *cobra.Command {
	root := &cobra.Command{
		Use:           "talos-manager",
		Short:         "Keep an inventory of Talos Linux machines and clusters",
		Version:       cmp.Or(cfg.Version, buildVersion()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(cmdline.UsageError)
	root.SetOut(output.GuardTerminal(cmp.Or[io.Writer](cfg.Stdout, os.Stdout)))
	root.SetErr(output.GuardTerminal(cmp.Or[io.Writer](cfg.Stderr, os.Stderr)))
	// Given a nil slice, cobra would read os.Args.
	root.SetArgs(append([]string{}, cfg.Args...))
	root.AddCommand(
		newServeCommand(func(app core.App, plugins AppConfig) (*jobs.Service, error) {
			plugins.Jobs.Dial = cfg.Dial
			return cfg.Register(app, plugins)
		}),
		newSuperuserCommand(cfg.Register),
		newDemoCommand(cfg.Register),
		newLabCommand(),
		newScanCommand(cfg.Dial),
		newSyncCommand(cfg.Dial),
		newRunCommand(cfg.Dial),
		newWorkerCommand(cfg.Dial),
		newCheckCommand(),
		newGetCommand(),
		newImportCommand(),
		newExportCommand(),
		newPlanCommand(),
		newApplyCommand(),
		newLoginCommand(),
		newLogoutCommand(),
		newKeyCommand(),
	)
	cmdline.RefuseURLsAsPaths(root)
	listing.AddCompletions(root)
	root.InitDefaultCompletionCmd()
	cmdline.RequireSubcommand(root)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
