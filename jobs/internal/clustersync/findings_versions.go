package clustersync

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/internal/versions"
)

// maxNamed is how many nodes a message names.
const maxNamed = 3

// byVersion lists who runs each version.
type byVersion map[string][]string

func (b byVersion) add(version, who string) {
	if version = cmp.Or(versions.Normal(version), version); version != "" && !slices.Contains(b[version], who) {
		b[version] = append(b[version], who)
	}
}

func (b byVersion) sorted() []string {
	return slices.SortedFunc(maps.Keys(b), func(x, y string) int { return cmp.Or(versions.Compare(x, y), strings.Compare(x, y)) })
}

func (b byVersion) String() string {
	var parts []string
	for _, version := range b.sorted() {
		parts = append(parts, version+" on "+someOf(b[version]))
	}

	return strings.Join(parts, "; ")
}

func someOf(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}

	return strings.Join(names, ", ")
}

// checkVersions looks only at the members that answer, since what the others last ran may be out of date.
func (d *decision) checkVersions(f *findings) {
	talos, kubernetes := byVersion{}, byVersion{}
	kubernetesOn := map[string]byVersion{}
	server := d.observation.KubernetesVersion

	kubernetes.add(server, "the API server")

	for _, m := range d.members {
		if m.node == nil {
			continue
		}

		talos.add(m.node.Version, m.label())

		if kubernetesOn[m.node.Version] == nil {
			kubernetesOn[m.node.Version] = byVersion{}
		}

		if m.kubernetes != nil {
			kubernetes.add(m.kubernetes.KubeletVersion, m.label())
			kubernetesOn[m.node.Version].add(m.kubernetes.KubeletVersion, m.label())
		}

		if m.role() == collections.ControlPlane {
			kubernetesOn[m.node.Version].add(server, m.label())
		}
	}

	if len(talos) > 1 {
		f.add(collections.FindingTalosVersionsMixed, "", "The nodes run different versions of Talos: "+talos.String()+".")
	}

	if len(kubernetes) > 1 {
		f.add(collections.FindingKubernetesVersionsMixed, "", "The cluster runs different versions of Kubernetes: "+kubernetes.String()+".")
	}

	if server == "" && d.observation.Kubernetes.Read {
		f.add(collections.FindingVersionsUnknown, "", "The Kubernetes API server did not report its version.")
	}

	for _, version := range slices.Sorted(maps.Keys(kubernetesOn)) {
		checkPairs(f, version, kubernetesOn[version])
	}
}

func checkPairs(f *findings, talos string, kubernetes byVersion) {
	for _, version := range kubernetes.sorted() {
		nodes := someOf(kubernetes[version])

		switch versions.KubernetesOn(talos, version) {
		case versions.Unsupported:
			f.add(collections.FindingVersionsUnsupported, "",
				fmt.Sprintf("Talos %s does not support Kubernetes %s, on %s.", talos, version, nodes))
		case versions.Unknown:
			f.addManual(collections.FindingVersionsUnknown, "",
				fmt.Sprintf("It is not known whether Talos %s supports Kubernetes %s, on %s.", talos, version, nodes),
				"Look the pair up in Talos's support matrix, and update Talos Manager.")
		case versions.Supported:
		}
	}
}
