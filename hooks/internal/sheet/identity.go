package sheet

import (
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// serial is the one that the machine reported, or else the one that was imported.
func (m *machine) serial() string {
	if collections.UsableSerial(m.Serial) {
		return clean(m.Serial)
	}
	return m.importedSerial
}

func (m *machine) uuid() string {
	if talosx.UsableUUID(m.UUID) {
		return m.UUID
	}
	return m.importedUUID
}

// contradicts reports whether a row with this serial is about another machine. A label with the
// row's serial says otherwise: someone has accepted that the two differ.
func (m *machine) contradicts(serial string) bool {
	return collections.Imported{Serial: m.serial()}.Contradicts(serial) && !strings.EqualFold(m.importedSerial, serial)
}

// identities are a row's UUID and serial, unless they are placeholders. For a machine that
// never answered, an export has them in labels.
func (e entry) identities() []key {
	uuid, serial := e.uuid, e.serial
	for _, l := range e.labels {
		switch {
		case l.exact && l.name == collections.FieldUUID && uuid == "":
			uuid = l.value
		case l.exact && l.name == collections.FieldSerial && serial == "":
			serial = l.value
		}
	}
	var keys []key
	if uuid != "" && talosx.UsableUUID(uuid) {
		keys = append(keys, keyFor(collections.FieldUUID, uuid))
	}
	if collections.UsableSerial(serial) {
		keys = append(keys, keyFor(collections.FieldSerial, serial))
	}
	return keys
}

// findSharedAndMoving fills m.shared and m.moving, which depend on all the rows.
func (m *matcher) findSharedAndMoving(entries []entry) {
	addresses := map[key]netip.Addr{}
	for _, e := range entries {
		for _, identity := range e.identities() {
			if first := addresses[identity]; !first.IsValid() {
				addresses[identity] = e.address
			} else if e.address.IsValid() && e.address != first {
				m.shared[identity] = true
			}
		}
	}
	for _, e := range entries {
		if !e.address.IsValid() || len(m.index[keyFor(collections.FieldID, e.id)]) > 0 {
			continue
		}
		// A row may move only a machine that has never answered a scan.
		e = m.chooseAddress(e)
		if same, _ := m.identify(e); same != nil && same.handAdded() && same.Address != e.address.String() {
			m.moving[same] = true
		}
	}
}

// identify returns the one machine that has a row's UUID or serial, if any, and which of the two it has.
func (m *matcher) identify(e entry) (*machine, string) {
	for _, identity := range e.identities() {
		if m.shared[identity] {
			continue
		}
		same := filter(slices.Concat(m.index[identity], m.index[key{labelPrefix + identity.field, identity.value}]), func(known *machine) bool {
			if identity.field == collections.FieldUUID {
				return strings.EqualFold(known.uuid(), identity.value)
			}
			// The boards of one chassis share its serial.
			otherBoard := talosx.UsableUUID(e.uuid) && known.uuid() != "" && !strings.EqualFold(known.uuid(), e.uuid)
			return strings.EqualFold(known.serial(), identity.value) && !otherBoard
		})
		same = prefer(same, func(known *machine) bool { return known.Address == e.address.String() })
		if same = slices.Compact(same); len(same) == 1 && m.inScope(same[0].NetworkID, same[0].Site) {
			return same[0], identity.field
		}
	}
	return nil, ""
}
