package cli

import (
	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/scansync"
	"talos-manager/talosx"
)

func newSyncCommand(dial talosx.DialFunc) *cobra.Command {
	var o scansync.Sync
	o.Talos.Dial = dial
	cmd := &cobra.Command{
		Use:   "sync [CLUSTER...]",
		Short: "Sync clusters, from the server or from here",
		Long: "Have the server sync clusters, given by name or id, and print the outcome. Without arguments, it syncs every cluster that you may sync.\n" +
			"With --talosconfig it reads the clusters from here, and reports to the server.",
		Example: "  talos-manager sync production --server https://talos.example.com\n" +
			"  talos-manager sync --site berlin --talosconfig ~/.talos/config --every 10m",
		RunE: func(cmd *cobra.Command, names []string) error {
			if o.Talosconfig != "" {
				return o.FromHere(cmd, names)
			}
			localFlags := append([]string{"context", "connect-timeout", "call-timeout"}, scansync.SiteFlags...)
			if err := cmdline.RefuseFlags(cmd, "needs --talosconfig", localFlags...); err != nil {
				return err
			}
			return o.FromServer(cmd, names)
		},
	}
	o.Server.AddFlags(cmd)
	o.AddFlags(cmd, "clusters")
	cmd.Flags().StringVar(&o.Talosconfig, "talosconfig", "", "sync from here, with this file; its keys are not sent")
	cmd.Flags().StringVar(&o.Context, "context", "", "use only this context of the file")
	o.Format.AddFlag(cmd)
	return cmd
}
