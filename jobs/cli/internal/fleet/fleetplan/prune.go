package fleetplan

import (
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
)

// unlisted returns the caller's own records that a list leaves out. Other people's
// records are never pruned, even by an admin. A list that the file omits leaves out nothing.
func unlisted[T hasOwner, E any](d *decision, kind string, records []T, list []E, name func(E) string) []T {
	return filter(records, func(record T) bool {
		have := record.base()
		if list == nil || slices.ContainsFunc(list, func(entry E) bool { return sameName(name(entry), have.Name) }) {
			return false
		}
		if have.Owner != d.me.ID && d.Prune && d.me.isAdmin() {
			d.note("The %s %s is not in the file, and stays: it belongs to %s.", kind, have.Name, d.userName(have.Owner))
		}

		return have.Owner == d.me.ID
	})
}

func (d *decision) pruneClusters() {
	for _, have := range unlisted(d, "cluster", d.clusters, d.file.Clusters, func(c fleetfile.Cluster) string { return c.Name }) {
		open, members := filter(d.intentsOf(have.ID), intentRecord.isOpen), d.membersOf(have.ID)

		switch {
		case have.Protected:
			d.note("The cluster %s is not in the file, and stays: it is protected.", have.Name)
		case len(open) > 0:
			d.note("The cluster %s is not in the file, and stays while the intent %s is open.", have.Name, open[0])
		case !d.shouldPrune("The cluster %s", have.Name):
		case len(members) == 0:
			d.add(deletion("cluster", have.Name, have.ID, "it has no machines; its talosconfig and patches are erased"))
		case !d.me.mayCreate():
			d.refuse(d.file.Place, "clusters", "a viewer cannot ask to destroy the cluster %q", have.Name)
		default:
			mark := newChange("cluster", have.Name, have.ID)
			set(mark, collections.FieldStatus, have.Status, new(collections.ClusterDeleting))
			destruction := intentFor(d.save(mark), intent.DestroyCluster, intent.DestroyClusterParams{Confirm: have.Name}, have.Name)
			destruction.detail("wipes %s", listFew(members, machine.label))
			d.add(destruction)
		}
	}
}

func (d *decision) pruneNetworks() {
	for _, have := range unlisted(d, "network", d.networks, d.file.Networks, func(n fleetfile.Network) string { return n.Name }) {
		if slices.ContainsFunc(d.machines, func(m machine) bool { return m.Network == have.ID }) {
			d.note("The network %s is not in the file, and stays while it has machines.", have.Name)
		} else if d.shouldPrune("The network %s", have.Name) {
			d.add(deletion("network", have.Name, have.ID))
		}
	}
}

func (d *decision) pruneTeams() {
	var shares []fleetfile.Share
	for _, n := range d.file.Networks {
		shares = append(shares, n.Shares...)
	}
	for _, c := range d.file.Clusters {
		shares = append(shares, c.Shares...)
	}

	for _, have := range unlisted(d, "team", d.teams, d.file.Teams, func(t fleetfile.Team) string { return t.Name }) {
		switch {
		case len(withName(d.teams, have.Name)) > 1:
			d.note("A team %s is not in the file, and stays: another has the same name.", have.Name)
		case slices.ContainsFunc(shares, func(s fleetfile.Share) bool { return sameName(s.Team, have.Name) }),
			slices.ContainsFunc(d.shares, func(s share) bool { return s.Team == have.ID && !d.deletes(s.ID, s.Network, s.Cluster) }):
			d.note("The team %s is not in the file, and stays while something is shared with it.", have.Name)
		case d.shouldPrune("The team %s", have.Name):
			d.add(deletion("team", have.Name, have.ID))
		}
	}
}

// deletes reports whether the plan deletes any of these records.
func (d *decision) deletes(ids ...string) bool {
	return slices.ContainsFunc(d.Changes, func(c *Change) bool { return c.Action == Delete && slices.Contains(ids, c.ID) })
}
