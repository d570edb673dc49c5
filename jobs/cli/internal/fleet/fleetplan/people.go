package fleetplan

import (
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
)

func (d *decision) decideTeam(wanted fleetfile.Team) {
	var have team
	if found := withName(d.teams, wanted.Name); len(found) > 1 {
		d.refuse(wanted.Place, "name", "%d teams are called %q; rename all but one", len(found), wanted.Name)

		return
	} else if len(found) == 1 {
		have = found[0]
	}

	change := newChange("team", wanted.Name, have.ID)
	change.setName(have.Name, wanted.Name)
	d.setPeople(change, wanted.Place, collections.FieldMembers, have.Members, wanted.Members)
	d.checkPermission(wanted.Place, change, d.me.isAdmin() || have.Owner == d.me.ID)
	if saved := d.save(change); have.ID == "" {
		d.newTeams[strings.ToLower(wanted.Name)] = saved
	}
}

// setPeople changes a team's members or a cluster's operators.
func (d *decision) setPeople(change *Change, at fleetfile.Place, field string, have, names []string) {
	if names == nil {
		return
	}
	ids, before := []string{}, len(change.Details)
	for i, name := range names {
		person, err := d.findUser(name)
		if err != nil {
			d.refuse(at, fmt.Sprintf("%s[%d]", field, i), "%s", err)

			continue
		}
		if !slices.Contains(have, person.ID) && !slices.Contains(ids, person.ID) {
			change.detail("%s: add %s", field, name)
		}
		ids = append(ids, person.ID)
	}
	for _, id := range have {
		switch {
		case slices.Contains(ids, id):
		case d.shouldPrune("%s, one of the %s of the %s %s,", d.userName(id), field, change.Kind, change.Name):
			change.detail("%s: remove %s", field, d.userName(id))
		default:
			ids = append(ids, id)
		}
	}
	if len(change.Details) > before {
		change.fields[field] = ids
	}
}

// decideShares changes the shares of the network or cluster that parent creates or updates.
func (d *decision) decideShares(at fleetfile.Place, parent *Change, saved lazyID, isOwner bool, wanted []fleetfile.Share) {
	if wanted == nil {
		return
	}
	extra, before := d.sharesOf(parent.ID), len(d.Changes)
	title := func(grantee string) string { return fmt.Sprintf("of %s %s with %s", parent.Kind, parent.Name, grantee) }

	listed := map[string]fleetfile.Place{}
	for _, entry := range wanted {
		field, grantee, err := d.granteeOf(entry)
		if err != nil {
			d.refuse(entry.Place, field, "%s", err)

			continue
		}
		id := *grantee.id
		if other, twice := listed[id]; twice && id != "" {
			d.refuse(entry.Place, field, "the share %s is with the same %s", other.Where(), field)
		}
		listed[id] = entry.Place

		isSame := func(s share) bool { return id != "" && (s.User == id || s.Team == id) }
		have, _ := find(extra, isSame)
		extra = slices.DeleteFunc(extra, isSame)

		change := newChange("share", title(field+" "+entry.User+entry.Team), have.ID)
		set(change, collections.FieldLevel, have.Level, &entry.Level)
		if change.Action == Create {
			change.fields[parent.Kind], change.fields[field] = saved, grantee
		}
		d.save(change)
	}
	for _, have := range extra {
		name := title("team " + d.teamName(have.Team))
		if have.User != "" {
			name = title("user " + d.userName(have.User))
		}
		if d.shouldPrune("The share %s", name) {
			d.add(deletion("share", name, have.ID))
		}
	}

	switch changes := d.Changes[before:]; {
	case len(changes) == 0 || parent.Action == Create:
	case !isOwner:
		d.refuse(at, "shares", "only the owner of the %s %q, or an admin, changes its shares", parent.Kind, parent.Name)
	case !d.me.mayCreate() && slices.ContainsFunc(changes, func(c *Change) bool { return c.Action == Create }):
		d.refuse(at, "shares", "a viewer cannot create shares")
	}
}

func (d *decision) granteeOf(entry fleetfile.Share) (field string, grantee lazyID, err error) {
	if entry.User != "" {
		person, err := d.findUser(entry.User)

		return collections.FieldUser, knownID(person.ID), err
	}

	grantee, isNew := d.newTeams[strings.ToLower(entry.Team)]
	switch found := withName(d.teams, entry.Team); {
	case len(found) == 1:
		grantee = knownID(found[0].ID)
	case len(found) > 1:
		err = fmt.Errorf("%d teams are called %q; rename all but one", len(found), entry.Team)
	case !isNew:
		err = fmt.Errorf("there is no team %q, on the server or in the file", entry.Team)
	}

	return collections.FieldTeam, grantee, err
}
