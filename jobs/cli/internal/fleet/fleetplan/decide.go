package fleetplan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
)

// Options say how far a plan goes.
type Options struct {
	// Prune removes what the file's lists leave out.
	Prune bool
	// Reconfigure requests apply_config for patches that were saved and never applied.
	Reconfigure bool
}

// decision is a plan in the making.
type decision struct {
	*Fleet
	Options
	Plan
	file     *fleetfile.File
	index    index
	problems []error
	// beforeScan excuses a reference that matches no machine yet.
	beforeScan bool
	// newTeams are those that the plan creates, by their name in lower case.
	newTeams map[string]link
	// listed has the line at which each machine is a member.
	listed map[string]int
}

// Decide works out what would make the fleet as the file describes it. It reports every problem
// that it finds, each with its line, and then returns no plan.
func Decide(fleet *Fleet, file *fleetfile.File, options Options) (*Plan, error) {
	return (&decision{Fleet: fleet, file: file, Options: options}).decide()
}

func (d *decision) decide() (*Plan, error) {
	d.Plan = Plan{Changes: []*Change{}, Notes: []string{}}
	d.index, d.newTeams, d.listed = indexOf(d.machines), map[string]link{}, map[string]int{}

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

	if len(d.problems) > 0 {
		slices.SortStableFunc(d.problems, func(a, b error) int { return cmp.Compare(lineOf(a), lineOf(b)) })

		return nil, errors.Join(d.problems...)
	}

	return &d.Plan, nil
}

func lineOf(problem error) int {
	if located, ok := errors.AsType[*fleetfile.Error](problem); ok {
		return located.Line
	}

	return 0
}

func (d *decision) refuse(at fleetfile.Place, field, format string, args ...any) {
	d.problems = append(d.problems, at.Errorf(field, format, args...))
}

func (d *decision) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func (d *decision) add(change *Change) link {
	d.Changes = append(d.Changes, change)

	return link{&change.ID}
}

// removes reports whether something that the file leaves out is to go, and otherwise notes that it stays.
func (d *decision) removes(format string, args ...any) bool {
	if !d.Prune {
		d.note(format+" is not in the file; --prune would remove it.", args...)
	}

	return d.Prune
}

var collectionOf = map[string]string{
	"team": collections.Teams, "network": collections.Networks, "cluster": collections.Clusters,
	"share": collections.Shares, "patch": collections.Patches,
}

// edit starts the change of a record, which is new if it has no id.
func edit(kind, name, id string) *Change {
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
func (d *decision) save(change *Change) link {
	if len(change.fields) == 0 {
		return linkTo(change.ID)
	}

	return d.add(change)
}

func (c *Change) detail(format string, args ...any) {
	c.Details = append(c.Details, fmt.Sprintf(format, args...))
}

func (c *Change) setName(have, want string) {
	if want = strings.TrimSpace(want); have != want {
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

// setText is set for prose, whose line ends and final newline depend on how the file was saved.
func setText(c *Change, field, have string, want *string) {
	if want != nil && !sameText(have, *want) {
		set(c, field, have, want)
	}
}

func sameText(a, b string) bool {
	plain := func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

	return plain(a) == plain(b)
}

func trimmed(text *string) *string {
	if text == nil {
		return nil
	}

	return new(strings.TrimSpace(*text))
}

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}

	return *value
}

// permit refuses a change of a team, network or cluster that the server would.
func (d *decision) permit(at fleetfile.Place, change *Change, mayEdit bool) {
	switch {
	case change.Action == Create && !d.me.mayCreate():
		d.refuse(at, "", "there is no %s %q that you can see, and a viewer creates nothing", change.Kind, change.Name)
	case change.Action == Update && len(change.fields) > 0 && !mayEdit:
		d.refuse(at, "", "you may not edit the %s %q (%s)", change.Kind, change.Name, strings.Join(change.Details, "; "))
	}
}
