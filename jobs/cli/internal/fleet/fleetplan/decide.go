package fleetplan

import (
	"fmt"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
)

// Options are the flags that widen a plan.
type Options struct {
	// Prune removes what the file's lists leave out.
	Prune bool
	// Reconfigure requests apply_config for patches that were saved and never applied.
	Reconfigure bool
}

// decision is the state of one call to Decide.
type decision struct {
	*Fleet
	Options
	Plan
	file  *fleetfile.File
	index machineIndex
	errs  []*fleetfile.Error
	// beforeScan means that a reference which matches no machine yet is not an error.
	beforeScan bool
	// newTeams are the teams that the plan creates, by lower-case name.
	newTeams map[string]lazyID
	// listed has the member entry of each machine so far, by machine id.
	listed map[string]fleetfile.Place
}

// Decide returns the changes that make the fleet match a file that was read or validated. It calls no server.
// If the file cannot be applied, it returns no plan and every error that it finds, each with its line.
func Decide(fleet *Fleet, file *fleetfile.File, options Options) (*Plan, error) {
	return (&decision{Fleet: fleet, file: file, Options: options}).decide()
}

func (d *decision) decide() (*Plan, error) {
	d.Plan = Plan{Changes: []*Change{}, Notes: []string{}}
	d.index, d.newTeams, d.listed = indexOf(d.machines), map[string]lazyID{}, map[string]fleetfile.Place{}

	for _, wanted := range d.file.Teams {
		d.decideTeam(wanted)
	}
	d.decideNetworks()
	for _, wanted := range d.file.Clusters {
		d.decideCluster(wanted)
	}
	d.pruneClusters()
	d.pruneNetworks()
	d.pruneTeams()

	if err := fleetfile.Join(d.errs); err != nil {
		return nil, err
	}

	return &d.Plan, nil
}

func (d *decision) refuse(at fleetfile.Place, field, format string, args ...any) {
	d.errs = append(d.errs, at.Errorf(field, format, args...))
}

func (d *decision) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func (d *decision) add(change *Change) lazyID {
	d.Changes = append(d.Changes, change)

	return lazyID{&change.ID}
}

// shouldPrune reports whether to remove something that the file leaves out. If not, it adds a note about it.
func (d *decision) shouldPrune(format string, args ...any) bool {
	if !d.Prune {
		d.note(format+" is not in the file; --prune would remove it.", args...)
	}

	return d.Prune
}

var collectionOf = map[string]string{
	"team": collections.Teams, "network": collections.Networks, "cluster": collections.Clusters,
	"share": collections.Shares, "patch": collections.Patches,
}

// newChange starts an update of a record, or its creation if id is empty.
func newChange(kind, name, id string) *Change {
	change := &Change{Action: Update, Kind: kind, Name: name, ID: id, collection: collectionOf[kind], fields: fields{}}
	if id == "" {
		change.Action = Create
	}

	return change
}

func deletion(kind, name, id string, details ...string) *Change {
	return &Change{Action: Delete, Kind: kind, Name: name, ID: id, Details: details, collection: collectionOf[kind]}
}

// save adds a change unless it is empty.
func (d *decision) save(change *Change) lazyID {
	if len(change.fields) == 0 {
		return knownID(change.ID)
	}

	return d.add(change)
}

func (c *Change) detail(format string, args ...any) {
	c.Details = append(c.Details, fmt.Sprintf(format, args...))
}

func (c *Change) setName(have, want string) {
	if have != want {
		c.fields[collections.FieldName] = want
		if c.Action == Update {
			c.detail("name: %q -> %q", have, want)
		}
	}
}

// set changes a field, unless the file omits it or agrees.
func set[T comparable](c *Change, field string, have T, want *T) {
	if want == nil || *want == have {
		return
	}
	c.fields[field] = *want

	switch {
	case strings.Contains(fmt.Sprint(have, *want), "\n"):
		c.detail("%s: new text", field)
	case c.Action == Create:
		c.detail("%s: %#v", field, *want)
	default:
		c.detail("%s: %#v -> %#v", field, have, *want)
	}
}

// setText is like set, but ignores line ends and surrounding space, which depend on how the file was saved.
func setText(c *Change, field, have string, want *string) {
	if want != nil && !sameText(have, *want) {
		set(c, field, have, want)
	}
}

func sameText(a, b string) bool {
	plain := func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

	return plain(a) == plain(b)
}

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}

	return *value
}

// checkPermission refuses a change to a team, network or cluster that the server would refuse.
func (d *decision) checkPermission(at fleetfile.Place, change *Change, mayEdit bool) {
	switch {
	case change.Action == Create && !d.me.mayCreate():
		d.refuse(at, "", "there is no %s %q that you can see, and a viewer cannot create one", change.Kind, change.Name)
	case change.Action == Update && len(change.fields) > 0 && !mayEdit:
		d.refuse(at, "", "you may not edit the %s %q (%s)", change.Kind, change.Name, strings.Join(change.Details, "; "))
	}
}
