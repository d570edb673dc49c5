package fleetplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
)

// roster is how a cluster's members are to change.
type roster struct {
	joining        []recruit
	dead, unlisted []machine
	// listedDead has the ids of all that the file calls dead, removed or not.
	listedDead []string
	// hostnames are those of set_hostname, by machine.
	hostnames map[string]string
}

type recruit struct {
	machine
	entry fleetfile.Member
}

func (r recruit) node() intent.NewNode {
	return intent.NewNode{Role: r.entry.Role, InstallDisk: r.entry.InstallDisk, Hostname: r.entry.SetHostname, Schematic: r.entry.Schematic, Like: r.entry.Like}
}

func (r recruit) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s as %s %s", r.label(), r.entry.Role, r.entry.SetHostname))
}

func (r roster) isJoining(id string) bool {
	return slices.ContainsFunc(r.joining, func(m recruit) bool { return m.ID == id })
}

// isLeaving covers only those that go first: the others are still configured and upgraded.
func (r roster) isLeaving(id string) bool { return slices.Contains(r.listedDead, id) }

// findMachine resolves a reference, and otherwise reports why it cannot.
func (c *clusterDecision) findMachine(at fleetfile.Place, field string, ref fleetfile.Ref) (machine, bool) {
	found := c.index.matching(ref)
	if len(found) == 0 && ref.Hostname != "" {
		found = c.findRenamed(ref)
	}

	switch {
	case len(found) == 1:
		return found[0], true
	case len(found) > 1:
		c.refuse(at, field, "%d machines have %s: %s; add a uuid, serial, hostname or address that tells them apart", len(found), ref.Describe(), some(found, machine.label))
	case !c.beforeScan:
		c.refuse(at, field, "no machine that you can see has %s; if it is new, scan its network first, as apply --scan does", ref.Describe())
	}

	return machine{}, false
}

// findRenamed lets a hostname go on matching the member that set_hostname has renamed.
func (c *clusterDecision) findRenamed(ref fleetfile.Ref) []machine {
	entry, renamed := first(c.wanted.Members, func(e fleetfile.Member) bool { return e.SetHostname != "" && sameName(e.Hostname, ref.Hostname) })
	if !renamed {
		return nil
	}
	ref.Hostname = entry.SetHostname

	return indexOf(c.members).matching(ref)
}

// readRoster reports whether every member was found. Nothing is decided from a part of the list.
func (c *clusterDecision) readRoster() bool {
	if c.wanted.Members == nil {
		return true
	}
	complete, unlisted := true, slices.Clone(c.members)
	c.roster.hostnames = map[string]string{}
	for _, entry := range c.wanted.Members {
		m, found := c.findMachine(entry.Place, "", entry.Ref)
		if line, twice := c.listed[m.ID]; found && twice {
			c.refuse(entry.Place, "", "%s is listed at line %d too", m.label(), line)
			found = false
		}
		if !found {
			complete = false

			continue
		}
		if !entry.Dead || m.Cluster == c.have.ID {
			c.listed[m.ID] = entry.Line()
		}
		c.roster.hostnames[m.ID] = entry.SetHostname
		unlisted = slices.DeleteFunc(unlisted, func(other machine) bool { return other.ID == m.ID })

		switch isMember := m.Cluster != "" && m.Cluster == c.have.ID; {
		case entry.Dead:
			c.readDead(entry, m, isMember)
		case isMember:
			c.checkMember(entry, m)
		default:
			c.readRecruit(entry, m)
		}
	}
	if complete {
		c.readUnlisted(unlisted)
		c.checkControlPlanes()
	}

	return complete
}

func (c *clusterDecision) checkMember(entry fleetfile.Member, m machine) {
	if holder, held := c.holder(m.ID); held && holder.Kind == intent.RemoveNode {
		c.refuse(entry.Place, "", "%s is being removed by the intent %s; cancel that to keep it", m.label(), holder)
	} else if m.Role != "" && m.Role != entry.Role {
		c.refuse(entry.Place, "role", "%s is a %s, and a member cannot change its role; remove it, then add it again", m.label(), m.Role)
	}
}

func (c *clusterDecision) readRecruit(entry fleetfile.Member, m machine) {
	namesake, taken := first(c.members, func(other machine) bool {
		return entry.SetHostname != "" && sameName(other.Hostname, entry.SetHostname) && !slices.ContainsFunc(c.wanted.Members, func(e fleetfile.Member) bool {
			return e.Dead && slices.ContainsFunc(c.index.matching(e.Ref), func(dead machine) bool { return dead.ID == other.ID })
		})
	})

	switch {
	case m.Cluster != "":
		other, _ := first(c.clusters, func(other cluster) bool { return other.ID == m.Cluster })
		c.refuse(entry.Place, "", "%s is a member of another cluster (%s); remove it there first", m.label(), cmp.Or(other.Name, "not shared with you"))
	case m.Lifecycle == collections.Provisioned:
		c.refuse(entry.Place, "", "%s has a config already, so it cannot be added; if it belongs to %q, give the server that cluster's talosconfig and sync it", m.label(), c.wanted.Name)
	case m.Access == collections.LevelViewer:
		c.refuse(entry.Place, "", "adding %s needs editor access to its network", m.label())
	case taken:
		c.refuse(entry.Place, "set_hostname", "the member %s has that hostname", namesake.label())
	case m.Lifecycle != collections.Maintenance:
		c.note("%s did not answer the last scan. It can join %s only in maintenance mode.", m.label(), c.wanted.Name)
	}
	c.roster.joining = append(c.roster.joining, recruit{m, entry})
}

func (c *clusterDecision) readDead(entry fleetfile.Member, m machine, isMember bool) {
	c.roster.listedDead = append(c.roster.listedDead, m.ID)

	switch holder, held := c.holder(m.ID); {
	case !isMember, held && holder.stage() == removingDead:
	case !c.Prune:
		c.note("%s of the cluster %s is marked dead; --prune would remove it.", m.label(), c.wanted.Name)
	case held:
		c.refuse(entry.Place, "dead", "%s has the open intent %s; cancel that first", m.label(), holder)
	default:
		c.roster.dead = append(c.roster.dead, m)
	}
}

func (c *clusterDecision) readUnlisted(unlisted []machine) {
	// Workers go first, while the control planes are all there.
	for _, m := range slices.Backward(unlisted) {
		switch holder, held := c.holder(m.ID); {
		case held && holder.Kind == intent.RemoveNode:
		case !c.removes("The member %s of the cluster %s", m.label(), c.wanted.Name):
		case held:
			c.refuse(c.wanted.Place, "members", "%s is not listed, but has the open intent %s; cancel that first", m.label(), holder)
		case m.Lifecycle == collections.Unreachable:
			c.refuse(c.wanted.Place, "members", "%s is not listed and does not answer, so it cannot be reset; list it with dead: true to remove it untouched", m.label())
		default:
			c.roster.unlisted = append(c.roster.unlisted, m)
		}
	}
}

func (c *clusterDecision) checkControlPlanes() {
	isControlPlane := func(m machine) bool { return m.Role == collections.ControlPlane }
	count := func(machines []machine) int { return len(where(machines, isControlPlane)) }
	joining := len(where(c.roster.joining, func(r recruit) bool { return r.entry.Role == collections.ControlPlane }))
	alive := count(where(c.members, func(m machine) bool { return m.Status != collections.Leaving })) - count(c.roster.dead)

	switch {
	case c.isUnborn() && len(c.roster.joining) > 0 && joining == 0:
		c.refuse(c.wanted.Place, "members", "a new cluster needs a control plane")
	case count(c.roster.dead) > 0 && alive <= 0:
		c.refuse(c.wanted.Place, "members", "every control plane is marked dead, and a removal needs one that answers")
	case count(c.roster.unlisted) > 0 && alive+joining <= count(c.roster.unlisted):
		c.refuse(c.wanted.Place, "members", "this would remove the last control plane; to destroy the cluster, take all of it out of the file")
	}
}

func (c *clusterDecision) requestCreation(patches []patchEdit) {
	if len(c.roster.joining) == 0 {
		return
	}
	if !c.have.isOwner() {
		c.refuse(c.wanted.Place, "members", "only the owner of the cluster %q, or an admin, may ask to create it", c.wanted.Name)
	}

	var params intent.CreateClusterParams
	params.TalosVersion, params.KubernetesVersion = c.firstVersions()
	for _, m := range c.roster.joining {
		node := m.node()
		node.Like = "" // it has nobody to be like yet
		params.Machines = append(params.Machines, intent.NewMember{Machine: m.ID, NewNode: node})
	}

	change := c.request(creating, intent.CreateCluster, "", params, c.wanted.Name)
	change.detail("Talos %s, Kubernetes %s", cmp.Or(params.TalosVersion, "as booted"), cmp.Or(params.KubernetesVersion, "the newest known"))
	for _, m := range c.roster.joining {
		change.detail("%s", m)
	}
	c.savePatches(patches, c.roster.isJoining)
}

// requestAdditions saves a machine's patches after its intent, since the server takes them only for members.
func (c *clusterDecision) requestAdditions(patches []patchEdit) {
	slices.SortStableFunc(c.roster.joining, func(a, b recruit) int { return strings.Compare(a.entry.Role, b.entry.Role) })

	// The first newcomer of a role goes ahead only if the old members agree. It then differs from them by
	// its patches and schematic, so the next ones are told to be like an old member instead of asking.
	patterns := map[string]string{}
	for _, m := range c.roster.joining {
		node := m.node()
		if node.Like == "" {
			node.Like = patterns[node.Role]
			patterns[node.Role] = c.patternFor(node.Role)
		}
		c.request(adding, intent.AddNode, m.ID, node, fmt.Sprintf("%s: %s", c.wanted.Name, m))
		c.savePatches(patches, func(machineID string) bool { return machineID == m.ID })
	}
}

// patternFor is the id of a ready member of the role, or empty.
func (c *clusterDecision) patternFor(role string) string {
	pattern, _ := first(c.members, func(m machine) bool {
		return m.Role == role && m.Status == collections.Ready && !c.roster.isLeaving(m.ID)
	})

	return pattern.ID
}

func (c *clusterDecision) requestRemovals(machines []machine, dead bool) {
	at, effect := removing, "drains it, and wipes its config and data"
	if dead {
		at, effect = removingDead, "as dead: its disk keeps the cluster's secrets"
	}
	for _, m := range machines {
		c.request(at, intent.RemoveNode, m.ID, intent.RemoveNodeParams{Dead: dead}, c.wanted.Name+": "+m.label()).detail("%s", effect)
	}
}
