// Command talos-manager keeps an inventory of Talos Linux machines and clusters.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/hooks"
	"talos-manager/jobs"
	"talos-manager/jobs/cli"
)

// version is set by release builds: -ldflags "-X main.version=v1.2.3".
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal starts an orderly shutdown; a second one ends the process.
	context.AfterFunc(ctx, stop)

	switch err := cli.Run(ctx, cli.Config{Args: os.Args[1:], Version: version, Register: register}); {
	case errors.Is(err, cli.ErrChanges):
		os.Exit(2)
	case err != nil:
		fmt.Fprintln(os.Stderr, "talos-manager:", strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
}

// register makes app a Talos Manager.
func register(app core.App, cfg cli.AppConfig) (*jobs.Service, error) {
	service, err := jobs.Register(app, cfg.Jobs)
	if err != nil {
		return nil, err
	}
	return service, hooks.Register(app, hooks.Config{
		Jobs: service, Output: cfg.Output, URL: cfg.URL, Notice: cfg.Notice,
		TrustedProxies: cfg.TrustedProxies, NoRateLimits: cfg.NoRateLimits,
	})
}
