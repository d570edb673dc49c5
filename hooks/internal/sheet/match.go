package sheet

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

type network struct {
	id, name, site string
	prefix         netip.Prefix
	port           int
	// open is whether the caller may add machines to it.
	open bool
}

// key is a value by which machines are looked up.
type key struct{ field, value string }

func keyFor(field, value string) key { return key{field, strings.ToLower(clean(value))} }

// matcher finds the machine, or else the network, that a row means.
type matcher struct {
	options  Options
	networks []*network
	index    map[key][]*machine
	// shared holds the serials and UUIDs that rows give for several addresses, as for a chassis.
	shared map[key]bool
	// leaving holds the machines that a row moves, whose address another row may take.
	leaving map[*machine]bool
}

func newMatcher(seen *view, options Options, entries []entry) (*matcher, error) {
	m := &matcher{options: options, index: map[key][]*machine{}, shared: map[key]bool{}, leaving: map[*machine]bool{}}
	caller := options.Request.Auth
	creates := collections.IsAdmin(caller) || caller.GetString(collections.FieldRole) == collections.RoleMember
	for _, record := range seen.networks {
		stored := collections.AsNetwork(record)
		prefix, err := stored.Prefix()
		if err != nil {
			return nil, err
		}
		m.networks = append(m.networks, &network{
			id: stored.Id, name: stored.Name(), site: stored.Site(), prefix: prefix, port: int(stored.Port()),
			open: creates && collections.CanEdit(caller, record),
		})
	}
	slices.SortFunc(m.networks, func(a, b *network) int { return cmp.Compare(a.name, b.name) })
	if options.Network != "" && seen.networks[options.Network] == nil {
		return nil, apierr.Refusal("No network that you can see has the id %.60q.", options.Network)
	}

	for _, known := range seen.machines {
		keys := []key{
			keyFor(collections.FieldID, known.ID), keyFor(collections.FieldUUID, known.UUID),
			keyFor(collections.FieldSerial, known.Serial), keyFor(collections.FieldHostname, known.Hostname),
			keyFor(collections.FieldAddress, known.Address),
		}
		for _, address := range known.Addresses {
			keys = append(keys, keyFor(collections.FieldAddress, address))
		}
		imported := collections.ImportedOf(known.Labels)
		known.importedSerial, known.importedUUID = imported.Serial, imported.UUID
		keys = append(keys,
			keyFor(labelPrefix+collections.FieldSerial, cmp.Or(imported.Serial, known.Labels[collections.FieldSerial])),
			keyFor(labelPrefix+collections.FieldUUID, imported.UUID),
			keyFor(labelPrefix+collections.FieldHostname, known.Labels[collections.FieldHostname]),
		)
		for i, k := range keys {
			if k.value != "" && !slices.Contains(keys[:i], k) {
				m.index[k] = append(m.index[k], known)
			}
		}
	}
	m.survey(entries)
	return m, nil
}

func keep[T any](list []T, test func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if test(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// prefer keeps the items that pass the test, unless none does.
func prefer[T any](list []T, test func(T) bool) []T {
	if kept := keep(list, test); len(kept) > 0 {
		return kept
	}
	return list
}

func (m *matcher) inScope(networkID, site string) bool {
	return (m.options.Network == "" || networkID == m.options.Network) && (m.options.Site == "" || strings.EqualFold(site, m.options.Site))
}

func (m *matcher) having(field, value string) []*machine {
	return keep(m.index[keyFor(field, value)], func(known *machine) bool { return m.inScope(known.NetworkID, known.Site) })
}

// holders are the networks that a row's address may be in, and the ids of those that hold it but are not meant.
func (m *matcher) holders(e entry) (meant []*network, others []string) {
	all := keep(m.networks, func(n *network) bool { return n.prefix.Contains(e.address) })
	meant = keep(all, func(n *network) bool { return m.inScope(n.id, n.site) })
	meant = prefer(meant, func(n *network) bool { return strings.EqualFold(n.name, e.network) || n.id == e.network })
	meant = prefer(meant, func(n *network) bool { return e.site != "" && strings.EqualFold(n.site, e.site) })
	meant = prefer(meant, func(n *network) bool { return n.port == e.port })
	for _, n := range all {
		if !slices.Contains(meant, n) {
			others = append(others, n.id)
		}
	}
	return meant, others
}

// placed takes, of a dual-stack row's addresses, the one where a machine is known, or else the one that lies in a network.
func (m *matcher) placed(e entry) entry {
	if len(e.others) == 0 {
		return e
	}
	choices := []entry{e}
	for _, other := range e.others {
		choices = append(choices, e.at(other))
	}
	choices = prefer(choices, func(e entry) bool { return len(m.at(e)) > 0 })
	return prefer(choices, func(e entry) bool {
		meant, _ := m.holders(e)
		return len(meant) > 0
	})[0]
}

// at lists the machines at a row's address.
func (m *matcher) at(e entry) []*machine {
	_, elsewhere := m.holders(e)
	return keep(m.having(collections.FieldAddress, e.address.String()), func(known *machine) bool {
		return !slices.Contains(elsewhere, known.NetworkID) && (e.port == 0 || known.Port == 0 || known.Port == e.port)
	})
}

// find gives the known machine that a row means, or nil if it is a new one.
func (m *matcher) find(e entry) (*machine, error) {
	if byID := m.index[keyFor(collections.FieldID, e.id)]; len(byID) == 1 {
		known := byID[0]
		if known.handAdded() && e.address.IsValid() && (e.address.String() != known.Address || e.port != 0 && e.port != known.Port) {
			return nil, fmt.Errorf("The id is that of %s, and an import changes no address or port. To add another machine, empty the id.", known)
		}
		return known, nil
	}
	if !e.address.IsValid() {
		return m.findByName(e)
	}

	same, by := m.identify(e)
	there := keep(m.at(e), func(known *machine) bool { return !m.leaving[known] })
	if same != nil {
		if len(there) > 0 && !slices.Contains(there, same) {
			return nil, fmt.Errorf("The %s is that of %s, but the address is that of %s.", by, same, there[0])
		}
		return same, nil // it may have moved since the sheet was written
	}
	fitting := keep(there, func(known *machine) bool { return !known.contradicts(e.serial) })
	if len(there) > 0 && len(fitting) == 0 {
		return nil, fmt.Errorf("The serial is %.60q, but %s has the serial %.60q. Correct the row or, if that machine was replaced, delete its record.",
			e.serial, there[0], there[0].serial())
	}
	there = fitting
	there = prefer(there, func(known *machine) bool { return e.hostname != "" && strings.EqualFold(known.Hostname, e.hostname) })
	// A machine that lost its address to another still shows it.
	there = prefer(there, func(known *machine) bool {
		return known.Lifecycle != string(collections.Unreachable) || known.NetworkID != there[0].NetworkID ||
			known.NetworkID != there[len(there)-1].NetworkID
	})
	return only(there)
}

// findByName is for rows without an address, which cannot be new machines.
func (m *matcher) findByName(e entry) (*machine, error) {
	var found []*machine
	for _, given := range []key{{collections.FieldUUID, e.uuid}, {collections.FieldSerial, e.serial}, {collections.FieldHostname, e.hostname}} {
		same := m.having(given.field, given.value)
		if len(same) == 0 {
			same = m.having(labelPrefix+given.field, given.value) // kept by an earlier import
		}
		if len(found) == 0 {
			found = same
		} else if len(same) > 0 {
			both := keep(found, func(known *machine) bool { return slices.Contains(same, known) })
			if len(both) == 0 {
				return nil, fmt.Errorf("The row names %s, but the %s is that of %s.", found[0], given.field, same[0])
			}
			found = both
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("No machine that you can see is known as %.60q, and a new one needs an IP address.", cmp.Or(e.uuid, e.serial, e.hostname, e.id))
	}
	return only(found)
}

func only(found []*machine) (*machine, error) {
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return found[0], nil
	default:
		return nil, fmt.Errorf("The row fits %d machines, such as %s and %s. Give its UUID or serial, or choose a network or site.", len(found), found[0], found[1])
	}
}

// home is the network for a new machine.
func (m *matcher) home(e entry) (*network, error) {
	meant, others := m.holders(e)
	switch {
	case len(meant) == 0 && len(others) > 0:
		return nil, fmt.Errorf("%s is outside the chosen network or site.", e.address)
	case len(meant) == 0:
		return nil, fmt.Errorf("No network that you can see holds %s. Add the network first.", e.address)
	case len(meant) > 1:
		return nil, fmt.Errorf("%s lies in the networks %q and %q. Choose a network or site, or add a column Network.", e.address, meant[0].name, meant[1].name)
	case !meant[0].open:
		return nil, fmt.Errorf("You may not add machines to the network %q.", meant[0].name)
	default:
		return meant[0], collections.CheckHostAddress(meant[0].prefix, e.address)
	}
}
