package provision

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

const (
	secretsFile    = "secrets.yaml"
	kubeconfigFile = "kubeconfig"

	// sopsValue begins each value that SOPS has encrypted.
	sopsValue = "ENC[AES256_GCM,"

	// caNote holds the fingerprint of the CA, once the secrets are on disk.
	caNote = "ca"
)

// existingSecrets reads the cluster's secrets. They are nil only if there is no sign that it ever had any.
func existingSecrets(ctx context.Context, job *steps.Execution) ([]byte, error) {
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

	// SOPS may have encrypted only some values, and those must not pass for the secrets.
	if bytes.Contains(secrets, []byte(sopsValue)) {
		return nil, fmt.Errorf("the secrets in %s are still encrypted with SOPS: put the output of `sops --decrypt` there", path)
	}

	job.Conceal(valuesOf(secrets)...)

	credential, err := credentialOf(job, secrets)
	if err != nil {
		return nil, fmt.Errorf("the secrets in %s cannot be used, and are never replaced: %w", path, err)
	}

	if ca := credential.CAFingerprint(); ca != cmp.Or(job.Note(caNote), ca) || ca != cmp.Or(job.Cluster.CAFingerprint, ca) {
		return nil, fmt.Errorf("the secrets in %s are not this cluster's: their CA is another", path)
	}

	return secrets, nil
}

// signOfSecrets says what shows that the cluster has had secrets, if anything does.
func signOfSecrets(ctx context.Context, job *steps.Execution) string {
	switch {
	case job.Note(caNote) != "":
		return "this intent has made some before"
	case job.Cluster.CAFingerprint != "":
		return "the server knows the cluster's CA"
	case job.Credential != nil:
		return "a talosconfig was made from them"
	}

	for _, machine := range job.Machines {
		node := steps.RecordedNode(machine)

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

func requireSecrets(ctx context.Context, job *steps.Execution) ([]byte, error) {
	secrets, err := existingSecrets(ctx, job)
	if err == nil && secrets == nil {
		err = errors.New("the cluster has no secrets yet")
	}

	return secrets, err
}

// credentialOf makes an admin's credential for the planned control planes where they are now.
func credentialOf(job *steps.Execution, secrets []byte) (*talosx.Credential, error) {
	var endpoints []string
	for _, node := range controlPlanesOf(job) {
		endpoints = append(endpoints, job.Address(node).String())
	}

	endpoints, err := talosx.NormalizeEndpoints(endpoints)
	if err != nil {
		return nil, err
	}

	talosconfig, err := machineconfig.Talosconfig(secrets, job.Cluster.Name, endpoints)
	if err != nil {
		return nil, err
	}

	file, err := talosx.ParseTalosconfig(talosconfig)
	if err != nil {
		return nil, err
	}

	return file.Credential("")
}

// leaveTalosconfig writes a new one beside the secrets, and has the job use it.
func leaveTalosconfig(ctx context.Context, job *steps.Execution) error {
	secrets, err := requireSecrets(ctx, job)
	if err != nil {
		return err
	}

	if job.Credential, err = credentialOf(job, secrets); err != nil {
		return err
	}

	return steps.WriteDurably(job.SecretsDir, steps.TalosconfigFile, job.Credential.Marshal())
}

// withCredential lets a runner go on that has been given back the secrets file alone.
func withCredential(action steps.Action) steps.Action {
	return func(ctx context.Context, job *steps.Execution, step intent.Step, node intent.Node) error {
		if job.Credential == nil {
			if err := leaveTalosconfig(ctx, job); err != nil {
				return err
			}
		}

		return action(ctx, job, step, node)
	}
}

// keepSecrets makes the secrets unless there are some, and sees them safely on disk.
func keepSecrets(ctx context.Context, job *steps.Execution, _ intent.Step, _ intent.Node) error {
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
	if err := steps.WriteDurably(job.SecretsDir, secretsFile, secrets); err != nil {
		return err
	}

	if err := leaveTalosconfig(ctx, job); err != nil {
		return err
	}

	job.Say(ctx, "The secrets are in %s.", filepath.Join(job.SecretsDir, secretsFile))

	return job.Remember(ctx, caNote, job.Credential.CAFingerprint())
}

func storeTalosconfig(ctx context.Context, job *steps.Execution, _ intent.Step, _ intent.Node) error {
	// It is made anew, since control planes may have moved.
	if err := leaveTalosconfig(ctx, job); err != nil {
		return err
	}

	if err := job.Journal.StoreTalosconfig(ctx, job.Credential.Marshal()); err != nil {
		return fmt.Errorf("store the talosconfig: %w", err)
	}

	sayBackUp(ctx, job, secretsFile+" and "+steps.TalosconfigFile)

	return nil
}

func handOver(ctx context.Context, job *steps.Execution, _ intent.Step, _ intent.Node) error {
	client, _, err := job.Open(ctx, controlPlanesOf(job)[0])
	if err != nil {
		return err
	}
	defer client.Close()

	kubeconfig, err := client.Reader().Kubeconfig(ctx)
	if err != nil {
		return fmt.Errorf("fetch the kubeconfig: %w", err)
	}

	if err := steps.WriteDurably(job.SecretsDir, kubeconfigFile, kubeconfig); err != nil {
		return err
	}

	sayBackUp(ctx, job, secretsFile+", "+steps.TalosconfigFile+" and "+kubeconfigFile)

	return nil
}

func sayBackUp(ctx context.Context, job *steps.Execution, files string) {
	job.Say(ctx, "%s are in %s on the runner. Back up that folder now: the server keeps no copy of the secrets, and they cannot be made again.", files, job.SecretsDir)
}
