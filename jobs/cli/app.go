package cli

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"net"
	"os"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	_ "github.com/pocketbase/pocketbase/migrations" // PocketBase's own tables
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/spf13/pflag"

	"talos-manager/collections"
	"talos-manager/jobs"
)

type registerFunc = func(core.App, AppConfig) (*jobs.Service, error)

// addDataFlags adds the flags of every command that opens the real database.
func addDataFlags(flags *pflag.FlagSet, cfg *core.BaseAppConfig) {
	flags.StringVar(&cfg.DataDir, "dir", "./pb_data", "data directory")
	flags.StringVar(&cfg.EncryptionEnv, "encryption-env", "",
		"variable that holds a 32-character key for PocketBase's settings, such as mail and S3 passwords")
}

// open creates the data directory, opens the database and migrates it. The
// plugins must be registered already.
func open(app core.App) error {
	if err := makeDataDir(app.DataDir()); err != nil {
		return err
	}
	if err := app.Bootstrap(); err != nil {
		return errors.Join(fmt.Errorf("open %s: %w", app.DataDir(), blameDisk(err)), app.ResetBootstrapState())
	}
	if err := app.RunAllMigrations(); err != nil {
		return errors.Join(fmt.Errorf("migrate %s: %w", app.DataDir(), blameDisk(err)), terminate(app))
	}
	return nil
}

// blameDisk says what SQLite's "disk I/O error" means.
func blameDisk(err error) error {
	if collections.IsDiskFailure(err) {
		return fmt.Errorf("the disk is full or failing: %w", err)
	}
	return err
}

// makeDataDir makes the directory private, since PocketBase makes its files readable by all.
func makeDataDir(dir string) error {
	if dir == "" {
		return errors.New("--dir is empty")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("create the data directory: %w", err)
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	// A shared directory such as /tmp is not ours to close, and a mounted volume may not be ours to change.
	if info.Mode()&os.ModeSticky != 0 || os.Chmod(dir, 0o700) != nil {
		log.Printf("Other users of this machine can read the data directory %s. Give it mode 0700.", dir)
	}
	return nil
}

// terminate cancels and awaits jobs, stops the web server and closes the database.
func terminate(app core.App) error {
	return app.OnTerminate().Trigger(&core.TerminateEvent{App: app}, func(e *core.TerminateEvent) error {
		return e.App.ResetBootstrapState()
	})
}

// serve answers on listener until ctx ends, and then terminates the open app.
// It calls ready once the plugins have started, before the first request.
func serve(ctx context.Context, app core.App, listener net.Listener, cfg apis.ServeConfig, ready func() error) error {
	started := make(chan struct{})
	app.OnServe().Bind(&hook.Handler[*core.ServeEvent]{
		Priority: math.MinInt,
		Func: func(e *core.ServeEvent) error {
			e.Listener = listener
			if len(cfg.AllowedOrigins) == 0 {
				// PocketBase would allow every origin.
				e.Router.Unbind(apis.DefaultCorsMiddlewareId)
			}
			if err := e.Next(); err != nil {
				return err
			}
			if err := ready(); err != nil {
				return err
			}
			close(started)
			return nil
		},
	})

	stopped := make(chan error, 1)
	go func() { stopped <- apis.Serve(app, cfg) }()

	// Terminating an app that is still starting would leave its server running.
	select {
	case err := <-stopped:
		return errors.Join(err, terminate(app))
	case <-started:
	}
	select {
	case err := <-stopped:
		return errors.Join(err, terminate(app))
	case <-ctx.Done():
		return errors.Join(terminate(app), <-stopped)
	}
}

// listen binds address, and returns it with the port that was bound.
func listen(ctx context.Context, address string) (net.Listener, string, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, "", fmt.Errorf("cannot listen on %q: give a host and a port, such as %s", address, defaultHTTP)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, "", err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return listener, net.JoinHostPort(host, port), nil
}
