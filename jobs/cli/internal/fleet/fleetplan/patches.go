package fleetplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/talosx/machineconfig"
)

// patchEdit is a patch as the file wants it. Its change is nil if the stored patch is the same.
type patchEdit struct {
	patch
	change *Change
}

func (p patch) appliesTo(m machine) bool {
	return p.Machine == m.ID || p.Machine == "" && (p.Role == "" || p.Role == m.Role)
}

func (p patch) isSame(other patch) bool {
	return p.Name == other.Name && p.Role == other.Role && p.Machine == other.Machine
}

func (c *clusterDecision) patchTitle(p patch) string {
	title := fmt.Sprintf("%s of cluster %s", p.Name, c.wanted.Name)
	if m, found := find(c.machines, func(m machine) bool { return m.ID == p.Machine }); found {
		return title + " for " + m.label()
	} else if p.Role != "" {
		return title + " for each " + p.Role
	}

	return title
}

func (c *clusterDecision) readPatches() []patchEdit {
	if c.wanted.Patches == nil {
		return nil
	}
	if !c.have.isEditor() {
		c.refuse(c.wanted.Place, "patches", "you may not read the patches of the cluster %q, so they cannot be compared", c.wanted.Name)

		return nil
	}

	var edits []patchEdit
	extra := c.patchesOf(c.have.ID)
	for _, entry := range c.wanted.Patches {
		next, usable := c.readPatch(entry)
		if !usable {
			continue
		}
		if slices.ContainsFunc(edits, func(e patchEdit) bool { return e.isSame(next) }) {
			c.refuse(entry.Place, "name", "another patch for the same nodes has that name")
		}
		have, exists := find(extra, next.isSame)
		extra = slices.DeleteFunc(extra, next.isSame)
		if exists && sameText(have.Body, next.Body) {
			edits = append(edits, patchEdit{patch: have})

			continue
		}
		if !exists && c.have.ID != "" && !c.me.mayCreate() {
			c.refuse(entry.Place, "", "a viewer cannot create patches")
		}
		edits = append(edits, patchEdit{next, c.patchChange(have, next)})
	}

	for _, have := range extra {
		if !c.isForLeavingMachine(have) && !c.isForFormerMember(have) && c.shouldPrune("The patch %s", c.patchTitle(have)) {
			c.add(deletion("patch", c.patchTitle(have), have.ID, "the nodes keep what it has set"))
		}
	}

	return edits
}

func (c *clusterDecision) readPatch(entry fleetfile.Patch) (patch, bool) {
	next := patch{Role: entry.Role, Body: entry.Body}
	next.Name = entry.Name
	if entry.Machine == nil {
		return next, true
	}

	if own := indexOf(c.futureMembers()).matching(*entry.Machine); len(own) == 1 {
		next.Machine = own[0].ID

		return next, true
	}

	m, found := c.findMachine(entry.Place, "machine", *entry.Machine)
	next.Machine = m.ID
	switch {
	case !found || c.isForLeavingMachine(next):
		return next, false
	case !c.membership.isJoining(m.ID) && (m.Cluster == "" || m.Cluster != c.have.ID):
		c.refuse(entry.Place, "machine", "%s is not a member of the cluster %q", m.label(), c.wanted.Name)

		return next, false
	default:
		return next, true
	}
}

// futureMembers returns the members as they will be, with their new hostnames. A patch's machine is looked
// up among them first, since a dead member or a machine of another cluster may have the same hostname.
func (c *clusterDecision) futureMembers() []machine {
	future := filter(c.members, func(m machine) bool { return m.Status != collections.Leaving && !c.membership.isDead(m.ID) })
	for _, m := range c.membership.joining {
		future = append(future, m.machine)
	}
	for i, m := range future {
		if c.membership.isJoining(m.ID) || m.Status == collections.Pending {
			future[i].Hostname = cmp.Or(c.membership.hostnames[m.ID], m.Hostname)
		}
	}

	return future
}

// isForLeavingMachine reports whether the patch is for a machine that is dead or being removed.
func (c *clusterDecision) isForLeavingMachine(p patch) bool {
	open, _ := c.openIntentFor(p.Machine)

	return open.Kind.Traits().RemovesMachine || c.membership.isDead(p.Machine)
}

// isForFormerMember reports whether the patch is for a machine that has left the cluster and is not to return. No node gets it.
func (c *clusterDecision) isForFormerMember(p patch) bool {
	isMember := slices.ContainsFunc(c.machines, func(m machine) bool { return m.ID == p.Machine && m.Cluster == c.have.ID })

	return p.Machine != "" && !isMember && !c.membership.isJoining(p.Machine)
}

func (c *clusterDecision) patchChange(have, next patch) *Change {
	change := newChange("patch", c.patchTitle(next), have.ID)
	change.fields[collections.FieldBody] = next.Body
	if change.Action == Create {
		change.fields[collections.FieldCluster], change.fields[collections.FieldName] = c.saved, next.Name
		change.fields[collections.FieldRole], change.fields[collections.FieldMachine] = next.Role, next.Machine

		return change
	}

	// The diff is masked, since the stored patch may hold a secret and plans end up in logs.
	diff, _ := machineconfig.DiffPatched([]byte(have.Body), []byte(next.Body), []string{have.Body, next.Body})
	for line := range strings.Lines(diff) {
		if !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") && !strings.HasPrefix(line, "@@") {
			change.detail("%s", strings.TrimRight(line, "\n"))
		}
	}

	return change
}

// savePatches adds the changes of the patches for which isDue is true. The id is empty unless a patch is for one machine.
func (c *clusterDecision) savePatches(edits []patchEdit, isDue func(machineID string) bool) {
	for _, e := range edits {
		if e.change != nil && isDue(e.Machine) {
			c.add(e.change)
		}
	}
}

// requestConfiguration asks for apply_config if a member would otherwise go without one of the patches.
func (c *clusterDecision) requestConfiguration(edits []patchEdit) {
	var due []string
	for _, e := range edits {
		lacking := filter(c.members, func(m machine) bool {
			return e.appliesTo(m) && m.Status != collections.Leaving && !c.membership.isDead(m.ID) &&
				!slices.ContainsFunc(c.clusterIntents, func(r intentRecord) bool { return r.State != intent.Cancelled && r.delivers(e, m) })
		})

		switch {
		case len(lacking) == 0:
		case e.change != nil:
			due = append(due, "for the patch "+e.Name)
		case c.wasCancelled(e.patch, lacking):
			due = append(due, "for the patch "+e.Name+", whose last apply_config was cancelled")
		case c.Reconfigure:
			due = append(due, "for the patch "+e.Name+", which no intent has applied")
		default:
			c.note("No intent has applied the patch %s to %s; --reconfigure would request that.", c.patchTitle(e.patch), listFew(lacking, machine.label))
		}
	}
	if len(due) > 0 {
		c.request(configuring, intent.ApplyConfig, "", intent.ApplyConfigParams{}, c.wanted.Name).Details = due
	}
}

func (r intentRecord) configures(m machine) bool {
	traits := r.Kind.Traits()
	if traits.AddsMachines {
		return traits.AppliesPatches && slices.Contains(r.Machines, m.ID)
	}

	return traits.AppliesPatches && cmp.Or(r.Machine, m.ID) == m.ID
}

// delivers reports whether the intent gives, or gave, m this version of the patch.
// An intent reads the patches for the last time when it starts.
func (r intentRecord) delivers(e patchEdit, m machine) bool {
	return r.configures(m) && (r.isOpen() && r.Started == "" || e.change == nil && r.Started >= e.Updated)
}

func (c *clusterDecision) wasCancelled(p patch, lacking []machine) bool {
	return slices.ContainsFunc(c.clusterIntents, func(r intentRecord) bool {
		return r.Kind == intent.ApplyConfig && r.State == intent.Cancelled && r.Updated >= p.Updated && slices.ContainsFunc(lacking, r.configures)
	})
}
