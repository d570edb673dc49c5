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
func existingSecrets(ctx context.Context, exec *steps.Execution) ([]byte, error) {
	if exec.SecretsDir == "" {
		return nil, errors.New("the runner needs a --secrets-dir to keep the new cluster's secrets in")
	}

	path := filepath.Join(exec.SecretsDir, secretsFile)

	secrets, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if evidence := evidenceOfSecrets(ctx, exec); evidence != "" {
			return nil, fmt.Errorf("the secrets in %s are missing, but %s. New ones would lock you out, so none are made: "+
				"restore the file, or use the runner that has it", path, evidence)
		}

		return nil, nil
	} else if err != nil {
		return nil, err
	}

	// SOPS may have encrypted only some values, which must not be mistaken for real secrets.
	if bytes.Contains(secrets, []byte(sopsValue)) {
		return nil, fmt.Errorf("the secrets in %s are still encrypted with SOPS: put the output of `sops --decrypt` there", path)
	}

	exec.AddSecrets(secretValues(secrets)...)

	credential, err := credentialOf(exec, secrets)
	if err != nil {
		return nil, fmt.Errorf("the secrets in %s cannot be used, and are never replaced: %w", path, err)
	}

	if ca := credential.CAFingerprint(); ca != cmp.Or(exec.Note(caNote), ca) || ca != cmp.Or(exec.Cluster.CAFingerprint, ca) {
		return nil, fmt.Errorf("the secrets in %s are not this cluster's: they have a different CA", path)
	}

	return secrets, nil
}

// evidenceOfSecrets returns a reason to believe that the cluster has had secrets, or "".
func evidenceOfSecrets(ctx context.Context, exec *steps.Execution) string {
	switch {
	case exec.Note(caNote) != "":
		return "this intent has made some before"
	case exec.Cluster.CAFingerprint != "":
		return "the server knows the cluster's CA"
	case exec.Credential != nil:
		return "a talosconfig was made from them"
	}

	for _, machine := range exec.Machines {
		node := steps.RecordedNode(machine)

		provisioned := machine.Lifecycle == string(collections.Provisioned)
		if host, err := talosx.Probe(ctx, exec.Options, exec.Address(node)); err == nil {
			provisioned = host.Mode == talosx.Provisioned
		}

		if provisioned {
			return node.Label() + " already has a config"
		}
	}

	return ""
}

func requireSecrets(ctx context.Context, exec *steps.Execution) ([]byte, error) {
	secrets, err := existingSecrets(ctx, exec)
	if err == nil && secrets == nil {
		err = errors.New("the cluster has no secrets yet")
	}

	return secrets, err
}

// credentialOf makes an admin's credential for the planned control planes where they are now.
func credentialOf(exec *steps.Execution, secrets []byte) (*talosx.Credential, error) {
	var endpoints []string
	for _, node := range controlPlanesOf(exec) {
		endpoints = append(endpoints, exec.Address(node).String())
	}

	endpoints, err := talosx.NormalizeEndpoints(endpoints)
	if err != nil {
		return nil, err
	}

	talosconfig, err := machineconfig.Talosconfig(secrets, exec.Cluster.Name, endpoints)
	if err != nil {
		return nil, err
	}

	file, err := talosx.ParseTalosconfig(talosconfig)
	if err != nil {
		return nil, err
	}

	return file.Credential("")
}

// writeTalosconfig writes a new talosconfig beside the secrets, and makes it the execution's credential.
func writeTalosconfig(ctx context.Context, exec *steps.Execution) error {
	secrets, err := requireSecrets(ctx, exec)
	if err != nil {
		return err
	}

	if exec.Credential, err = credentialOf(exec, secrets); err != nil {
		return err
	}

	return steps.WriteDurably(exec.SecretsDir, steps.TalosconfigFile, exec.Credential.Marshal())
}

// withCredential recreates the talosconfig on a runner where only the secrets file has been restored.
func withCredential(action steps.Action) steps.Action {
	return func(ctx context.Context, exec *steps.Execution, step intent.Step, node intent.Node) error {
		if exec.Credential == nil {
			if err := writeTalosconfig(ctx, exec); err != nil {
				return err
			}
		}

		return action(ctx, exec, step, node)
	}
}

// ensureSecrets generates the cluster's secrets unless they exist, and syncs them to disk.
func ensureSecrets(ctx context.Context, exec *steps.Execution, _ intent.Step, _ intent.Node) error {
	secrets, err := existingSecrets(ctx, exec)
	if err != nil {
		return err
	}

	if secrets == nil {
		if secrets, err = machineconfig.NewSecrets(exec.Plan.Nodes[0].TalosVersion); err != nil {
			return err
		}
	}

	// This changes no note, but stops a runner that has lost its lease meanwhile.
	if err := exec.SetNote(ctx, caNote, exec.Note(caNote)); err != nil {
		return err
	}

	// A file that was there already is written too: a crash may have come before it was synced.
	if err := steps.WriteDurably(exec.SecretsDir, secretsFile, secrets); err != nil {
		return err
	}

	if err := writeTalosconfig(ctx, exec); err != nil {
		return err
	}

	exec.Say(ctx, "The secrets are in %s.", filepath.Join(exec.SecretsDir, secretsFile))

	return exec.SetNote(ctx, caNote, exec.Credential.CAFingerprint())
}

func storeTalosconfig(ctx context.Context, exec *steps.Execution, _ intent.Step, _ intent.Node) error {
	// It is made again, since control planes may have moved.
	if err := writeTalosconfig(ctx, exec); err != nil {
		return err
	}

	if err := exec.Journal.StoreTalosconfig(ctx, exec.Credential.Marshal()); err != nil {
		return fmt.Errorf("store the talosconfig: %w", err)
	}

	sayBackUp(ctx, exec, secretsFile+" and "+steps.TalosconfigFile)

	return nil
}

func writeKubeconfig(ctx context.Context, exec *steps.Execution, _ intent.Step, _ intent.Node) error {
	client, _, err := exec.Open(ctx, controlPlanesOf(exec)[0])
	if err != nil {
		return err
	}
	defer client.Close()

	kubeconfig, err := client.Reader().Kubeconfig(ctx)
	if err != nil {
		return fmt.Errorf("fetch the kubeconfig: %w", err)
	}

	if err := steps.WriteDurably(exec.SecretsDir, kubeconfigFile, kubeconfig); err != nil {
		return err
	}

	sayBackUp(ctx, exec, secretsFile+", "+steps.TalosconfigFile+" and "+kubeconfigFile)

	return nil
}

func sayBackUp(ctx context.Context, exec *steps.Execution, files string) {
	exec.Say(ctx, "%s are in %s on the runner. Back up that folder now: the server keeps no copy of the secrets, and they cannot be made again.", files, exec.SecretsDir)
}
