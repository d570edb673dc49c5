package fleetplan

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/talosx"
)

func (d *decision) decideNetworks() {
	// The server checks each write for overlaps, so current follows the networks from one write to the next.
	current := slices.Clone(d.networks)

	for _, wanted := range d.file.Networks {
		isSame := func(n network) bool { return sameName(n.Name, wanted.Name) }
		have, exists := find(d.networks, isSame)
		if !exists {
			have.Port = talosx.DefaultPort
			if wanted.CIDR == nil {
				d.refuse(wanted.Place, "cidr", "there is no network %q that you can see, and a new one needs a cidr", wanted.Name)
			}
		}

		change := newChange("network", wanted.Name, have.ID)
		change.setName(have.Name, wanted.Name)
		set(change, collections.FieldCIDR, have.CIDR, wanted.CIDR)
		set(change, collections.FieldPort, have.Port, wanted.Port)
		set(change, collections.FieldSite, have.Site, wanted.Site)
		setText(change, collections.FieldDescription, have.Description, wanted.Description)
		d.checkPermission(wanted.Place, change, have.isEditor())

		next := have
		next.CIDR, next.Port, next.Site = valueOr(wanted.CIDR, have.CIDR), valueOr(wanted.Port, have.Port), valueOr(wanted.Site, have.Site)
		next.Name, current = wanted.Name, slices.DeleteFunc(current, isSame)
		if other, found := find(current, next.overlaps); found {
			d.refuse(wanted.Place, "cidr", "%s overlaps the network %q (%s) on the same port and site; a network is known by its name, so rename one on the server first",
				next.CIDR, other.Name, other.CIDR)
		}
		current = append(current, next)
		if exists {
			d.noteUncovered(have, next)
		}

		d.decideShares(wanted.Place, change, d.save(change), have.isOwner(), wanted.Shares)
	}
}

// noteUncovered warns of the machines that a network's scans check now, and would no longer.
func (d *decision) noteUncovered(have, next network) {
	before, _ := netip.ParsePrefix(have.CIDR)
	after, _ := netip.ParsePrefix(next.CIDR)

	uncovered := 0
	for _, m := range d.machines {
		address, _ := netip.ParseAddr(m.Address)
		losesPort := have.Port != next.Port && m.Lifecycle != collections.Unknown
		if m.Network == have.ID && before.Contains(address) && (losesPort || !after.Contains(address)) {
			uncovered++
		}
	}
	if uncovered > 0 {
		d.note("Scans of the network %s would no longer check %d of its machines. Those that no other network holds are flagged.", next.Name, uncovered)
	}
}

func (n network) overlaps(other network) bool {
	mine, _ := netip.ParsePrefix(n.CIDR)
	theirs, _ := netip.ParsePrefix(other.CIDR)

	return n.Site == other.Site && n.Port == other.Port && mine.Overlaps(theirs)
}

// DecideNetworks plans only the file's teams and networks, and removes nothing. It checks the
// whole file as Decide does, except that it allows for machines that no scan has found yet.
func DecideNetworks(fleet *Fleet, file *fleetfile.File, options Options) (*Plan, error) {
	if _, err := (&decision{Fleet: fleet, file: file, Options: options, beforeScan: true}).decide(); err != nil {
		return nil, err
	}
	plan, err := Decide(fleet, &fleetfile.File{Teams: file.Teams, Networks: file.Networks}, Options{})
	if err == nil {
		plan.Notes = []string{}
	}

	return plan, err
}

// Scan has the server scan those of the file's networks that are at no site and that the user may edit.
func Scan(ctx context.Context, api *client.Client, file *fleetfile.File, starting func(network string)) error {
	networks, err := client.List[network](ctx, api, collections.Networks, "")
	if err != nil {
		return err
	}
	for _, wanted := range file.Networks {
		for _, have := range withName(networks, wanted.Name) {
			if have.Site != "" || !have.isEditor() {
				continue
			}
			starting(have.Name)
			if run, err := api.Scan(ctx, have.ID); err != nil {
				return fmt.Errorf("scan the network %s: %w", have.Name, err)
			} else if run.State != collections.RunDone {
				return fmt.Errorf("the scan of the network %s failed: %s", have.Name, run.Error)
			}
		}
	}

	return nil
}
