package cli

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/demo"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/jobs/cli/internal/server"
)

func newLabCommand() *cobra.Command {
	var (
		cfg   demo.LabConfig
		block string
	)
	cmd := &cobra.Command{
		Use:   "lab",
		Short: "Run a simulated fleet for a server, scan or talosctl to talk to",
		Long: `Run a simulated fleet on 127.x addresses, port 50000, until interrupted.

It writes DIR/talosconfig, with a context for each cluster, and, once it listens,
DIR/lab.json. It needs a system that answers on all of 127.0.0.0/8, as Linux does.`,
		Args: cmdline.NoArguments,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if block != "" {
				if cfg.Block, err = netip.ParsePrefix(block); err != nil {
					return fmt.Errorf("--block: %q is not a CIDR such as 127.64.0.0/16", block)
				}
			}
			return runLab(cmd, cfg)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Dir, "dir", "", "where to write talosconfig and lab.json (default: a temporary directory)")
	flags.IntVar(&cfg.Clusters, "clusters", 1, "number of clusters")
	flags.IntVar(&cfg.Nodes, "nodes", 3, "nodes in each cluster")
	flags.IntVar(&cfg.Blank, "blank", 0, "blank machines, in maintenance mode")
	flags.StringVar(&cfg.TalosVersion, "talos-version", "v1.13.9", "Talos version of every node")
	cfg.Pace = 300 * time.Millisecond
	flags.Var(cmdline.Duration(&cfg.Pace), "pace", "how long a node takes to install, to reboot and to boot, each")
	flags.DurationVar(&cfg.Latency, "latency", 0, "time added to every round trip to a node, such as 50ms")
	flags.StringVar(&block, "block", "", "part of 127.0.0.0/8 to listen in (default: one that no other lab uses)")
	return cmd
}

func runLab(cmd *cobra.Command, cfg demo.LabConfig) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	dir, release, err := server.LockScratchDir(cfg.Dir, "lab")
	if err != nil {
		return err
	}
	defer release()
	cfg.Dir = dir

	lab, err := demo.StartLab(cmd.Context(), cfg)
	if err != nil {
		return err
	}
	defer lab.Close()

	cmd.Printf(`The lab is listening: %s, %s and %s, all simulated.

  Networks     %s
  Talosconfig  %s
  Summary      %s

A server needs: --allow-targets %s
Press Ctrl-C to stop.
`, output.Count(cfg.Clusters, "cluster"), output.Count(cfg.Clusters*cfg.Nodes, "cluster node"), output.Count(cfg.Blank, "blank machine"),
		listNetworks(lab.Networks), lab.TalosconfigPath(), lab.SummaryPath(), lab.AllowTargets)
	<-cmd.Context().Done()
	return nil
}

func listNetworks(networks []netip.Prefix) string {
	const shown = 6
	if len(networks) <= shown {
		return output.Join(networks, ", ")
	}
	return fmt.Sprintf("%s and %d more", output.Join(networks[:shown], ", "), len(networks)-shown)
}
