package kit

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
)

// patchSecretsFolder is where in SecretsDir the values of `${secret:NAME}` are, one a file.
const patchSecretsFolder = "secrets"

// PatchesFor returns the patches for node with their secrets filled in and concealed:
// the cluster's, then its role's, then its own, each group by name.
func (j *Job) PatchesFor(node intent.Node) ([]string, error) {
	patches := slices.DeleteFunc(slices.Clone(j.Patches), func(patch intent.Patch) bool {
		return patch.Machine != "" && patch.Machine != node.Machine || patch.Role != "" && patch.Role != node.Role
	})

	// An empty machine or role sorts first.
	slices.SortFunc(patches, func(a, b intent.Patch) int {
		return cmp.Or(cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})

	bodies := make([]string, 0, len(patches))

	for _, patch := range patches {
		body, err := j.fillPatch(patch.Body)
		if err != nil {
			return nil, fmt.Errorf("patch %q: %w", patch.Name, err)
		}

		bodies = append(bodies, body)
	}

	return bodies, nil
}

// fillPatch checks one patch, and fills in and conceals its secrets.
func (j *Job) fillPatch(body string) (string, error) {
	if err := machineconfig.CheckPatch(body); err != nil {
		return "", err
	}

	return machineconfig.FillSecrets(body, j.patchSecret)
}

func (j *Job) patchSecret(name string) (string, error) {
	if j.SecretsDir == "" {
		return "", errors.New("this runner has no secrets folder: start it with --secrets-dir")
	}

	folder := filepath.Join(j.SecretsDir, patchSecretsFolder)

	// A root also refuses a link that leads out of the folder.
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

	// Editors end a file with a newline, which is no part of a one-line secret.
	if line := strings.TrimRight(secret, "\r\n"); !strings.Contains(line, "\n") {
		secret = line
	}

	if secret == "" {
		return "", fmt.Errorf("%s is empty", filepath.Join(folder, name))
	}

	j.Conceal(secret, strings.TrimSpace(secret))

	return secret, nil
}
