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

// patchEdit is a patch as it is to be. Its change is nil if it is so already.
type patchEdit struct {
	patch
	change *Change
}

func (p patch) reaches(m machine) bool {
	return p.Machine == m.ID || p.Machine == "" && (p.Role == "" || p.Role == m.Role)
}

func (p patch) isSame(other patch) bool {
	return p.Name == other.Name && p.Role == other.Role && p.Machine == other.Machine
}

func (c *clusterDecision) patchTitle(p patch) string {
	title := fmt.Sprintf("%s of cluster %s", p.Name, c.wanted.Name)
	if m, found := first(c.machines, func(m machine) bool { return m.ID == p.Machine }); found {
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
		have, exists := first(extra, next.isSame)
		extra = slices.DeleteFunc(extra, next.isSame)
		if exists && sameText(have.Body, next.Body) {
			edits = append(edits, patchEdit{patch: have})

			continue
		}
		if !exists && c.have.ID != "" && !c.me.mayCreate() {
			c.refuse(entry.Place, "", "a viewer creates no patches")
		}
		edits = append(edits, patchEdit{next, c.patchChange(have, next)})
	}

	for _, have := range extra {
		if !c.goesWithMachine(have) && !c.isKept(have) && c.removes("The patch %s", c.patchTitle(have)) {
			c.add(deletion("patch", c.patchTitle(have), have.ID, "the nodes keep what it has set"))
		}
	}

	return edits
}

func (c *clusterDecision) readPatch(entry fleetfile.Patch) (patch, bool) {
	next := patch{Role: entry.Role, Body: entry.Body}
	next.Name = strings.TrimSpace(entry.Name)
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
	case !found || c.goesWithMachine(next):
		return next, false
	case !c.roster.isJoining(m.ID) && (m.Cluster == "" || m.Cluster != c.have.ID):
		c.refuse(entry.Place, "machine", "%s is not a member of the cluster %q", m.label(), c.wanted.Name)

		return next, false
	default:
		return next, true
	}
}

// futureMembers have the hostnames that they are to get. A patch is for one of them, even
// where a dead member or another cluster's has the same name.
func (c *clusterDecision) futureMembers() []machine {
	future := where(c.members, func(m machine) bool { return m.Status != collections.Leaving && !c.roster.isLeaving(m.ID) })
	for _, m := range c.roster.joining {
		future = append(future, m.machine)
	}
	for i, m := range future {
		if c.roster.isJoining(m.ID) || m.Status == collections.Pending {
			future[i].Hostname = cmp.Or(c.roster.hostnames[m.ID], m.Hostname)
		}
	}

	return future
}

// goesWithMachine reports whether the patch is for a machine that is dead or on its way out.
func (c *clusterDecision) goesWithMachine(p patch) bool {
	holder, _ := c.holder(p.Machine)

	return holder.Kind == intent.RemoveNode || c.roster.isLeaving(p.Machine)
}

// isKept reports whether the patch is for a machine that has left the cluster and is not to return. No node gets it.
func (c *clusterDecision) isKept(p patch) bool {
	isMember := slices.ContainsFunc(c.machines, func(m machine) bool { return m.ID == p.Machine && m.Cluster == c.have.ID })

	return p.Machine != "" && !isMember && !c.roster.isJoining(p.Machine)
}

func (c *clusterDecision) patchChange(have, next patch) *Change {
	change := edit("patch", c.patchTitle(next), have.ID)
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

func (c *clusterDecision) savePatches(edits []patchEdit, now func(machineID string) bool) {
	for _, e := range edits {
		if e.change != nil && now(e.Machine) {
			c.add(e.change)
		}
	}
}

// requestConfiguration asks for apply_config if a member would otherwise go without one of the patches.
func (c *clusterDecision) requestConfiguration(edits []patchEdit) {
	var due []string
	for _, e := range edits {
		lacking := where(c.members, func(m machine) bool {
			return e.reaches(m) && m.Status != collections.Leaving && !c.roster.isLeaving(m.ID) &&
				!slices.ContainsFunc(c.requests, func(r request) bool { return r.State != intent.Cancelled && r.delivers(e, m) })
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
			c.note("No intent has applied the patch %s to %s; --reconfigure would request that.", c.patchTitle(e.patch), some(lacking, machine.label))
		}
	}
	if len(due) > 0 {
		c.request(configuring, intent.ApplyConfig, "", intent.ApplyConfigParams{}, c.wanted.Name).Details = due
	}
}

func (r request) configures(m machine) bool {
	switch r.Kind {
	case intent.ApplyConfig:
		return cmp.Or(r.Machine, m.ID) == m.ID
	case intent.AddNode, intent.CreateCluster:
		return slices.Contains(r.Machines, m.ID)
	default:
		return false
	}
}

// delivers goes by the start, since an intent reads the patches for the last time then.
func (r request) delivers(e patchEdit, m machine) bool {
	return r.configures(m) && (r.isOpen() && r.Started == "" || e.change == nil && r.Started >= e.Updated)
}

func (c *clusterDecision) wasCancelled(p patch, lacking []machine) bool {
	return slices.ContainsFunc(c.requests, func(r request) bool {
		return r.Kind == intent.ApplyConfig && r.State == intent.Cancelled && r.Updated >= p.Updated && slices.ContainsFunc(lacking, r.configures)
	})
}
