package scansync

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/output"
	"talos-manager/jobs/internal/scan"
	"talos-manager/talosx"
)

// cidrReport is what `scan --cidr -o json` prints.
type cidrReport struct {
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

// CIDR probes a network and prints what it finds, without a server.
func (o *Scan) CIDR(cmd *cobra.Command, prefix netip.Prefix, port uint16) error {
	progress := output.NewProgress(cmd.ErrOrStderr(), "Scanning "+prefix.String())
	observation, err := scan.Observe(cmd.Context(), scan.Request{Prefix: prefix, Port: port, Options: o.Talos, Progress: progress.Update})
	progress.Clear()
	if cmd.Context().Err() != nil {
		return errors.New("the scan was interrupted")
	}
	if err != nil {
		return fmt.Errorf("scan %s: %w", prefix, err)
	}

	report := cidrReport{CIDR: prefix, Port: port, Machines: machinesOf(observation.Sightings)}
	if err := o.Format.Print(cmd.OutOrStdout(), report, report.table()); err != nil {
		return err
	}
	cmd.PrintErrf("Found %s in %s on port %d.\n", output.Count(len(report.Machines), "Talos machine"), prefix, port)
	return nil
}

// machinesOf lists hosts by address. Those that showed the same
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

func (r cidrReport) table() output.Table {
	t := output.Table{Header: []string{"ADDRESS", "LIFECYCLE", "HOSTNAME", "VERSION", "PRODUCT", "SERIAL", "UUID"}}
	for _, m := range r.Machines {
		t.Add(output.Join(m.Addresses, ","), string(m.Lifecycle), m.Hostname, m.TalosVersion, m.Product, m.Serial, m.UUID)
	}
	return t
}
