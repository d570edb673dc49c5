package fleetplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/talosx"
)

const maxNamed = 5

// serviceSuffix follows the name or id of a service account, which needs no email.
const serviceSuffix = "@service"

// findUser ignores case, except to tell apart two users whose emails differ in nothing else.
func (f *Fleet) findUser(name string) (user, error) {
	if exact, ok := find(f.users, func(u user) bool { return u.Email != "" && u.Email == name }); ok {
		return exact, nil
	}

	return f.findUserInAnyCase(name)
}

func (f *Fleet) findUserInAnyCase(name string) (user, error) {
	found := filter(f.users, func(u user) bool { return u.Email != "" && sameName(u.Email, name) || u.ID+serviceSuffix == name })
	if len(found) == 0 {
		found = filter(f.users, func(u user) bool { return u.Service && sameName(u.Name+serviceSuffix, name) })
	}

	switch len(found) {
	case 0:
		return user{}, fmt.Errorf("there is no user %q; an admin must add the user first", name)
	case 1:
		return found[0], nil
	default:
		return user{}, fmt.Errorf("%q matches %d users; write one of %s", name, len(found), listFew(found, func(u user) string { return u.ID + serviceSuffix }))
	}
}

// userName returns a name by which findUser finds this user. It falls back on the id
// where the name is not valid in a file, or differs from another user's only in case.
func (f *Fleet) userName(id string) string {
	known, _ := find(f.users, func(u user) bool { return u.ID == id })
	name := cmp.Or(known.Email, known.Name+serviceSuffix)
	if found, err := f.findUserInAnyCase(name); err != nil || found.ID != id || strings.ContainsAny(name, " \t,;<>") || strings.Count(name, "@") > 1 {
		return id + serviceSuffix
	}

	return name
}

func (f *Fleet) teamName(id string) string {
	known, _ := find(f.teams, func(t team) bool { return t.ID == id })

	return cmp.Or(known.Name, id)
}

// machineIndex finds machines by a reference with one part: a UUID, serial, hostname or address.
type machineIndex map[fleetfile.Ref][]machine

func indexOf(machines []machine) machineIndex {
	x := machineIndex{}
	for _, m := range machines {
		for _, key := range m.keys() {
			x[key] = append(x[key], m)
		}
	}

	return x
}

// keysOf splits a reference into its parts, without regard to case.
func keysOf(ref fleetfile.Ref) []fleetfile.Ref {
	fold := func(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

	return filter([]fleetfile.Ref{{UUID: fold(ref.UUID)}, {Serial: fold(ref.Serial)}, {Hostname: fold(ref.Hostname)}, {Address: fold(ref.Address)}},
		func(key fleetfile.Ref) bool { return key != fleetfile.Ref{} })
}

func (m machine) keys() []fleetfile.Ref {
	keys := keysOf(fleetfile.Ref{UUID: m.UUID, Serial: m.Serial, Hostname: m.Hostname, Address: m.Address})
	for _, address := range m.Addresses {
		if key := (fleetfile.Ref{Address: address}); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}

	return keys
}

func (x machineIndex) matching(ref fleetfile.Ref) []machine {
	wanted := keysOf(ref)
	if len(wanted) == 0 {
		return nil
	}

	return filter(x[wanted[0]], func(m machine) bool { return m.matches(ref) })
}

// matches reports whether the machine has all that ref gives.
func (m machine) matches(ref fleetfile.Ref) bool {
	has := m.keys()

	return !slices.ContainsFunc(keysOf(ref), func(key fleetfile.Ref) bool { return !slices.Contains(has, key) })
}

// referenceTo returns the most stable reference that matches only m.
func (x machineIndex) referenceTo(m machine) (fleetfile.Ref, bool) {
	uuid := m.UUID
	if !talosx.UsableUUID(uuid) {
		uuid = ""
	}

	return find([]fleetfile.Ref{
		{UUID: uuid},
		{Hostname: m.Hostname},
		{Address: m.Address},
		{Serial: m.Serial},
		{UUID: uuid, Serial: m.Serial, Hostname: m.Hostname, Address: m.Address},
	}, func(ref fleetfile.Ref) bool { return len(x.matching(ref)) == 1 })
}

// listFew names the first few items, and counts the rest.
func listFew[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), maxNamed)] {
		names = append(names, name(item))
	}
	if len(items) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(items)-maxNamed))
	}

	return strings.Join(names, ", ")
}
