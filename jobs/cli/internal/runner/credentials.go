package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
)

var (
	errCAChanged = fmt.Errorf("%w: its CA has changed since the runner started", ErrNotServed)
	errNoContext = errors.New("no context of the runner's --talosconfig has this cluster's CA")
	errNotAdmin  = errors.New("a runner needs the role os:admin")
)

// invalidCertificate is one that has expired, or is not valid yet.
type invalidCertificate struct {
	error
	notBefore, notAfter time.Time
}

func (e invalidCertificate) Unwrap() error { return e.error }

// Serve limits the runner to these clusters, given by name or id. It binds each to its id and its current CA, so that no
// later edit on the server can direct the runner's credentials at another cluster.
func (r *Runner) Serve(ctx context.Context, clusters []string) error {
	type cluster struct {
		client.Named
		CAFingerprint string `json:"ca_fingerprint"`
	}

	all, err := client.List[cluster](ctx, r.Server, collections.Clusters, "")
	if err != nil {
		return err
	}

	served := map[string]string{}

	for _, name := range clusters {
		picked, err := client.Pick(all, "cluster", name)
		if err != nil {
			return err
		}

		r.status.setCA(picked.ID, picked.CAFingerprint)

		if _, err := r.findCredential(picked.ID, picked.CAFingerprint, true); err != nil {
			return fmt.Errorf("cluster %q: %w", picked.Name, err)
		}

		served[picked.ID] = picked.CAFingerprint
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	r.served = served

	return nil
}

// Clusters lists the ids of the clusters that Serve named.
func (r *Runner) Clusters() []string {
	r.mu.Lock()
	defer r.mu.Unlock()

	return slices.Sorted(maps.Keys(r.served))
}

func (r *Runner) serves(clusterID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()

	_, named := r.served[clusterID]

	return named || r.served == nil
}

// clusterFolder returns the cluster's folder in dir. It is named by id, since an editor can rename a cluster.
func clusterFolder(dir, clusterID string, below ...string) (string, error) {
	if dir == "" {
		return "", nil
	}

	if !filepath.IsLocal(clusterID) || filepath.Base(clusterID) != clusterID {
		return "", fmt.Errorf("%q is not a valid cluster id", clusterID)
	}

	return filepath.Join(dir, clusterID, filepath.Join(below...)), nil
}

func (r *Runner) credentialFor(clusterID, fingerprint string) (*talosx.Credential, error) {
	r.mu.Lock()
	bound, served := r.served[clusterID]
	unattended := r.served != nil
	r.mu.Unlock()

	switch {
	case unattended && !served:
		return nil, ErrNotServed
	case unattended && bound != "" && bound != fingerprint:
		return nil, errCAChanged
	}

	// A cluster that had no CA when Serve bound it may only use the talosconfig that a runner created for it.
	return r.findCredential(clusterID, fingerprint, !unattended || bound != "")
}

// findCredential returns the context whose CA is the cluster's. It is nil for
// a cluster that has no CA yet, on the server or in its folder.
func (r *Runner) findCredential(clusterID, fingerprint string, useTalosconfig bool) (*talosx.Credential, error) {
	own, err := r.createdTalosconfig(clusterID)
	if err != nil {
		return nil, err
	}

	if fingerprint == "" {
		if own == nil {
			return nil, nil
		}

		return own.Credential("")
	}

	files := []*talosx.Talosconfig{own}
	if useTalosconfig {
		files = []*talosx.Talosconfig{r.Talosconfig, own}
	}

	failure := errNoContext

	for _, file := range slices.DeleteFunc(files, func(file *talosx.Talosconfig) bool { return file == nil }) {
		for _, name := range file.Contexts() {
			credential, err := file.Credential(name)
			if err != nil || credential.CAFingerprint() != fingerprint {
				continue
			}

			if failure = checkAdmin(credential); failure == nil {
				return credential, nil
			}
		}
	}

	return nil, failure
}

func checkAdmin(credential *talosx.Credential) error {
	if !slices.Contains(credential.Roles, "os:admin") {
		return fmt.Errorf("the context %q has this cluster's CA, but %w", credential.Context, errNotAdmin)
	}

	if err := credential.ValidAt(time.Now()); err != nil {
		return invalidCertificate{err, credential.NotBefore, credential.NotAfter}
	}

	return nil
}

// createdTalosconfig reads the talosconfig that create_cluster left in the cluster's folder. It is nil if there is none.
func (r *Runner) createdTalosconfig(clusterID string) (*talosx.Talosconfig, error) {
	folder, err := clusterFolder(r.SecretsDir, clusterID)
	if folder == "" {
		return nil, err
	}

	file := filepath.Join(folder, steps.TalosconfigFile)

	raw, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	talosconfig, err := talosx.ParseTalosconfig(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}

	return talosconfig, nil
}
