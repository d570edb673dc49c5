// Package cli is the command line of talos-manager, a file a command.
//
// It owns the cobra root, because PocketBase's exits 0 on failure and opens a
// database for every command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime/debug"

	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/cobra"

	"talos-manager/jobs"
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
	// URL is the address in that link, where the listener does not tell it.
	URL string
	// Notice is a banner for every page.
	Notice string
	// TrustedProxies are the reverse proxies in front of the server.
	TrustedProxies []netip.Prefix
	// NoRateLimits lifts the rate limits.
	NoRateLimits bool
}

// Run runs the command that cfg.Args names, until it ends or ctx does. Printing
// the error and choosing the exit code are left to the caller.
func Run(ctx context.Context, cfg Config) error {
	if cfg.Register == nil {
		return errors.New("cli: Config.Register is required")
	}
	if cfg.Dial == nil {
		cfg.Dial = new(net.Dialer).DialContext
	}
	root := &cobra.Command{
		Use:           "talos-manager",
		Short:         "Keep an inventory of Talos Linux machines and clusters",
		Version:       cmp.Or(cfg.Version, buildVersion()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	root.SetOut(guardTerminal(cmp.Or[io.Writer](cfg.Stdout, os.Stdout)))
	root.SetErr(guardTerminal(cmp.Or[io.Writer](cfg.Stderr, os.Stderr)))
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
	refuseURLsAsPaths(root)
	addCompletions(root)
	root.InitDefaultCompletionCmd()
	requireSubcommand(root)
	err := root.ExecuteContext(ctx)
	if _, terminal := root.ErrOrStderr().(*terminalWriter); terminal && err != nil {
		return terminalError{err}
	}
	return err
}

// requireSubcommand makes a group of commands, and those within it, fail on an
// unknown name. Left alone, cobra would print a nested group's help and succeed.
func requireSubcommand(group *cobra.Command) {
	for _, command := range group.Commands() {
		if command.HasSubCommands() && !command.Runnable() {
			requireSubcommand(command)
		}
	}
	group.Args = cobra.ArbitraryArgs
	group.SuggestionsMinimumDistance = 2
	group.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
		}
		return usageError(cmd, fmt.Errorf("unknown command %q", args[0]))
	}
}

// noArguments is cobra.NoArgs, which would call a stray argument a command.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usageError(cmd, fmt.Errorf("unexpected argument %q", args[0]))
	}
	return nil
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
