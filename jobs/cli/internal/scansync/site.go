// Package scansync does the work of the scan, sync and check commands, in their process. It asks
// the server to sync, or reads the nodes itself and posts what it saw, and reports the outcome.
package scansync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/talosx"
)

const (
	// firstRequestRetry is short, since a server that has never answered may be a typing mistake.
	firstRequestRetry = 10 * time.Second
	retryFlag         = "retry-for"
)

// Site holds the flags of a command that reads nodes from this machine and reports to a server.
type Site struct {
	// Name is the site whose networks or clusters are taken when none is named.
	Name  string
	Talos talosx.Options

	every    time.Duration
	retryFor time.Duration
	allow    cmdline.PrefixList
}

// SiteFlags apply only where a command reports to a server.
var SiteFlags = []string{"site", "every", retryFlag, "allow-targets"}

// AddFlags adds the flags to cmd. The noun, "networks" or "clusters", is for the help.
func (o *Site) AddFlags(cmd *cobra.Command, noun string) {
	flags := cmd.Flags()
	o.retryFor = client.DefaultRetry
	flags.StringVar(&o.Name, "site", "", "select the "+noun+" of this site")
	flags.Var(cmdline.Duration(&o.every), "every", "repeat at this interval until stopped")
	flags.Lookup("every").DefValue = ""
	flags.Var(cmdline.Duration(&o.retryFor), retryFlag, "how long to retry a server that is unreachable or busy")
	flags.Var(&o.allow, "allow-targets", "dial only these networks, whatever the server asks for")
	cmdline.AddTimeoutFlags(flags, &o.Talos.ConnectTimeout, &o.Talos.CallTimeout)
}

func (o *Site) observer(cmd *cobra.Command, cfg client.Config) (client.Observer, error) {
	api, err := client.FromFlags(cmd, cfg)
	// Concurrent syncs all write their retries here.
	cmd.SetErr(output.Locked(cmd.ErrOrStderr()))
	retry := client.Retry{For: o.retryFor, Notify: func(err error, pause time.Duration) {
		cmd.PrintErrf("Retrying in %s: %s\n", pause.Round(100*time.Millisecond), output.Printable(err.Error()))
	}}
	return client.Observer{Client: api, Retry: retry, Talos: o.Talos, AllowTargets: o.allow}, err
}

// repeat runs one round, or with --every one after another. In that case a failed round is only
// logged unless the token was refused, and an interrupt is a normal exit.
func (o *Site) repeat(cmd *cobra.Command, round func() error) error {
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
			cmd.PrintErrf("%s %s\n", time.Now().Format(time.DateTime), output.OneLine(err.Error()))
		}
		if ctx.Err() != nil || !client.Sleep(ctx, time.Until(next)) {
			return nil
		}
	}
}

// listTargets makes the first request of a round: for the networks or the clusters.
func listTargets[T any](cmd *cobra.Command, o *Site, retry client.Retry, list func(context.Context) ([]T, error)) (targets []T, err error) {
	if o.every == 0 && !cmd.Flags().Changed(retryFlag) {
		retry.For = firstRequestRetry
	}
	err = retry.Do(cmd.Context(), func() (err error) {
		targets, err = list(cmd.Context())
		return err
	})
	return targets, err
}

// chooseTargets picks the named targets, or else all of the site. The error names each
// one that it did not find; the others are returned all the same.
func chooseTargets[T client.Target](visible []T, noun, site string, names []string) ([]T, error) {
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
