package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/cobra"

	"talos-manager/collections/vault"
)

const newKeyVariable = variablePrefix + "NEW_KEY"

func newKeyCommand() *cobra.Command {
	var (
		app  core.BaseAppConfig
		keys vault.Config
	)
	rotate := &cobra.Command{
		Use:   "rotate",
		Short: "Reseal every secret under a new key",
		Long: `Reseal every talosconfig and webhook secret under a new key. Stop the server first,
and run this as its user. If it is cut off, the server still works; run it again to finish.

A key file gets a random new key, and the old one is kept beside it for older backups.
If the key is in $` + keyVariable + `, give the new one in $` + newKeyVariable + `.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			keys.Key, keys.NewKey = os.Getenv(keyVariable), os.Getenv(newKeyVariable)
			rotation, err := rotateKey(core.NewBaseApp(app), keys)
			if err != nil {
				return err
			}
			printRotation(cmd, rotation)
			return nil
		},
	}
	addDataFlags(rotate.Flags(), &app)
	rotate.Flags().StringVar(&keys.KeyFile, "key-file", "", "file with the key (default: beside the data directory)")
	bindEnvironment(rotate)

	group := &cobra.Command{Use: "key", Short: "Manage the key that seals talosconfigs and webhook secrets"}
	group.AddCommand(rotate)
	return group
}

func rotateKey(app core.App, keys vault.Config) (vault.Rotation, error) {
	// Opening would make an empty database, and rotating that would report success.
	if _, err := os.Stat(filepath.Join(app.DataDir(), "data.db")); err != nil {
		return vault.Rotation{}, fmt.Errorf("--dir must be the server's data directory: %w", err)
	}
	unlock, err := lockDir(app.DataDir())
	if err != nil {
		return vault.Rotation{}, fmt.Errorf("%w; stop the server first", err)
	}
	defer unlock()
	if err := open(app); err != nil {
		return vault.Rotation{}, err
	}
	rotation, err := vault.Rotate(app, keys)
	return rotation, errors.Join(err, terminate(app))
}

func printRotation(cmd *cobra.Command, rotation vault.Rotation) {
	cmd.Printf("Sealed under the new key: talosconfigs %d, webhook secrets %d.\n", rotation.Talosconfigs, rotation.Webhooks)
	if rotation.Lost > 0 {
		cmd.Printf("Left under a key that is lost: webhook secrets %d. Give those webhooks new secrets.\n", rotation.Lost)
	}
	if rotation.KeyFile == "" {
		cmd.Printf("Now set %s to the new key, and unset %s.\n", keyVariable, newKeyVariable)
		cmd.Println("Older backups need the old key: keep it for as long as you keep them.")
		return
	}
	cmd.Printf("The new key is in %s. Back it up.\n", rotation.KeyFile)
	cmd.Printf("Older backups need the old key, which is now in %s. Move it somewhere safe, or delete it with them.\n", rotation.OldKeyFile)
}
