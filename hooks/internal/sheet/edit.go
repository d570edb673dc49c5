package sheet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
)

// maxNotes is the limit of a machine's notes, checked here so that a dry run reports it too.
const maxNotes = 20_000

// edit is the change that a row makes to a machine. A machine without an id is new.
type edit struct {
	row             int
	machine         *machine
	hostname, notes string
	labels          map[string]string
	changes         []string
	// to is the address of a machine that is new or moves. It is zero for any other.
	to place
}

type place struct {
	network *network
	address string
	port    int
}

// String is empty for the zero value.
func (p place) String() string {
	if p.network == nil {
		return ""
	}
	return fmt.Sprintf("%s %s %d", p.network.id, p.address, p.port)
}

func (ed *edit) moveTo(to place) {
	if ed.to = to; to.network != nil && ed.machine.ID != "" {
		ed.noteChange(collections.FieldAddress, ed.machine.Address, to.address)
	}
}

// newEdit applies a row to a machine. It only adds and overwrites: an empty cell removes nothing.
func newEdit(e entry, m *machine, exported bool) edit {
	ed := edit{row: e.row, machine: m, hostname: m.Hostname, notes: m.Notes, labels: map[string]string{}}
	maps.Copy(ed.labels, m.Labels)

	if m.handAdded() && e.hostname != "" && e.hostname != clean(m.Hostname) {
		ed.hostname = e.hostname
		ed.noteChange(collections.FieldHostname, m.Hostname, e.hostname)
	}
	ed.addNotes(e.notes, e.id != "" && e.id == m.ID)

	// These fields come from the machine itself, so a different value in the sheet is kept as a label.
	// In an export, a different value is only out of date, and is ignored.
	labels := slices.Clone(e.labels)
	for _, fact := range []struct{ field, given, known string }{
		{collections.FieldHostname, e.hostname, ed.hostname},
		{collections.FieldSerial, e.serial, m.Serial},
		{collections.FieldUUID, e.uuid, m.UUID},
	} {
		taken := slices.ContainsFunc(e.labels, func(l label) bool { return strings.EqualFold(l.name, fact.field) })
		if fact.given != "" && !taken && !strings.EqualFold(fact.given, clean(fact.known)) && (!exported || m.handAdded()) {
			labels = append(labels, label{name: fact.field, value: fact.given})
		}
	}
	for _, l := range labels {
		name := l.nameAmong(m.Labels)
		if clean(ed.labels[name]) != l.value {
			ed.noteChange("label "+name, ed.labels[name], l.value)
			ed.labels[name] = l.value
		}
	}
	return ed
}

// addNotes appends to the machine's notes. A row that an export wrote holds all of them, and replaces them.
func (ed *edit) addNotes(notes string, replace bool) {
	old := clean(ed.notes)
	switch {
	case notes == "" || notes == old:
	case replace || old == "":
		ed.notes = notes
		ed.noteChange(collections.FieldNotes, old, notes)
	case !strings.Contains("\n"+old+"\n", "\n"+notes+"\n"):
		ed.notes = old + "\n" + notes
		ed.changes = append(ed.changes, fmt.Sprintf("notes: add %q", shorten(notes)))
	}
}

// nameAmong reuses the spelling of an existing label, so that "rack" is not added beside "Rack".
func (l label) nameAmong(labels map[string]string) string {
	if _, present := labels[l.name]; present || l.exact {
		return l.name
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if strings.EqualFold(name, l.name) {
			return name
		}
	}
	return l.name
}

func (ed *edit) noteChange(what, from, to string) {
	if from == "" {
		ed.changes = append(ed.changes, fmt.Sprintf("%s: %q", what, shorten(to)))
		return
	}
	ed.changes = append(ed.changes, fmt.Sprintf("%s: %q → %q", what, shorten(from), shorten(to)))
}

func shorten(text string) string {
	if short := fmt.Sprintf("%.60s", text); short != text {
		return short + "…"
	}
	return text
}

func (ed *edit) sameAs(other *edit) bool {
	return ed.machine.ID == other.machine.ID && ed.to == other.to && ed.hostname == other.hostname && ed.notes == other.notes && maps.Equal(ed.labels, other.labels)
}

func (ed *edit) checkSize() error {
	switch {
	case ed.hostname != ed.machine.Hostname && len(ed.hostname) > intent.MaxHostname:
		return fmt.Errorf("The hostname is longer than %d characters.", intent.MaxHostname)
	case utf8.RuneCountInString(ed.notes) > maxNotes:
		return fmt.Errorf("The notes would be longer than %d characters.", maxNotes)
	case !maps.Equal(ed.labels, ed.machine.Labels):
		return access.CheckLabels(ed.labels)
	default:
		return nil
	}
}
