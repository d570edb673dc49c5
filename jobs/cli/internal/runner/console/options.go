// Package console connects a runner to the run and worker commands: their shared flags, the
// dialogue with a person who runs one intent, and the log of an unattended runner.
package console

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/jobs/cli/internal/runner"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
)

// Options are the flags of every command that carries out intents.
type Options struct {
	remote        client.Config
	talosconfig   string
	secretsDir    string
	snapshotDir   string
	keepSnapshots int
	name          string
	clusters      []string
	talos         talosx.Options
	timing        steps.Timing
}

// AddFlags adds the flags to cmd. Call it before adding cmd's own, which would otherwise get environment variables too.
func (o *Options) AddFlags(cmd *cobra.Command, dial talosx.DialFunc) {
	o.remote.AddFlags(cmd)
	o.talos.Dial, o.timing = dial, runner.DefaultTiming()

	flags := cmd.Flags()
	flags.StringVar(&o.talosconfig, "talosconfig", "", "file with an os:admin context for each cluster [$TALOSCONFIG]")
	flags.StringVar(&o.secretsDir, "secrets-dir", "", "directory with a folder of secrets for each cluster, named by its id")
	flags.StringVar(&o.snapshotDir, "snapshot-dir", "", "directory for etcd snapshots (default: --secrets-dir, else talos-manager in your config directory)")
	flags.IntVar(&o.keepSnapshots, "keep-snapshots", steps.DefaultKeepSnapshots, "how many etcd snapshots to keep of each cluster")
	flags.StringSliceVar(&o.clusters, "cluster", nil, "serve only this cluster, by name or id; may be repeated")
	flags.StringVar(&o.name, "name", "", "what intents call this runner (default: the host's name)")
	flags.Var(cmdline.Duration(&o.timing.Poll), "poll", "how often to check the server or a node")
	flags.Var(cmdline.Duration(&o.timing.Reboot), "reboot-timeout", "how long a node may take to install or restart, unless the intent says")
	flags.Var(cmdline.Duration(&o.timing.Drain), "drain-timeout", "how long a drain may take, unless the intent says")
	flags.Var(cmdline.Duration(&o.timing.Gate), "gate-timeout", "how long to wait for a cluster to be healthy, or for a hook, unless the intent says")
	cmdline.AddTimeoutFlags(flags, &o.talos.ConnectTimeout, &o.talos.CallTimeout)
	o.talos.CallTimeout = runner.DefaultCallTimeout
	flags.Lookup("call-timeout").DefValue = runner.DefaultCallTimeout.String()
}

// newRunner builds a runner for any cluster from the flags. It makes no network call.
func (o *Options) newRunner(cmd *cobra.Command) (*runner.Runner, error) {
	server, err := client.FromFlags(cmd, o.remote)
	if err != nil {
		return nil, err
	}
	cfg := runner.Config{Server: server, Options: o.talos, Timing: o.timing, Name: o.name, KeepSnapshots: o.keepSnapshots}
	if o.keepSnapshots < 1 {
		return nil, cmdline.UsageError(cmd, fmt.Errorf("--keep-snapshots must be at least 1, not %d", o.keepSnapshots))
	}
	if cfg.SnapshotDir, err = o.findSnapshotDir(); err != nil {
		return nil, fmt.Errorf("--snapshot-dir: %w", err)
	}
	if cfg.Talosconfig, err = o.readTalosconfig(); err != nil {
		return nil, fmt.Errorf("--talosconfig: %w", err)
	}
	if cfg.Talosconfig != nil {
		output.PrintNotices(cmd.ErrOrStderr(), cfg.Talosconfig, cfg.Talosconfig.Contexts())
	}
	if o.secretsDir != "" {
		// Messages name files in it, for people who are in another directory.
		if cfg.SecretsDir, err = filepath.Abs(o.secretsDir); err != nil {
			return nil, fmt.Errorf("--secrets-dir: %w", err)
		}
	} else if cfg.Talosconfig == nil {
		return nil, cmdline.UsageError(cmd, errors.New("a runner needs its own credentials: give --talosconfig, or --secrets-dir for a cluster that it creates"))
	}
	return runner.New(cfg), nil
}

// findSnapshotDir returns "" if there is no suitable directory. That blocks only plans that take a snapshot.
func (o *Options) findSnapshotDir() (string, error) {
	if dir := cmp.Or(o.snapshotDir, o.secretsDir); dir != "" {
		return filepath.Abs(dir)
	}
	if dir, err := os.UserConfigDir(); err == nil {
		return filepath.Join(dir, "talos-manager"), nil
	}
	return "", nil
}

// useDefaultTalosconfig falls back on talosctl's default file. Unattended runners must name their credentials instead.
func (o *Options) useDefaultTalosconfig() {
	home, err := os.UserHomeDir()
	if err != nil || o.talosconfig != "" || os.Getenv("TALOSCONFIG") != "" {
		return
	}
	// talosctl leaves a file without contexts there, which must not get in the way of --secrets-dir.
	path := filepath.Join(home, ".talos", "config")
	if raw, err := os.ReadFile(path); err == nil { //nolint:gosec // the user's own file
		if _, err := talosx.ParseTalosconfig(raw); err == nil || o.secretsDir == "" {
			o.talosconfig = path
		}
	}
}

func (o *Options) readTalosconfig() (*talosx.Talosconfig, error) {
	path := cmp.Or(o.talosconfig, os.Getenv("TALOSCONFIG"))
	if path == "" {
		return nil, nil
	}
	raw, err := os.ReadFile(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, err
	}
	return talosx.ParseTalosconfig(raw)
}
