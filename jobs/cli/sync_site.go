package cli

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
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/talosx"
)

// runHere syncs clusters from this machine, with a talosconfig that stays on it.
func (o *syncOptions) runHere(cmd *cobra.Command, names []string) error {
	if o.site == "" && len(names) == 0 {
		return usageError(cmd, errors.New("with --talosconfig, give --site or name clusters"))
	}
	if _, err := readCredentials(cmd.ErrOrStderr(), o.talosconfig, o.context); err != nil {
		return err
	}
	observer, err := o.observer(cmd, o.remote)
	if err != nil {
		return err
	}
	return o.repeat(cmd, func() error { return o.syncRound(cmd, observer, names) })
}

func (o *syncOptions) syncRound(cmd *cobra.Command, observer client.Observer, names []string) error {
	ctx := cmd.Context()
	// Each round, so that a renewed file needs no restart.
	credentials, err := readCredentials(io.Discard, o.talosconfig, o.context)
	if err != nil {
		return err
	}
	var visible []client.Cluster
	err = o.listing(cmd, observer.Retry).Do(ctx, func() (err error) {
		visible, err = observer.Client.Clusters(ctx)
		return err
	})
	if err != nil {
		return err
	}
	clusters, unknown := chooseAt(slices.Clone(visible), "cluster", o.site, names)
	if len(clusters) == 0 {
		return unknown
	}

	ring := keyring{credentials: credentials, visible: visible, chosen: clusters}
	report := syncReport{Clusters: syncEach(cmd, observer.Client, observer.Retry, clusters, func(ctx context.Context, cluster client.Cluster) (client.Run, error) {
		credential, err := ring.credentialFor(cluster)
		if err != nil {
			return client.Run{}, err
		}
		return observer.Sync(ctx, cluster.ID, credential, nil)
	})}
	if ctx.Err() != nil {
		return ctx.Err()
	}

	text := &withResults{summary: report.table()}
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

// keyring pairs the contexts of a file with clusters.
type keyring struct {
	credentials     []*talosx.Credential
	visible, chosen []client.Cluster
}

func (k keyring) credentialFor(cluster client.Cluster) (*talosx.Credential, error) {
	if cluster.CAFingerprint == "" {
		return k.firstCredential(cluster)
	}
	own := slices.DeleteFunc(slices.Clone(k.credentials), func(c *talosx.Credential) bool { return c.CAFingerprint() != cluster.CAFingerprint })
	if len(own) == 0 {
		return nil, errors.New("--talosconfig has no usable context of its CA")
	}
	// A renewal leaves the old context in the file, and an admin's reads more than a reader's.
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

// firstCredential is for a cluster that has no CA yet. The choice lasts, so it is never a guess among several.
func (k keyring) firstCredential(cluster client.Cluster) (*talosx.Credential, error) {
	free := slices.DeleteFunc(slices.Clone(k.credentials), func(c *talosx.Credential) bool {
		return slices.ContainsFunc(k.visible, func(other client.Cluster) bool { return other.CAFingerprint == c.CAFingerprint() })
	})
	if i := slices.IndexFunc(free, func(c *talosx.Credential) bool { return strings.EqualFold(c.Context, cluster.Name) }); i >= 0 {
		return free[i], nil
	}
	if len(free) == 0 {
		return nil, errors.New("it has no CA yet, and every context of --talosconfig is another cluster's")
	}
	rival := slices.ContainsFunc(k.chosen, func(other client.Cluster) bool { return other.CAFingerprint == "" && other.ID != cluster.ID })
	if len(free) > 1 || rival {
		return nil, fmt.Errorf("it has no CA yet, and its context is not clear: have its owner run `sync %q --talosconfig FILE --context NAME` once", cluster.Name)
	}
	return free[0], nil
}
