package upgradeoptions

import (
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
)

// clusterVersions is what a cluster runs. Each list has its distinct versions, oldest first.
type clusterVersions struct {
	talos, kubernetes []string
	ceiling           string
}

// withVersion adds a version to a sorted list, unless it is unreadable or already there.
func withVersion(list []string, version string) []string {
	version = versions.Normal(version)
	if i, found := slices.BinarySearchFunc(list, version, versions.Compare); version != "" && !found {
		return slices.Insert(list, i, version)
	}

	return list
}

func (s clusterVersions) talosChoices() intent.Choices {
	return choices("Talos", s.talos, versions.TalosTargets, s.checkTalos)
}

func (s clusterVersions) kubernetesChoices() intent.Choices {
	return choices("Kubernetes", s.kubernetes, versions.KubernetesTargets, s.checkKubernetes)
}

// choices offers the known newer releases, and the one that an unfinished upgrade has reached.
// check returns a warning about a target, or an error if the target is refused.
func choices(name string, running []string, newer func(string) []string, check func(string) (string, error)) intent.Choices {
	offer := intent.Choices{Targets: []intent.Target{}}
	if len(running) == 0 {
		offer.Reason = "No sync has read the running version of " + name + "."

		return offer
	}

	offer.Running = running[0]
	releases := newer(offer.Running)

	if len(running) > 1 {
		releases = withVersion(releases, running[len(running)-1])
	}

	for _, release := range releases {
		warning, err := check(release)
		if err != nil {
			warning = err.Error()
		}

		offer.Targets = append(offer.Targets, intent.Target{Version: release, Allowed: err == nil, Reason: warning})
	}

	// Suggest the smallest step. It completes an unfinished upgrade, and takes the last patch release before the next minor version.
	if i := slices.IndexFunc(offer.Targets, func(target intent.Target) bool { return target.Allowed }); i >= 0 {
		offer.Targets[i].Suggested = true
	}

	return offer
}

func (s clusterVersions) checkTalos(target string) (string, error) {
	for _, running := range s.talos {
		if err := versions.CheckTalosStep(running, target); err != nil {
			return "", err
		}
	}

	for _, kubernetes := range s.kubernetes {
		if versions.KubernetesOn(target, kubernetes) == versions.Unsupported {
			return "", fmt.Errorf("Talos %s does not support Kubernetes %s, which this cluster runs", versions.MajorMinor(target), kubernetes)
		}
	}

	if len(s.kubernetes) == 0 {
		return "the running version of Kubernetes is unknown, so only the plan can tell whether it is compatible", nil
	}

	return unknownTalosWarning(target), nil
}

func (s clusterVersions) checkKubernetes(target string) (string, error) {
	for _, talos := range s.talos {
		if err := versions.CheckTalosAge(talos); err != nil {
			return "", err
		}
	}

	if newest := s.kubernetes[len(s.kubernetes)-1]; versions.Compare(target, newest) < 0 {
		return "", fmt.Errorf("part of the cluster runs Kubernetes %s, and cannot go down to %s", newest, target)
	}

	if err := versions.CheckKubernetesTarget(s.kubernetes[0], target, s.ceiling, s.talos...); err != nil {
		return "", err
	}

	return unknownTalosWarning(s.talos...), nil
}

func unknownTalosWarning(talos ...string) string {
	for _, version := range talos {
		if !versions.KnowsTalos(version) {
			return fmt.Sprintf("this program does not know which Kubernetes versions Talos %s supports, so the upgrade needs acknowledge_unknown", version)
		}
	}

	return ""
}
