package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections/vault"
	"talos-manager/jobs/cli/internal/cmdline"
)

// The variables that hold the key for sealed secrets, and its successor during a rotation.
// They have no flags, since other users can read a process's arguments.
const (
	KeyVariable    = cmdline.VariablePrefix + "KEY"
	NewKeyVariable = cmdline.VariablePrefix + "NEW_KEY"
)

// RotateKey reseals the secrets of a stopped server's database under a new key.
func RotateKey(app core.App, keys vault.Config) (vault.Rotation, error) {
	// Opening would make an empty database, and rotating that would report success.
	if _, err := os.Stat(filepath.Join(app.DataDir(), "data.db")); err != nil {
		return vault.Rotation{}, fmt.Errorf("--dir must be the server's data directory: %w", err)
	}
	unlock, err := lockDir(app.DataDir())
	if err != nil {
		return vault.Rotation{}, fmt.Errorf("%w; stop the server first", err)
	}
	defer unlock()
	if err := Open(app); err != nil {
		return vault.Rotation{}, err
	}
	rotation, err := vault.Rotate(app, keys)
	return rotation, errors.Join(err, Close(app))
}
