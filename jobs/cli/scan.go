package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/scansync"
	"talos-manager/talosx"
)

type scanOptions struct {
	scansync.Scan
	cidr string
	port uint16
}

func newScanCommand(dial talosx.DialFunc) *cobra.Command {
	var o scanOptions
	// The user chooses the targets, so the server's limits on what it dials do not apply.
	o.Talos.Dial = dial
	cmd := &cobra.Command{
		Use:   "scan {NETWORK... | --site SITE | --cidr CIDR}",
		Short: "Find the Talos machines in a network",
		Long: "Probe a server's networks from here, given by name or id or by their site, and report to the server.\n" +
			"With --cidr it only prints what it finds, and needs no server and no credentials.",
		Example: "  talos-manager scan --site berlin --every 5m\n  talos-manager scan --cidr 192.0.2.0/24 -o json",
		RunE:    o.run,
	}
	o.Server.AddFlags(cmd)
	o.AddFlags(cmd, "networks")
	flags := cmd.Flags()
	flags.StringVar(&o.cidr, "cidr", "", "network to probe, or one address")
	flags.Uint16Var(&o.port, "port", talosx.DefaultPort, "port of the Talos API")
	flags.BoolVar(&o.AllowSilent, "allow-silent", false, "accept a scan in which no address answered")
	o.Format.AddFlag(cmd)
	return cmd
}

func (o *scanOptions) run(cmd *cobra.Command, names []string) error {
	switch {
	case o.cidr == "" && len(names) == 0 && o.Name == "":
		return cmdline.UsageError(cmd, errors.New("--cidr is required, unless you name networks or a --site"))
	case o.cidr == "":
		if err := cmdline.RefuseFlags(cmd, "goes with --cidr: a server's network has its own port", "port"); err != nil {
			return err
		}
		return o.Networks(cmd, names)
	case len(names) > 0:
		return cmdline.NoArguments(cmd, names)
	case o.port == 0:
		return errors.New("--port must be between 1 and 65535")
	}
	serverFlags := append([]string{"allow-silent"}, scansync.SiteFlags...)
	if err := cmdline.RefuseFlags(cmd, "does not go with --cidr, which reports to no server", serverFlags...); err != nil {
		return err
	}
	prefix, err := collections.ParseCIDR(o.cidr)
	if err != nil {
		return fmt.Errorf("--cidr: %w", err)
	}
	return o.CIDR(cmd, prefix, o.port)
}
