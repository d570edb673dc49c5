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
	// canAdd is whether the caller may add machines to it.
	canAdd bool
}

// key is a value by which machines are looked up.
type key struct{ field, value string }

func keyFor(field, value string) key { return key{field, strings.ToLower(clean(value))} }

// matcher finds the known machine that a row refers to, or the network for a new one.
type matcher struct {
	options  Options
	networks []*network
	index    map[key][]*machine
	// shared holds the serials and UUIDs that rows give for several addresses, as for a chassis.
	shared map[key]bool
	// moving holds the machines that a row moves, whose address another row may take.
	moving map[*machine]bool
}

func newMatcher(visible *view, options Options, entries []entry) (*matcher, error) {
	m := &matcher{options: options, index: map[key][]*machine{}, shared: map[key]bool{}, moving: map[*machine]bool{}}
	caller := options.Request.Auth
	creates := collections.IsAdmin(caller) || caller.GetString(collections.FieldRole) == collections.RoleMember
	for _, record := range visible.networks {
		stored := collections.AsNetwork(record)
		prefix, err := stored.Prefix()
		if err != nil {
			return nil, err
		}
		m.networks = append(m.networks, &network{
			id: stored.Id, name: stored.Name(), site: stored.Site(), prefix: prefix, port: int(stored.Port()),
			canAdd: creates && collections.CanEdit(caller, record),
		})
	}
	slices.SortFunc(m.networks, func(a, b *network) int { return cmp.Compare(a.name, b.name) })
	if options.Network != "" && visible.networks[options.Network] == nil {
		return nil, apierr.Refusal("No network that you can see has the id %.60q.", options.Network)
	}

	for _, known := range visible.machines {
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
	m.findSharedAndMoving(entries)
	return m, nil
}

func filter[T any](list []T, test func(T) bool) []T {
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
	if kept := filter(list, test); len(kept) > 0 {
		return kept
	}
	return list
}

func (m *matcher) inScope(networkID, site string) bool {
	return (m.options.Network == "" || networkID == m.options.Network) && (m.options.Site == "" || strings.EqualFold(site, m.options.Site))
}

func (m *matcher) machinesWith(field, value string) []*machine {
	return filter(m.index[keyFor(field, value)], func(known *machine) bool { return m.inScope(known.NetworkID, known.Site) })
}

// networksFor returns the networks that best fit a row, and the ids of the others that contain its address.
func (m *matcher) networksFor(e entry) (candidates []*network, others []string) {
	all := filter(m.networks, func(n *network) bool { return n.prefix.Contains(e.address) })
	candidates = filter(all, func(n *network) bool { return m.inScope(n.id, n.site) })
	candidates = prefer(candidates, func(n *network) bool { return strings.EqualFold(n.name, e.network) || n.id == e.network })
	candidates = prefer(candidates, func(n *network) bool { return e.site != "" && strings.EqualFold(n.site, e.site) })
	candidates = prefer(candidates, func(n *network) bool { return n.port == e.port })
	for _, n := range all {
		if !slices.Contains(candidates, n) {
			others = append(others, n.id)
		}
	}
	return candidates, others
}

// chooseAddress picks one of a dual-stack row's addresses: that of a known machine, or else one inside a network.
func (m *matcher) chooseAddress(e entry) entry {
	if len(e.others) == 0 {
		return e
	}
	choices := []entry{e}
	for _, other := range e.others {
		choices = append(choices, e.withAddress(other))
	}
	choices = prefer(choices, func(e entry) bool { return len(m.machinesAt(e)) > 0 })
	return prefer(choices, func(e entry) bool {
		candidates, _ := m.networksFor(e)
		return len(candidates) > 0
	})[0]
}

// machinesAt lists the machines at a row's address.
func (m *matcher) machinesAt(e entry) []*machine {
	_, elsewhere := m.networksFor(e)
	return filter(m.machinesWith(collections.FieldAddress, e.address.String()), func(known *machine) bool {
		return !slices.Contains(elsewhere, known.NetworkID) && (e.port == 0 || known.Port == 0 || known.Port == e.port)
	})
}

// find returns the known machine that a row refers to, or nil if the machine is new.
func (m *matcher) find(e entry) (*machine, error) {
	if byID := m.index[keyFor(collections.FieldID, e.id)]; len(byID) == 1 {
		known := byID[0]
		if known.handAdded() && e.address.IsValid() && (e.address.String() != known.Address || e.port != 0 && e.port != known.Port) {
			return nil, fmt.Errorf("The id is that of %s, and an import changes no address or port. To add another machine, empty the id.", known)
		}
		return known, nil
	}
	if !e.address.IsValid() {
		return m.findWithoutAddress(e)
	}

	same, by := m.identify(e)
	atAddress := filter(m.machinesAt(e), func(known *machine) bool { return !m.moving[known] })
	if same != nil {
		if len(atAddress) > 0 && !slices.Contains(atAddress, same) {
			return nil, fmt.Errorf("The %s is that of %s, but the address is that of %s.", by, same, atAddress[0])
		}
		return same, nil // it may have moved since the sheet was written
	}
	fitting := filter(atAddress, func(known *machine) bool { return !known.contradicts(e.serial) })
	if len(atAddress) > 0 && len(fitting) == 0 {
		return nil, fmt.Errorf("The serial is %.60q, but %s has the serial %.60q. Correct the row or, if that machine was replaced, delete its record.",
			e.serial, atAddress[0], atAddress[0].serial())
	}
	atAddress = fitting
	atAddress = prefer(atAddress, func(known *machine) bool { return e.hostname != "" && strings.EqualFold(known.Hostname, e.hostname) })
	// An unreachable machine keeps its address even after another in its network has taken it.
	atAddress = prefer(atAddress, func(known *machine) bool {
		return known.Lifecycle != string(collections.Unreachable) || known.NetworkID != atAddress[0].NetworkID ||
			known.NetworkID != atAddress[len(atAddress)-1].NetworkID
	})
	return singleMatch(atAddress)
}

// findWithoutAddress is for rows without an address, which cannot be new machines.
func (m *matcher) findWithoutAddress(e entry) (*machine, error) {
	var found []*machine
	for _, given := range []key{{collections.FieldUUID, e.uuid}, {collections.FieldSerial, e.serial}, {collections.FieldHostname, e.hostname}} {
		same := m.machinesWith(given.field, given.value)
		if len(same) == 0 {
			same = m.machinesWith(labelPrefix+given.field, given.value) // kept by an earlier import
		}
		if len(found) == 0 {
			found = same
		} else if len(same) > 0 {
			both := filter(found, func(known *machine) bool { return slices.Contains(same, known) })
			if len(both) == 0 {
				return nil, fmt.Errorf("The row names %s, but the %s is that of %s.", found[0], given.field, same[0])
			}
			found = both
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("No machine that you can see is known as %.60q, and a new one needs an IP address.", cmp.Or(e.uuid, e.serial, e.hostname, e.id))
	}
	return singleMatch(found)
}

func singleMatch(found []*machine) (*machine, error) {
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return found[0], nil
	default:
		return nil, fmt.Errorf("The row fits %d machines, such as %s and %s. Give its UUID or serial, or choose a network or site.", len(found), found[0], found[1])
	}
}

// targetNetwork returns the network for a new machine.
func (m *matcher) targetNetwork(e entry) (*network, error) {
	candidates, others := m.networksFor(e)
	switch {
	case len(candidates) == 0 && len(others) > 0:
		return nil, fmt.Errorf("%s is outside the chosen network or site.", e.address)
	case len(candidates) == 0:
		return nil, fmt.Errorf("No network that you can see holds %s. Add the network first.", e.address)
	case len(candidates) > 1:
		return nil, fmt.Errorf("%s lies in the networks %q and %q. Choose a network or site, or add a column Network.", e.address, candidates[0].name, candidates[1].name)
	case !candidates[0].canAdd:
		return nil, fmt.Errorf("You may not add machines to the network %q.", candidates[0].name)
	default:
		return candidates[0], collections.CheckHostAddress(candidates[0].prefix, e.address)
	}
}
