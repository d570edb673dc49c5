package scansync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/talosx"
)

// FromHere syncs clusters from this machine, with a talosconfig that stays on it.
func (o *Sync) FromHere(cmd *cobra.Command, names []string) error {
	if o.Name == "" && len(names) == 0 {
		return cmdline.UsageError(cmd, errors.New("with --talosconfig, give --site or name clusters"))
	}
	if _, err := readCredentials(cmd.ErrOrStderr(), o.Talosconfig, o.Context); err != nil {
		return err
	}
	observer, err := o.observer(cmd, o.Server)
	if err != nil {
		return err
	}
	return o.repeat(cmd, func() error { return o.syncRound(cmd, observer, names) })
}

func (o *Sync) syncRound(cmd *cobra.Command, observer client.Observer, names []string) error {
	ctx := cmd.Context()
	// Read it in each round, so that a renewed file needs no restart.
	credentials, err := readCredentials(io.Discard, o.Talosconfig, o.Context)
	if err != nil {
		return err
	}
	visible, err := listTargets(cmd, &o.Site, observer.Retry, observer.Client.Clusters)
	if err != nil {
		return err
	}
	clusters, unknown := chooseTargets(slices.Clone(visible), "cluster", o.Name, names)
	if len(clusters) == 0 {
		return unknown
	}

	contexts := contextPicker{credentials: credentials, visible: visible, chosen: clusters}
	report := syncReport{Clusters: syncEach(cmd, observer.Client, observer.Retry, clusters, func(ctx context.Context, cluster client.Cluster) (client.Run, error) {
		credential, err := contexts.credentialFor(cluster)
		if err != nil {
			return client.Run{}, err
		}
		return observer.Sync(ctx, cluster.ID, credential, nil)
	})}
	if ctx.Err() != nil {
		return ctx.Err()
	}

	text := &resultTables{summary: report.table()}
	for _, cluster := range report.Clusters {
		text.add(cluster.Name, cluster.Results)
	}
	return errors.Join(o.print(cmd, report, text), unknown)
}

// readCredentials returns a file's usable contexts, or only the named one.
func readCredentials(warnings io.Writer, path, only string) ([]*talosx.Credential, error) {
	raw, err := os.ReadFile(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, fmt.Errorf("--talosconfig: %w", err)
	}
	defer clear(raw)
	file, err := talosx.ParseTalosconfig(raw)
	if err != nil {
		return nil, fmt.Errorf("--talosconfig: %w", err)
	}

	names := file.Contexts()
	if only != "" {
		names = []string{only}
	}
	output.PrintNotices(warnings, file, names)
	var credentials []*talosx.Credential
	var failures []error
	for _, name := range names {
		if credential, err := file.Credential(name); err != nil {
			failures = append(failures, fmt.Errorf("context %q: %w", name, err))
		} else {
			credentials = append(credentials, credential)
		}
	}
	if len(credentials) == 0 {
		return nil, errors.Join(append([]error{errors.New("--talosconfig has no usable context")}, failures...)...)
	}
	return credentials, nil
}

// contextPicker chooses which context of a talosconfig to use for a cluster.
type contextPicker struct {
	credentials     []*talosx.Credential
	visible, chosen []client.Cluster
}

func (p contextPicker) credentialFor(cluster client.Cluster) (*talosx.Credential, error) {
	if cluster.CAFingerprint == "" {
		return p.firstCredential(cluster)
	}
	own := slices.DeleteFunc(slices.Clone(p.credentials), func(c *talosx.Credential) bool { return c.CAFingerprint() != cluster.CAFingerprint })
	if len(own) == 0 {
		return nil, errors.New("--talosconfig has no usable context of its CA")
	}
	// Prefer a valid certificate, since a renewal leaves the old one in the file, and then os:admin, which can read more.
	rank := func(c *talosx.Credential) int {
		switch {
		case c.ValidAt(time.Now()) != nil:
			return 2
		case !slices.Contains(c.Roles, "os:admin"):
			return 1
		default:
			return 0
		}
	}
	return slices.MinFunc(own, func(a, b *talosx.Credential) int { return rank(a) - rank(b) }), nil
}

// firstCredential chooses for a cluster that has no CA recorded yet. The sync binds the cluster
// to that CA for good, so an ambiguous choice is an error.
func (p contextPicker) firstCredential(cluster client.Cluster) (*talosx.Credential, error) {
	unused := slices.DeleteFunc(slices.Clone(p.credentials), func(c *talosx.Credential) bool {
		return slices.ContainsFunc(p.visible, func(other client.Cluster) bool { return other.CAFingerprint == c.CAFingerprint() })
	})
	if i := slices.IndexFunc(unused, func(c *talosx.Credential) bool { return strings.EqualFold(c.Context, cluster.Name) }); i >= 0 {
		return unused[i], nil
	}
	if len(unused) == 0 {
		return nil, errors.New("it has no CA yet, and every context of --talosconfig is another cluster's")
	}
	contested := slices.ContainsFunc(p.chosen, func(other client.Cluster) bool { return other.CAFingerprint == "" && other.ID != cluster.ID })
	if len(unused) > 1 || contested {
		return nil, fmt.Errorf("it has no CA yet, and more than one context or cluster could match: have its owner run `sync %q --talosconfig FILE --context NAME` once", cluster.Name)
	}
	return unused[0], nil
}
