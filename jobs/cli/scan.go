package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/internal/scan"
	"talos-manager/talosx"
)

type scanOptions struct {
	siteOptions
	remote      client.Config
	allowSilent bool
	cidr        string
	port        uint16
	format      format
}

// scanReport is what `scan --cidr -o json` prints.
type scanReport struct {
	CIDR     netip.Prefix     `json:"cidr"`
	Port     uint16           `json:"port"`
	Machines []scannedMachine `json:"machines"`
}

// scannedMachine names its fields as machine records do. What a node does not
// tell without credentials is empty.
type scannedMachine struct {
	Address      netip.Addr   `json:"address"`
	Addresses    []netip.Addr `json:"addresses"` // all at which it answered
	Lifecycle    talosx.Mode  `json:"lifecycle"`
	Hostname     string       `json:"hostname"`
	TalosVersion string       `json:"talos_version"`
	UUID         string       `json:"uuid"`
	Serial       string       `json:"serial"`
	Manufacturer string       `json:"manufacturer"`
	Product      string       `json:"product"`
	MACs         []string     `json:"macs"`
	IssuerKeyID  string       `json:"issuer_key_id"`
}

func newScanCommand(dial talosx.DialFunc) *cobra.Command {
	// The operator at the terminal chooses the targets, so the server's guard does not apply.
	o := scanOptions{siteOptions: siteOptions{talos: talosx.Options{Dial: dial}}}
	cmd := &cobra.Command{
		Use:   "scan {NETWORK... | --site SITE | --cidr CIDR}",
		Short: "Find the Talos machines in a network",
		Long: "Probe a server's networks from here, given by name or id or by their site, and report to the server.\n" +
			"With --cidr it only prints what it finds, and needs no server and no credentials.",
		Example: "  talos-manager scan --site berlin --every 5m\n  talos-manager scan --cidr 192.0.2.0/24 -o json",
		RunE:    o.run,
	}
	addRemoteFlags(cmd, &o.remote)
	o.addFlags(cmd, "networks")
	flags := cmd.Flags()
	flags.StringVar(&o.cidr, "cidr", "", "network to probe, or one address")
	flags.Uint16Var(&o.port, "port", talosx.DefaultPort, "port of the Talos API")
	flags.BoolVar(&o.allowSilent, "allow-silent", false, "accept a scan in which no address answered")
	addFormatFlag(cmd, &o.format)
	return cmd
}

func (o *scanOptions) validate(cmd *cobra.Command, names []string) error {
	switch {
	case o.cidr == "":
		return usageError(cmd, errors.New("--cidr is required, unless you name networks or a --site"))
	case len(names) > 0:
		return noArguments(cmd, names)
	case o.port == 0:
		return errors.New("--port must be between 1 and 65535")
	}
	return refuseFlags(cmd, "does not go with --cidr, which reports to no server", append([]string{"allow-silent"}, siteFlags...)...)
}

func (o *scanOptions) run(cmd *cobra.Command, names []string) error {
	if o.cidr == "" && (len(names) > 0 || o.site != "") {
		return o.runRemote(cmd, names)
	}
	if err := o.validate(cmd, names); err != nil {
		return err
	}
	prefix, err := collections.ParseCIDR(o.cidr)
	if err != nil {
		return fmt.Errorf("--cidr: %w", err)
	}

	meter := newProgress(cmd.ErrOrStderr(), "Scanning "+prefix.String())
	observation, err := scan.Observe(cmd.Context(), scan.Request{Prefix: prefix, Port: o.port, Options: o.talos, Progress: meter.update})
	meter.clear()
	if cmd.Context().Err() != nil {
		return errors.New("the scan was interrupted")
	}
	if err != nil {
		return fmt.Errorf("scan %s: %w", prefix, err)
	}

	report := scanReport{CIDR: prefix, Port: o.port, Machines: machinesOf(observation.Sightings)}
	if err := o.format.print(cmd.OutOrStdout(), report, report.table()); err != nil {
		return err
	}
	cmd.PrintErrf("Found %s in %s on port %d.\n", count(len(report.Machines), "Talos machine"), prefix, o.port)
	return nil
}

// machinesOf lists hosts by address. Those that showed the very same
// certificate are one machine, on several links or holding a VIP.
func machinesOf(sightings []scan.Sighting) []scannedMachine {
	machines := []scannedMachine{}
	byCertificate := map[string]int{}
	byAddress := func(a, b scan.Sighting) int { return a.Address.Compare(b.Address) }
	for _, sighting := range slices.SortedFunc(slices.Values(sightings), byAddress) {
		i, seen := byCertificate[sighting.Certificate.Fingerprint]
		if !seen {
			i = len(machines)
			byCertificate[sighting.Certificate.Fingerprint] = i
			machines = append(machines, machineOf(sighting))
		}
		machines[i].Addresses = append(machines[i].Addresses, sighting.Address)
	}
	return machines
}

func machineOf(sighting scan.Sighting) scannedMachine {
	node := cmp.Or(sighting.Node, &talosx.Node{})
	machine := scannedMachine{
		Address:      sighting.Address,
		Lifecycle:    sighting.Mode,
		Hostname:     node.Hostname,
		TalosVersion: node.Version,
		UUID:         node.UUID,
		Serial:       node.Serial,
		Manufacturer: node.Manufacturer,
		Product:      node.Product,
		MACs:         append([]string{}, node.MACs...),
	}
	if sighting.Mode == talosx.Provisioned {
		machine.Hostname = sighting.Certificate.CommonName
		machine.IssuerKeyID = sighting.Certificate.IssuerKeyID
	}
	return machine
}

func (r scanReport) table() table {
	t := table{header: []string{"ADDRESS", "LIFECYCLE", "HOSTNAME", "VERSION", "PRODUCT", "SERIAL", "UUID"}}
	for _, m := range r.Machines {
		t.rows = append(t.rows, []string{join(m.Addresses, ","), string(m.Lifecycle), m.Hostname, m.TalosVersion, m.Product, m.Serial, m.UUID})
	}
	return t
}
