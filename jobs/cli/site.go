package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/talosx"
)

const (
	// defaultRetry outlasts the two minutes for which a killed command's run holds its target.
	defaultRetry = 3 * time.Minute
	// firstContactRetry is short, since a server that has never answered may be a typing mistake.
	firstContactRetry = 10 * time.Second
	retryFlag         = "retry-for"
)

// siteOptions are those of commands that look from here and report to a server.
type siteOptions struct {
	site     string
	every    time.Duration
	retryFor time.Duration
	allow    prefixList
	talos    talosx.Options
}

// siteFlags apply only where a command reports to a server.
var siteFlags = []string{"site", "every", retryFlag, "allow-targets"}

func (o *siteOptions) addFlags(cmd *cobra.Command, noun string) {
	flags := cmd.Flags()
	o.retryFor = defaultRetry
	flags.StringVar(&o.site, "site", "", "take the "+noun+" of this site")
	flags.Var((*timeout)(&o.every), "every", "repeat at this interval until stopped")
	flags.Lookup("every").DefValue = ""
	flags.Var((*timeout)(&o.retryFor), retryFlag, "how long to retry a server that is away or busy")
	flags.Var(&o.allow, "allow-targets", "dial only these networks, whatever the server asks for")
	addTimeoutFlags(flags, &o.talos.ConnectTimeout, &o.talos.CallTimeout)
}

// refuseFlags fails if any of the flags is given.
func refuseFlags(cmd *cobra.Command, why string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return usageError(cmd, fmt.Errorf("--%s %s", names[i], why))
	}
	return nil
}

func (o *siteOptions) observer(cmd *cobra.Command, cfg client.Config) (client.Observer, error) {
	api, err := newRemoteClient(cmd, cfg)
	// Syncs retry side by side, and the writer may not expect that.
	cmd.SetErr(&lockedWriter{w: cmd.ErrOrStderr()})
	retry := client.Retry{For: o.retryFor, Notify: func(err error, pause time.Duration) {
		cmd.PrintErrf("Retrying in %s: %s\n", pause.Round(100*time.Millisecond), printable(err.Error()))
	}}
	return client.Observer{Client: api, Retry: retry, Talos: o.talos, AllowTargets: o.allow}, err
}

// repeat runs one round, or with --every one after another. Then only a refused
// token ends it with an error, and a signal ends it well.
func (o *siteOptions) repeat(cmd *cobra.Command, round func() error) error {
	ctx := cmd.Context()
	for {
		next := time.Now().Add(o.every)
		err := round()
		switch {
		case o.every == 0 && ctx.Err() != nil:
			return fmt.Errorf("the %s was interrupted", cmd.Name())
		case o.every == 0, errors.Is(err, client.ErrBadToken):
			return err
		case err != nil && ctx.Err() == nil:
			cmd.PrintErrf("%s %s\n", time.Now().Format(time.DateTime), printable(strings.ReplaceAll(err.Error(), "\n", "; ")))
		}
		if ctx.Err() != nil || !client.Sleep(ctx, time.Until(next)) {
			return nil
		}
	}
}

// listing is the retry of the request with which a round begins.
func (o *siteOptions) listing(cmd *cobra.Command, retry client.Retry) client.Retry {
	if o.every == 0 && !cmd.Flags().Changed(retryFlag) {
		retry.For = firstContactRetry
	}
	return retry
}

// chooseAt picks the named targets, or else all of the site. The error names each
// one that it did not find; the others are returned all the same.
func chooseAt[T client.Target](visible []T, noun, site string, names []string) ([]T, error) {
	site = strings.TrimSpace(site)
	if len(names) == 0 {
		chosen := slices.DeleteFunc(visible, func(target T) bool { return site == "" || !target.IsAt(site) })
		if len(chosen) == 0 {
			return nil, fmt.Errorf("no %s of the site %q is shared with you", noun, site)
		}
		return chosen, nil
	}

	var chosen []T
	var failures []error
	for _, name := range names {
		target, err := client.Pick(visible, noun, name)
		switch {
		case err != nil:
			failures = append(failures, err)
		case site != "" && !target.IsAt(site):
			failures = append(failures, fmt.Errorf("%s %q is not at the site %q", noun, name, site))
		case !slices.ContainsFunc(chosen, func(other T) bool { return other.Key() == target.Key() }):
			chosen = append(chosen, target)
		}
	}
	return chosen, errors.Join(failures...)
}

// describeCounts spells the outcomes that occurred in a run.
func describeCounts(kind collections.RunKind, counts map[collections.Outcome]int) string {
	var outcomes []string
	for _, outcome := range kind.Outcomes() {
		if n := counts[outcome]; n > 0 {
			outcomes = append(outcomes, fmt.Sprintf("%d %s", n, strings.ReplaceAll(string(outcome), "_", " ")))
		}
	}
	return strings.Join(outcomes, ", ")
}

// withResults prints a summary, and below it a line for each machine that a run has news of.
type withResults struct{ summary, results table }

func (w *withResults) add(target string, results []collections.Result) {
	for _, r := range results {
		if r.Outcome != collections.OutcomeUnchanged && r.Outcome != collections.OutcomeAlreadyHere {
			w.results.rows = append(w.results.rows, []string{target, string(r.Outcome), r.Address, r.Hostname, r.Detail})
		}
	}
}

func (w *withResults) print(out io.Writer) error {
	if err := w.summary.print(out); err != nil || len(w.results.rows) == 0 {
		return err
	}
	if _, err := fmt.Fprintln(out); err != nil {
		return err
	}
	w.results.header = []string{w.summary.header[0], "OUTCOME", "ADDRESS", "HOSTNAME", "DETAIL"}
	return w.results.print(out)
}
