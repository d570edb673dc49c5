package fleetplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

type exporter struct {
	*Fleet
	index machineIndex
	notes []string
}

// Export describes the fleet as it will be once its open intents are done. What a file cannot express is left out
// and named in a note. The whole list is then left out, since --prune would remove what a partial list lacks.
func Export(fleet *Fleet) (file *fleetfile.File, notes []string) {
	e := &exporter{Fleet: fleet, index: indexOf(fleet.machines)}
	file = &fleetfile.File{}

	for _, have := range e.teams {
		if len(withName(e.teams, have.Name)) > 1 {
			e.omit("A team "+have.Name, "another has the same name")
		} else {
			file.Teams = append(file.Teams, fleetfile.Team{Name: have.Name, Members: e.userNames(have.Members)})
		}
	}
	for _, have := range e.networks {
		entry := fleetfile.Network{
			Name: have.Name, CIDR: &have.CIDR, Site: unlessZero(have.Site), Description: unlessZero(have.Description), Shares: e.shareList(have.owned),
		}
		if have.Port != talosx.DefaultPort {
			entry.Port = &have.Port
		}
		file.Networks = append(file.Networks, entry)
	}
	for _, have := range e.clusters {
		file.Clusters = append(file.Clusters, e.cluster(have))
	}

	return file, e.notes
}

func (e *exporter) omit(what, why string) {
	e.notes = append(e.notes, fmt.Sprintf("%s is left out: %s.", what, why))
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}

	return &value
}

func (e *exporter) userNames(ids []string) []string {
	names := []string{}
	for _, id := range ids {
		names = append(names, e.userName(id))
	}
	slices.Sort(names)

	return names
}

func (e *exporter) shareList(parent owned) []fleetfile.Share {
	list := []fleetfile.Share{}
	for _, have := range e.sharesOf(parent.ID) {
		entry := fleetfile.Share{Level: have.Level}
		if have.User != "" {
			entry.User = e.userName(have.User)
		} else if entry.Team = e.teamName(have.Team); len(withName(e.teams, entry.Team)) != 1 {
			e.omit("The list of shares of "+parent.Name, "several teams are called "+entry.Team)

			return nil
		}
		list = append(list, entry)
	}
	slices.SortFunc(list, func(a, b fleetfile.Share) int {
		return cmp.Or(strings.Compare(a.User, b.User), strings.Compare(a.Team, b.Team))
	})

	return list
}

func (e *exporter) cluster(have cluster) fleetfile.Cluster {
	members := filter(e.membersOf(have.ID), func(m machine) bool { return m.Status != collections.Leaving })
	running := have.expectedVersions(members, e.intentsOf(have.ID), func(string) bool { return false })

	return fleetfile.Cluster{
		Name: have.Name, Description: unlessZero(have.Description), Site: unlessZero(have.Site),
		Protected: &have.Protected, RequireSecondApproval: unlessZero(have.RequireSecondApproval),
		Operators: e.userNames(have.Operators), Shares: e.shareList(have.owned), KubernetesEndpoint: unlessZero(have.KubernetesEndpoint),

		TalosVersion:         e.version(collections.FieldTalosVersion, have, running.talos),
		KubernetesVersion:    e.version(collections.FieldKubernetesVersion, have, running.kubernetes),
		MaxKubernetesVersion: unlessZero(have.MaxKubernetesVersion), InstallerRegistry: unlessZero(have.InstallerRegistry),

		Gates: have.Gates, AfterNodeHook: unlessZero(have.AfterNodeHook),
		Patches: e.patchList(have, members), Members: e.memberList(have, members),
	}
}

func (e *exporter) version(field string, have cluster, running versionSet) *string {
	if len(running) == 1 {
		return &running[0]
	}
	if len(running) > 1 {
		e.omit(fmt.Sprintf("The %s of %s", field, have.Name), "it runs "+strings.Join(running, " and "))
	}

	return nil
}

func (e *exporter) memberList(have cluster, members []machine) []fleetfile.Member {
	list := []fleetfile.Member{}
	for _, m := range members {
		ref, unique := e.index.referenceTo(m)
		if !unique || m.Role == "" {
			e.omit("The list of members of "+have.Name, m.label()+" has no known role, or cannot be told from another machine")

			return nil
		}
		list = append(list, fleetfile.Member{Ref: ref, Role: m.Role})
	}

	return list
}

func (e *exporter) patchList(have cluster, members []machine) []fleetfile.Patch {
	list, what := []fleetfile.Patch{}, "The list of patches of "+have.Name
	if !have.isEditor() {
		e.omit(what, "only its editors read them")

		return nil
	}

	for _, p := range e.patchesOf(have.ID) {
		entry := fleetfile.Patch{Name: p.Name, Role: p.Role, Body: p.Body}
		if p.Machine != "" {
			m, stays := find(members, func(m machine) bool { return m.ID == p.Machine })
			if !stays {
				continue
			}
			ref, unique := e.index.referenceTo(m)
			if !unique {
				e.omit(what, m.label()+" cannot be told from another machine")

				return nil
			}
			entry.Machine = &ref
		}
		if field := machineconfig.SecretIn(p.Body); field != "" {
			e.omit(what, fmt.Sprintf("%s in the patch %s is a secret, for which it should have ${secret:NAME}", field, p.Name))

			return nil
		}
		list = append(list, entry)
	}

	return list
}
