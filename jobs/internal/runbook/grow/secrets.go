package grow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

const (
	secretsFile    = "secrets.yaml"
	kubeconfigFile = "kubeconfig"

	// caNote holds the fingerprint of the CA, once the secrets are on disk.
	caNote = "ca"
)

// existingSecrets reads the cluster's secrets. They are nil only if there is no sign that it ever had any.
func existingSecrets(ctx context.Context, job *kit.Job) ([]byte, error) {
	if job.SecretsDir == "" {
		return nil, errors.New("the runner needs a --secrets-dir to keep the new cluster's secrets in")
	}

	path := filepath.Join(job.SecretsDir, secretsFile)

	secrets, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if sign := signOfSecrets(ctx, job); sign != "" {
			return nil, fmt.Errorf("the secrets in %s are missing, but %s. New ones would lock you out, so none are made: "+
				"restore the file, or use the runner that has it", path, sign)
		}

		return nil, nil
	} else if err != nil {
		return nil, err
	}

	job.Conceal(valuesOf(secrets)...)

	_, ca, err := talosconfigOf(job, secrets)
	if err != nil {
		return nil, fmt.Errorf("the secrets in %s cannot be used, and are never replaced: %w", path, err)
	}

	if ca != cmp.Or(job.Note(caNote), ca) || ca != cmp.Or(job.Cluster.CAFingerprint, ca) {
		return nil, fmt.Errorf("the secrets in %s are not this cluster's: their CA is another", path)
	}

	return secrets, nil
}

// signOfSecrets says what shows that the cluster has had secrets, if anything does.
func signOfSecrets(ctx context.Context, job *kit.Job) string {
	switch {
	case job.Note(caNote) != "":
		return "this intent has made some before"
	case job.Cluster.CAFingerprint != "":
		return "the server knows the cluster's CA"
	case job.Credential != nil:
		return "a talosconfig was made from them"
	}

	for _, machine := range job.Machines {
		node := kit.RecordedNode(machine)

		provisioned := machine.Lifecycle == string(collections.Provisioned)
		if host, err := talosx.Probe(ctx, job.Options, job.Address(node)); err == nil {
			provisioned = host.Mode == talosx.Provisioned
		}

		if provisioned {
			return node.Label() + " already has a config"
		}
	}

	return ""
}

func requireSecrets(ctx context.Context, job *kit.Job) ([]byte, error) {
	secrets, err := existingSecrets(ctx, job)
	if err == nil && secrets == nil {
		err = errors.New("the cluster has no secrets yet")
	}

	return secrets, err
}

// talosconfigOf makes a talosconfig for the planned control planes where they are now, and names its CA.
func talosconfigOf(job *kit.Job, secrets []byte) (talosconfig []byte, ca string, err error) {
	var endpoints []string
	for _, node := range controlPlanesOf(job) {
		endpoints = append(endpoints, job.Address(node).String())
	}

	if endpoints, err = talosx.NormalizeEndpoints(endpoints); err != nil {
		return nil, "", err
	}

	if talosconfig, err = machineconfig.Talosconfig(secrets, job.Cluster.Name, endpoints); err != nil {
		return nil, "", err
	}

	file, err := talosx.ParseTalosconfig(talosconfig)
	if err != nil {
		return nil, "", err
	}

	credential, err := file.Credential("")
	if err != nil {
		return nil, "", err
	}

	return talosconfig, credential.CAFingerprint(), nil
}

func leaveTalosconfig(job *kit.Job, secrets []byte) (talosconfig []byte, ca string, err error) {
	if talosconfig, ca, err = talosconfigOf(job, secrets); err != nil {
		return nil, "", err
	}

	return talosconfig, ca, writeDurably(job.SecretsDir, kit.TalosconfigFile, talosconfig)
}

// keepSecrets makes the secrets unless there are some, and sees them safely on disk.
func keepSecrets(ctx context.Context, job *kit.Job, _ intent.Step, _ intent.Node) error {
	secrets, err := existingSecrets(ctx, job)
	if err != nil {
		return err
	}

	if secrets == nil {
		if secrets, err = machineconfig.NewSecrets(job.Plan.Nodes[0].TalosVersion); err != nil {
			return err
		}
	}

	// This changes no note, but stops a runner that has lost its lease meanwhile.
	if err := job.Remember(ctx, caNote, job.Note(caNote)); err != nil {
		return err
	}

	// A file that was there already is written too: a crash may have come before it was synced.
	if err := writeDurably(job.SecretsDir, secretsFile, secrets); err != nil {
		return err
	}

	_, ca, err := leaveTalosconfig(job, secrets)
	if err != nil {
		return err
	}

	job.Say(ctx, "The secrets are in %s.", filepath.Join(job.SecretsDir, secretsFile))

	return job.Remember(ctx, caNote, ca)
}

func storeTalosconfig(ctx context.Context, job *kit.Job, _ intent.Step, _ intent.Node) error {
	secrets, err := requireSecrets(ctx, job)
	if err != nil {
		return err
	}

	// It is made anew, since control planes may have moved.
	talosconfig, _, err := leaveTalosconfig(job, secrets)
	if err != nil {
		return err
	}

	if err := job.Journal.StoreTalosconfig(ctx, talosconfig); err != nil {
		return fmt.Errorf("store the talosconfig: %w", err)
	}

	sayBackUp(ctx, job, secretsFile+" and "+kit.TalosconfigFile)

	return nil
}

func handOver(ctx context.Context, job *kit.Job, _ intent.Step, _ intent.Node) error {
	client, _, err := job.Open(ctx, controlPlanesOf(job)[0])
	if err != nil {
		return err
	}
	defer client.Close()

	kubeconfig, err := client.Reader().Kubeconfig(ctx)
	if err != nil {
		return fmt.Errorf("fetch the kubeconfig: %w", err)
	}

	if err := writeDurably(job.SecretsDir, kubeconfigFile, kubeconfig); err != nil {
		return err
	}

	sayBackUp(ctx, job, secretsFile+", "+kit.TalosconfigFile+" and "+kubeconfigFile)

	return nil
}

func sayBackUp(ctx context.Context, job *kit.Job, files string) {
	job.Say(ctx, "%s are in %s on the runner. Back up that folder now: the server keeps no copy of the secrets, and they cannot be made again.", files, job.SecretsDir)
}

// writeDurably makes a file for its owner alone that appears whole or not at all, and outlasts a power cut.
func writeDurably(folder, name string, content []byte) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}

	if err := os.Chmod(folder, 0o700); err != nil { //nolint:gosec // a folder needs its search bit
		return err
	}

	draft, err := os.CreateTemp(folder, "."+name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())

	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}

	if err := os.Rename(draft.Name(), filepath.Join(folder, name)); err != nil {
		return err
	}

	// The folder may be new too.
	return errors.Join(syncFolder(folder), syncFolder(filepath.Dir(folder)))
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot, and need not
	}

	folder, err := os.Open(path)
	if err != nil {
		return err
	}

	return errors.Join(folder.Sync(), folder.Close())
}
