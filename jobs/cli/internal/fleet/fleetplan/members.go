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

// membership is how a cluster's members are to change.
type membership struct {
	joining        []newNode
	dead, unlisted []machine
	// listedDead has the ids of the machines that the file marks dead, whether or not this plan removes them.
	listedDead []string
	// hostnames has the values of set_hostname, by machine id.
	hostnames map[string]string
}

// newNode is a machine that is to join, with its entry in the file.
type newNode struct {
	machine
	entry fleetfile.Member
}

func (n newNode) params() intent.NewNode {
	return intent.NewNode{Role: n.entry.Role, InstallDisk: n.entry.InstallDisk, Hostname: n.entry.SetHostname, Schematic: n.entry.Schematic, Like: n.entry.Like}
}

func (n newNode) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s as %s %s", n.label(), n.entry.Role, n.entry.SetHostname))
}

func (m membership) isJoining(id string) bool {
	return slices.ContainsFunc(m.joining, func(n newNode) bool { return n.ID == id })
}

// isDead does not cover unlisted members: those are removed last, so they are still configured and upgraded.
func (m membership) isDead(id string) bool { return slices.Contains(m.listedDead, id) }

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
		c.refuse(at, field, "%d machines have %s: %s; add a uuid, serial, hostname or address that tells them apart", len(found), ref.Describe(), listFew(found, machine.label))
	case !c.beforeScan:
		c.refuse(at, field, "no machine that you can see has %s; if it is new, scan its network first, as apply --scan does", ref.Describe())
	}

	return machine{}, false
}

// findRenamed lets a hostname go on matching the member that set_hostname has renamed.
func (c *clusterDecision) findRenamed(ref fleetfile.Ref) []machine {
	entry, renamed := find(c.wanted.Members, func(e fleetfile.Member) bool { return e.SetHostname != "" && sameName(e.Hostname, ref.Hostname) })
	if !renamed {
		return nil
	}
	ref.Hostname = entry.SetHostname

	return indexOf(c.members).matching(ref)
}

// readMembers reports whether every member was found. A partial list must decide nothing, or pruning would remove members.
func (c *clusterDecision) readMembers() bool {
	if c.wanted.Members == nil {
		return true
	}
	complete, unlisted := true, slices.Clone(c.members)
	c.membership.hostnames = map[string]string{}
	for _, entry := range c.wanted.Members {
		m, found := c.findMachine(entry.Place, "", entry.Ref)
		if other, twice := c.listed[m.ID]; found && twice {
			c.refuse(entry.Place, "", "%s is listed twice, first %s", m.label(), other.Where())
			found = false
		}
		if !found {
			complete = false

			continue
		}
		if !entry.Dead || m.Cluster == c.have.ID {
			c.listed[m.ID] = entry.Place
		}
		c.membership.hostnames[m.ID] = entry.SetHostname
		unlisted = slices.DeleteFunc(unlisted, func(other machine) bool { return other.ID == m.ID })

		switch isMember := m.Cluster != "" && m.Cluster == c.have.ID; {
		case entry.Dead:
			c.readDead(entry, m, isMember)
		case isMember:
			c.checkMember(entry, m)
		default:
			c.readNewNode(entry, m)
		}
	}
	if complete {
		c.readUnlisted(unlisted)
		c.checkControlPlanes()
	}

	return complete
}

func (c *clusterDecision) checkMember(entry fleetfile.Member, m machine) {
	if open, isBusy := c.openIntentFor(m.ID); isBusy && open.Kind.Traits().RemovesMachine {
		c.refuse(entry.Place, "", "%s is being removed by the intent %s; cancel that to keep it", m.label(), open)
	} else if m.Role != "" && m.Role != entry.Role {
		c.refuse(entry.Place, "role", "%s is a %s, and a member cannot change its role; remove it, then add it again", m.label(), m.Role)
	}
}

func (c *clusterDecision) readNewNode(entry fleetfile.Member, m machine) {
	// A dead member's replacement may take its hostname.
	sameHostname, taken := find(c.members, func(other machine) bool {
		return entry.SetHostname != "" && sameName(other.Hostname, entry.SetHostname) && !c.marksDead(other)
	})

	switch {
	case m.Cluster != "":
		other, _ := find(c.clusters, func(other cluster) bool { return other.ID == m.Cluster })
		c.refuse(entry.Place, "", "%s is a member of another cluster (%s); remove it there first", m.label(), cmp.Or(other.Name, "not shared with you"))
	case m.Lifecycle == collections.Provisioned:
		c.refuse(entry.Place, "", "%s has a config already, so it cannot be added; if it belongs to %q, give the server that cluster's talosconfig and sync it", m.label(), c.wanted.Name)
	case m.Access == collections.LevelViewer:
		c.refuse(entry.Place, "", "adding %s needs editor access to its network", m.label())
	case taken:
		c.refuse(entry.Place, "set_hostname", "the member %s has that hostname", sameHostname.label())
	case m.Lifecycle != collections.Maintenance:
		c.note("%s did not answer the last scan. It can join %s only in maintenance mode.", m.label(), c.wanted.Name)
	}
	c.membership.joining = append(c.membership.joining, newNode{m, entry})
}

// marksDead looks at the whole list, including the entries that readMembers has not reached.
func (c *clusterDecision) marksDead(m machine) bool {
	return slices.ContainsFunc(c.wanted.Members, func(entry fleetfile.Member) bool { return entry.Dead && m.matches(entry.Ref) })
}

func (c *clusterDecision) readDead(entry fleetfile.Member, m machine, isMember bool) {
	c.membership.listedDead = append(c.membership.listedDead, m.ID)

	switch open, isBusy := c.openIntentFor(m.ID); {
	case !isMember, isBusy && open.stage() == removingDead:
	case !c.Prune:
		c.note("%s of the cluster %s is marked dead; --prune would remove it.", m.label(), c.wanted.Name)
	case isBusy:
		c.refuse(entry.Place, "dead", "%s has the open intent %s; cancel that first", m.label(), open)
	default:
		c.membership.dead = append(c.membership.dead, m)
	}
}

func (c *clusterDecision) readUnlisted(unlisted []machine) {
	// Machines are sorted by role, so going backward removes workers while all control planes are still there.
	for _, m := range slices.Backward(unlisted) {
		switch open, isBusy := c.openIntentFor(m.ID); {
		case isBusy && open.Kind.Traits().RemovesMachine:
		case !c.shouldPrune("The member %s of the cluster %s", m.label(), c.wanted.Name):
		case isBusy:
			c.refuse(c.wanted.Place, "members", "%s is not listed, but has the open intent %s; cancel that first", m.label(), open)
		case m.Lifecycle == collections.Unreachable:
			c.refuse(c.wanted.Place, "members", "%s is not listed and does not answer, so it cannot be reset; list it with dead: true to remove it untouched", m.label())
		default:
			c.membership.unlisted = append(c.membership.unlisted, m)
		}
	}
}

func (c *clusterDecision) checkControlPlanes() {
	isControlPlane := func(m machine) bool { return m.Role == collections.ControlPlane }
	count := func(machines []machine) int { return len(filter(machines, isControlPlane)) }
	joining := len(filter(c.membership.joining, func(n newNode) bool { return n.entry.Role == collections.ControlPlane }))
	alive := count(filter(c.members, func(m machine) bool { return m.Status != collections.Leaving })) - count(c.membership.dead)

	switch {
	case c.needsCreation() && len(c.membership.joining) > 0 && joining == 0:
		c.refuse(c.wanted.Place, "members", "a new cluster needs a control plane")
	case count(c.membership.dead) > 0 && alive <= 0:
		c.refuse(c.wanted.Place, "members", "every control plane is marked dead, and a removal needs one that answers")
	case count(c.membership.unlisted) > 0 && alive+joining <= count(c.membership.unlisted):
		c.refuse(c.wanted.Place, "members", "this would remove the last control plane; to destroy the cluster, remove its whole entry from the file")
	}
}

func (c *clusterDecision) requestCreation(patches []patchEdit) {
	if len(c.membership.joining) == 0 {
		return
	}
	if !c.have.isOwner() {
		c.refuse(c.wanted.Place, "members", "only the owner of the cluster %q, or an admin, may ask to create it", c.wanted.Name)
	}

	var params intent.CreateClusterParams
	params.TalosVersion, params.KubernetesVersion = c.initialVersions()
	for _, m := range c.membership.joining {
		node := m.params()
		node.Like = "" // a new cluster has no member to copy
		params.Machines = append(params.Machines, intent.NewMember{Machine: m.ID, NewNode: node})
	}

	change := c.request(creating, intent.CreateCluster, "", params, c.wanted.Name)
	change.detail("Talos %s, Kubernetes %s", cmp.Or(params.TalosVersion, "as booted"), cmp.Or(params.KubernetesVersion, "the newest known"))
	for _, m := range c.membership.joining {
		change.detail("%s", m)
	}
	c.savePatches(patches, c.membership.isJoining)
}

// requestAdditions saves a machine's patches after its intent, since the server takes them only for members.
func (c *clusterDecision) requestAdditions(patches []patchEdit) {
	slices.SortStableFunc(c.membership.joining, func(a, b newNode) int { return strings.Compare(a.entry.Role, b.entry.Role) })

	// The first new node of a role copies the members' config, which works only if theirs agree. Its own patches
	// and schematic then make it differ from them, so each later one is told which old member to copy.
	templates := map[string]string{}
	for _, m := range c.membership.joining {
		node := m.params()
		if node.Like == "" {
			node.Like = templates[node.Role]
			templates[node.Role] = c.templateFor(node.Role)
		}
		c.request(adding, intent.AddNode, m.ID, node, fmt.Sprintf("%s: %s", c.wanted.Name, m))
		c.savePatches(patches, func(machineID string) bool { return machineID == m.ID })
	}
}

// templateFor returns the id of a ready member of the role, or "".
func (c *clusterDecision) templateFor(role string) string {
	member, _ := find(c.members, func(m machine) bool {
		return m.Role == role && m.Status == collections.Ready && !c.membership.isDead(m.ID)
	})

	return member.ID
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
