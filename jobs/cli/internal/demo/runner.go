package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
)

const (
	runnerPoll = 500 * time.Millisecond
	// runnerTimeout is short, so that a newcomer sees the unhealthy cluster's gate give up.
	runnerTimeout  = time.Minute
	runnerLifetime = 365 * 24 * time.Hour
)

// StartRunner serves every cluster of the demo's server, those to come too, until
// ctx ends or the demo is closed. It can dial only the simulator.
func (d *Demo) StartRunner(ctx context.Context, app core.App, url string) error {
	r, err := d.newRunner(app, url)
	if err != nil {
		return fmt.Errorf("start the demo's runner: %w", err)
	}
	ctx, d.stopRunner = context.WithCancel(ctx)
	d.running.Go(func() { _ = r.Follow(ctx) }) // Nobody can revoke its token.
	return nil
}

func (d *Demo) newRunner(app core.App, url string) (*runner.Runner, error) {
	token, err := runnerToken(app)
	if err != nil {
		return nil, err
	}
	server, err := client.New(client.Config{Server: url, Token: token})
	if err != nil {
		return nil, err
	}
	raw, err := talossim.Talosconfig(d.fleet.Clusters()...)
	if err != nil {
		return nil, err
	}
	talosconfig, err := talosx.ParseTalosconfig(raw)
	if err != nil {
		return nil, err
	}
	return runner.New(runner.Config{
		Server:      server,
		Name:        "demo runner",
		Talosconfig: talosconfig,
		SecretsDir:  filepath.Join(d.dir, secretsDir),
		Options:     talosx.Options{Dial: d.fleet.Dial},
		Timing:      steps.Timing{Poll: runnerPoll, Reboot: runnerTimeout, Drain: runnerTimeout, Gate: runnerTimeout},
	}), nil
}

// runnerToken makes a superuser's token. A superuser sees every new cluster, and the app's pages cannot delete one.
func runnerToken(app core.App) (string, error) {
	superusers, err := app.FindCachedCollectionByNameOrId(core.CollectionNameSuperusers)
	if err != nil {
		return "", err
	}
	account := core.NewRecord(superusers)
	account.SetEmail("runner@example.com")
	account.SetPassword(rand.Text())
	if err := app.Save(account); err != nil {
		return "", err
	}
	return account.NewStaticAuthToken(runnerLifetime)
}
