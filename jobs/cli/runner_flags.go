package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
)

// runnerOptions are those of every command that carries out intents.
type runnerOptions struct {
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

// addFlags must come before the command's own flags, as addRemoteFlags does.
func (o *runnerOptions) addFlags(cmd *cobra.Command, dial talosx.DialFunc) {
	addRemoteFlags(cmd, &o.remote)
	o.talos.Dial, o.timing = dial, runner.DefaultTiming()

	flags := cmd.Flags()
	flags.StringVar(&o.talosconfig, "talosconfig", "", "file with an os:admin context for each cluster [$TALOSCONFIG]")
	flags.StringVar(&o.secretsDir, "secrets-dir", "", "directory with a folder of secrets for each cluster, named by its id")
	flags.StringVar(&o.snapshotDir, "snapshot-dir", "", "directory for etcd snapshots (default: --secrets-dir, else talos-manager in your config directory)")
	flags.IntVar(&o.keepSnapshots, "keep-snapshots", steps.DefaultKeepSnapshots, "how many etcd snapshots to keep of each cluster")
	flags.StringSliceVar(&o.clusters, "cluster", nil, "serve only this cluster, by name or id; may be repeated")
	flags.StringVar(&o.name, "name", "", "what intents call this runner (default: the host's name)")
	flags.Var((*timeout)(&o.timing.Poll), "poll", "pause between two looks at the server or a node")
	flags.Var((*timeout)(&o.timing.Reboot), "reboot-timeout", "how long a node may take to install or restart, unless the intent says")
	flags.Var((*timeout)(&o.timing.Drain), "drain-timeout", "how long a drain may take, unless the intent says")
	flags.Var((*timeout)(&o.timing.Gate), "gate-timeout", "how long to wait for a cluster to be healthy, or for a hook, unless the intent says")
	addTimeoutFlags(flags, &o.talos.ConnectTimeout, &o.talos.CallTimeout)
	o.talos.CallTimeout = runner.DefaultCallTimeout
	flags.Lookup("call-timeout").DefValue = runner.DefaultCallTimeout.String()
}

// newRunner calls nobody yet. The runner takes any cluster's intents.
func (o *runnerOptions) newRunner(cmd *cobra.Command) (*runner.Runner, error) {
	client, err := newRemoteClient(cmd, o.remote)
	if err != nil {
		return nil, err
	}
	cfg := runner.Config{Server: client, Options: o.talos, Timing: o.timing, Name: o.name, KeepSnapshots: o.keepSnapshots}
	if o.keepSnapshots < 1 {
		return nil, usageError(cmd, fmt.Errorf("--keep-snapshots must be at least 1, not %d", o.keepSnapshots))
	}
	if cfg.SnapshotDir, err = o.findSnapshotDir(); err != nil {
		return nil, fmt.Errorf("--snapshot-dir: %w", err)
	}
	if cfg.Talosconfig, err = o.readTalosconfig(); err != nil {
		return nil, fmt.Errorf("--talosconfig: %w", err)
	}
	if cfg.Talosconfig != nil {
		printNotices(cmd.ErrOrStderr(), cfg.Talosconfig, cfg.Talosconfig.Contexts())
	}
	if o.secretsDir != "" {
		// Messages name files in it, for people who are in another directory.
		if cfg.SecretsDir, err = filepath.Abs(o.secretsDir); err != nil {
			return nil, fmt.Errorf("--secrets-dir: %w", err)
		}
	} else if cfg.Talosconfig == nil {
		return nil, usageError(cmd, errors.New("a runner brings its own credentials: give --talosconfig, or --secrets-dir for a cluster that it creates"))
	}
	return runner.New(cfg), nil
}

// findSnapshotDir is empty if there is no place, which blocks only the plans that take a snapshot.
func (o *runnerOptions) findSnapshotDir() (string, error) {
	if dir := cmp.Or(o.snapshotDir, o.secretsDir); dir != "" {
		return filepath.Abs(dir)
	}
	if dir, err := os.UserConfigDir(); err == nil {
		return filepath.Join(dir, "talos-manager"), nil
	}
	return "", nil
}

// useDefaultTalosconfig falls back on talosctl's own file, for a person at a terminal. A service is told its credentials.
func (o *runnerOptions) useDefaultTalosconfig() {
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

func (o *runnerOptions) readTalosconfig() (*talosx.Talosconfig, error) {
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

// printNotices says which settings of these contexts are not followed.
func printNotices(warnings io.Writer, file *talosx.Talosconfig, contexts []string) {
	for _, name := range contexts {
		if credential, err := file.Credential(name); err == nil && credential.Notice != "" {
			fmt.Fprintf(warnings, "The context %q: %s\n", name, credential.Notice)
		}
	}
}

// newUnattendedRunner returns a runner that is bound to the --cluster flags, and the log that it writes to.
func (o *runnerOptions) newUnattendedRunner(cmd *cobra.Command, mode runner.Mode) (*runner.Runner, runnerLog, error) {
	logger := runnerLog{log.New(cmd.ErrOrStderr(), "", log.LstdFlags)}
	if len(o.clusters) == 0 {
		return nil, logger, usageError(cmd, errors.New("name each cluster to serve with --cluster"))
	}
	r, err := o.newRunner(cmd)
	if err != nil {
		return nil, logger, err
	}
	r.Report, r.Changed, r.Warn = logger.step, logger.intent, logger.complain
	if err = o.serve(cmd.Context(), r, logger); err != nil {
		r.Announce(cmd.Context(), mode, nil)() // a service that cannot start has nobody watching its log
	}
	return r, logger, err
}

// serve bears with a server that is still starting.
func (o *runnerOptions) serve(ctx context.Context, r *runner.Runner, logger runnerLog) error {
	retry := client.Retry{For: defaultRetry, Notify: func(err error, _ time.Duration) { logger.complain(err) }}
	if err := retry.Do(ctx, func() error { return r.Serve(ctx, o.clusters) }); err != nil {
		return err
	}
	logger.say("serving %s (%s) as %s", strings.Join(o.clusters, ", "), strings.Join(r.Clusters(), ", "), r.Name)
	return nil
}

// runnerLog writes a line for each thing that an unattended runner does. It is safe for concurrent use.
type runnerLog struct{ lines *log.Logger }

func (l runnerLog) say(format string, args ...any) {
	l.lines.Print(oneLine(fmt.Sprintf(format, args...)))
}

func (l runnerLog) complain(err error) { l.say("%v", err) }

func (l runnerLog) step(intentID string, step intent.Progress) {
	l.say("intent %s: %s", intentID, withDetail(step.Title+": "+string(step.State), step.Message))
}

func (l runnerLog) intent(record intent.Record) {
	detail := record.Error
	if plan := record.Plan; record.State == intent.Planned && plan != nil {
		if detail = plan.Summary; len(plan.Blockers) > 0 {
			detail = "blocked: " + plan.Blockers[0].Message
		}
	}
	l.say("intent %s: %s", record.ID, withDetail(fmt.Sprintf("%s is %s", record.Kind, record.State), detail))
}

func withDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + detail
}

func oneLine(text string) string { return printable(strings.ReplaceAll(text, "\n", "; ")) }
