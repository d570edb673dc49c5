package console

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/jobs/cli/internal/runner"
)

// NewUnattendedRunner returns a runner that is bound to the --cluster flags, and the log that it writes to.
func (o *Options) NewUnattendedRunner(cmd *cobra.Command, mode runner.Mode) (*runner.Runner, Log, error) {
	logger := Log{log.New(cmd.ErrOrStderr(), "", log.LstdFlags)}
	if len(o.clusters) == 0 {
		return nil, logger, cmdline.UsageError(cmd, errors.New("name each cluster to serve with --cluster"))
	}
	r, err := o.newRunner(cmd)
	if err != nil {
		return nil, logger, err
	}
	r.Report, r.Changed, r.Warn = logger.step, logger.changed, logger.warn
	if err = o.serve(cmd.Context(), r, logger); err != nil {
		r.Announce(cmd.Context(), mode, nil)() // report the failure to the server, since nobody may be reading this log
	}
	return r, logger, err
}

// serve binds the runner to its clusters, and retries while the server is still starting.
func (o *Options) serve(ctx context.Context, r *runner.Runner, logger Log) error {
	retry := client.Retry{For: client.DefaultRetry, Notify: func(err error, _ time.Duration) { logger.warn(err) }}
	if err := retry.Do(ctx, func() error { return r.Serve(ctx, o.clusters) }); err != nil {
		return err
	}
	logger.Printf("serving %s (%s) as %s", strings.Join(o.clusters, ", "), strings.Join(r.Clusters(), ", "), r.Name)
	return nil
}

// Log writes a line for each thing that an unattended runner does. It is safe for concurrent use.
type Log struct{ lines *log.Logger }

// Printf writes one line.
func (l Log) Printf(format string, args ...any) {
	l.lines.Print(output.OneLine(fmt.Sprintf(format, args...)))
}

func (l Log) warn(err error) { l.Printf("%v", err) }

func (l Log) step(intentID string, step intent.Progress) {
	l.Printf("intent %s: %s", intentID, output.WithDetail(step.Title+": "+string(step.State), step.Message))
}

func (l Log) changed(record intent.Record) {
	detail := record.Error
	if plan := record.Plan; record.State == intent.Planned && plan != nil {
		if detail = plan.Summary; len(plan.Blockers) > 0 {
			detail = "blocked: " + plan.Blockers[0].Message
		}
	}
	l.Printf("intent %s: %s", record.ID, output.WithDetail(fmt.Sprintf("%s is %s", record.Kind, record.State), detail))
}
