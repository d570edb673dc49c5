package upgradeoptions

import (
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
)

// standing is what a cluster runs. Each list has its distinct versions, oldest first.
type standing struct {
	talos, kubernetes []string
	ceiling           string
}

// withVersion adds a version to such a list, unless it is unreadable.
func withVersion(list []string, version string) []string {
	version = versions.Normal(version)
	if i, found := slices.BinarySearchFunc(list, version, versions.Compare); version != "" && !found {
		return slices.Insert(list, i, version)
	}

	return list
}

func (s standing) talosChoices() intent.Choices {
	return choices("Talos", s.talos, versions.TalosTargets, s.judgeTalos)
}

func (s standing) kubernetesChoices() intent.Choices {
	return choices("Kubernetes", s.kubernetes, versions.KubernetesTargets, s.judgeKubernetes)
}

// choices offers the known releases ahead, and the one that an unfinished upgrade has reached.
// Judge returns what to mind of a target, or why it is refused.
func choices(name string, running []string, ahead func(string) []string, judge func(string) (string, error)) intent.Choices {
	offer := intent.Choices{Targets: []intent.Target{}}
	if len(running) == 0 {
		offer.Reason = "No sync has read the running version of " + name + "."

		return offer
	}

	offer.Running = running[0]
	releases := ahead(offer.Running)

	if len(running) > 1 {
		releases = withVersion(releases, running[len(running)-1])
	}

	for _, release := range releases {
		caution, err := judge(release)
		if err != nil {
			caution = err.Error()
		}

		offer.Targets = append(offer.Targets, intent.Target{Version: release, Allowed: err == nil, Reason: caution})
	}

	// The shortest step: it finishes what was begun, and takes a minor's last patch before the next minor.
	if i := slices.IndexFunc(offer.Targets, func(target intent.Target) bool { return target.Allowed }); i >= 0 {
		offer.Targets[i].Suggested = true
	}

	return offer
}

func (s standing) judgeTalos(target string) (string, error) {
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
		return "the running version of Kubernetes is unknown, so only the plan can tell whether it suits", nil
	}

	return cautionOfUnknown(target), nil
}

func (s standing) judgeKubernetes(target string) (string, error) {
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

	return cautionOfUnknown(s.talos...), nil
}

func cautionOfUnknown(talos ...string) string {
	for _, version := range talos {
		if !versions.KnowsTalos(version) {
			return fmt.Sprintf("this program does not know which Kubernetes suits Talos %s, so the upgrade needs acknowledge_unknown", version)
		}
	}

	return ""
}
