package cli

import (
	"os"

	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/cobra"

	"talos-manager/collections/vault"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/server"
)

func newKeyCommand() *cobra.Command {
	var (
		app  core.BaseAppConfig
		keys vault.Config
	)
	rotate := &cobra.Command{
		Use:   "rotate",
		Short: "Reseal every secret under a new key",
		Long: `Reseal every talosconfig and webhook secret under a new key. Stop the server first,
and run this as its user. If it is interrupted, the server still works; run it again to finish.

A key file gets a random new key, and the old one is kept beside it for older backups.
If the key is in $` + server.KeyVariable + `, give the new one in $` + server.NewKeyVariable + `.`,
		Args: cmdline.NoArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			keys.Key, keys.NewKey = os.Getenv(server.KeyVariable), os.Getenv(server.NewKeyVariable)
			rotation, err := server.RotateKey(core.NewBaseApp(app), keys)
			if err != nil {
				return err
			}
			printRotation(cmd, rotation)
			return nil
		},
	}
	server.AddDataFlags(rotate.Flags(), &app)
	rotate.Flags().StringVar(&keys.KeyFile, "key-file", "", "file with the key (default: beside the data directory)")
	cmdline.BindEnvironment(rotate)

	group := &cobra.Command{Use: "key", Short: "Manage the key that seals talosconfigs and webhook secrets"}
	group.AddCommand(rotate)
	return group
}

func printRotation(cmd *cobra.Command, rotation vault.Rotation) {
	cmd.Printf("Sealed under the new key: talosconfigs %d, webhook secrets %d.\n", rotation.Talosconfigs, rotation.Webhooks)
	if rotation.Lost > 0 {
		cmd.Printf("Still sealed under a lost key: webhook secrets %d. Give those webhooks new secrets.\n", rotation.Lost)
	}
	if rotation.KeyFile == "" {
		cmd.Printf("Now set %s to the new key, and unset %s.\n", server.KeyVariable, server.NewKeyVariable)
		cmd.Println("Older backups need the old key: keep it for as long as you keep them.")
		return
	}
	cmd.Printf("The new key is in %s. Back it up.\n", rotation.KeyFile)
	cmd.Printf("Older backups need the old key, which is now in %s. Move it somewhere safe, or delete it with them.\n", rotation.OldKeyFile)
}
