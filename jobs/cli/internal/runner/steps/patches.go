package steps

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// patchSecretsFolder is where in SecretsDir the values of `${secret:NAME}` are, one a file.
const patchSecretsFolder = "secrets"

// patchesOf returns the patches for node as they are stored: the cluster's, then its role's, then its own, each group by name.
func (e *Execution) patchesOf(node intent.Node) []intent.Patch {
	patches := slices.DeleteFunc(slices.Clone(e.Patches), func(patch intent.Patch) bool {
		return patch.Machine != "" && patch.Machine != node.Machine || patch.Role != "" && patch.Role != node.Role
	})

	// An empty machine or role sorts first.
	slices.SortFunc(patches, func(a, b intent.Patch) int {
		return cmp.Or(cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})

	return patches
}

// PatchesFor returns the patches for node in order, with their secrets filled in and registered for masking.
func (e *Execution) PatchesFor(node intent.Node) ([]string, error) {
	patches := e.patchesOf(node)
	bodies := make([]string, 0, len(patches))

	for _, patch := range patches {
		body, err := e.fillPatch(patch.Body)
		if err != nil {
			return nil, fmt.Errorf("patch %q: %w", patch.Name, err)
		}

		bodies = append(bodies, body)
	}

	return bodies, nil
}

// Patched applies the patches for node to base, and registers the secrets of both configs for masking. Its error names the
// patch at fault.
func (e *Execution) Patched(node intent.Node, base []byte) ([]byte, error) {
	e.AddSecrets(machineconfig.Secrets(base)...)

	bodies, err := e.PatchesFor(node)
	if err != nil {
		return nil, err
	}

	config, err := machineconfig.Patch(base, bodies...)
	if err == nil {
		e.AddSecrets(machineconfig.Secrets(config)...)

		return config, nil
	}

	if _, unreadable := machineconfig.Patch(base); unreadable != nil {
		return nil, unreadable
	}

	for i, patch := range e.patchesOf(node) {
		if _, alone := machineconfig.Patch(base, bodies[i]); alone != nil {
			return nil, fmt.Errorf("patch %q: %w", patch.Name, alone)
		}
	}

	return nil, err
}

// Diff compares two configs of node for a plan. It masks the configs' secrets, the secrets of all patches, and alsoSecret.
// Text that the node's patches hold in the clear stays visible.
func (e *Execution) Diff(node intent.Node, before, after []byte, alsoSecret ...string) (string, error) {
	var stored []string
	for _, patch := range e.patchesOf(node) {
		stored = append(stored, patch.Body)
	}

	return machineconfig.DiffPatched(before, after, stored, slices.Concat(e.patchSecrets(), alsoSecret)...)
}

// NamePatches adds to a config error the names of the node's patches that set the fields it mentions.
func (e *Execution) NamePatches(node intent.Node, err error) error {
	if err == nil {
		return nil
	}

	var names []string

	for _, patch := range e.patchesOf(node) {
		if machineconfig.Concerns(err.Error(), patch.Body) {
			names = append(names, fmt.Sprintf("patch %q", patch.Name))
		}
	}

	if len(names) == 0 {
		return err
	}

	return fmt.Errorf("%w (see %s)", err, strings.Join(names, " and "))
}

// patchSecrets reads the secrets of every patch, since a new node is compared with another node's config.
func (e *Execution) patchSecrets() (secrets []string) {
	for _, patch := range e.Patches {
		// A faulty patch, or a missing secret, is reported for the nodes that need it.
		_, _ = machineconfig.FillSecrets(patch.Body, func(name string) (string, error) {
			secret, _ := e.patchSecret(name)
			if secret != "" {
				secrets = append(secrets, secret)
			}

			return secret, nil
		})
	}

	return secrets
}

// fillPatch validates one patch and fills in its secrets.
func (e *Execution) fillPatch(body string) (string, error) {
	if err := machineconfig.CheckPatch(body); err != nil {
		return "", err
	}

	return machineconfig.FillSecrets(body, e.patchSecret)
}

func (e *Execution) patchSecret(name string) (string, error) {
	if e.SecretsDir == "" {
		return "", errors.New("this runner has no secrets folder: start it with --secrets-dir")
	}

	folder := filepath.Join(e.SecretsDir, patchSecretsFolder)

	// os.Root also refuses a symbolic link that leads out of the folder.
	root, err := os.OpenRoot(folder)

	var raw []byte

	if err == nil {
		defer root.Close()

		raw, err = root.ReadFile(name)
	}

	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the runner has no file %s", filepath.Join(folder, name))
	} else if err != nil {
		return "", err
	}

	secret := string(raw)

	// Editors end a file with a newline, which is not part of a one-line secret.
	if line := strings.TrimRight(secret, "\r\n"); !strings.Contains(line, "\n") {
		secret = line
	}

	if secret == "" {
		return "", fmt.Errorf("%s is empty", filepath.Join(folder, name))
	}

	e.AddSecrets(secret, strings.TrimSpace(secret))

	return secret, nil
}

// NextConfig returns the config that a node boots next: the staged one if it has one, or else the running one.
func NextConfig(configs talosops.Configs) []byte {
	if configs.Staged != nil {
		return configs.Staged
	}

	return configs.Running
}
