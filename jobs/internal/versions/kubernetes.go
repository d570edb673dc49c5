package versions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
)

// maxKubernetesMinor keeps a mistyped version from making an endless upgrade path.
const maxKubernetesMinor = 99

// CheckKubernetesTarget says why a cluster on these versions of Talos cannot go from running to target, which may be
// several minor versions ahead. The ceiling may be empty. Talos versions that this program does not know are ignored.
func CheckKubernetesTarget(running, target, ceiling string, talos ...string) error {
	path, err := KubernetesPath(running, target, nil)
	if err != nil {
		return err
	}

	if err := checkCeiling(Normal(target), strings.TrimSpace(ceiling)); err != nil {
		return err
	}

	for _, release := range slices.Backward(path) {
		for _, host := range talos {
			if KubernetesOn(host, release) == Unsupported {
				return fmt.Errorf("a node runs Talos %s, which does not support Kubernetes %s%s", Normal(host), MajorMinor(release), newestSupportedHint(host, release))
			}
		}
	}

	return nil
}

func newestSupportedHint(talos, release string) string {
	for minor := Minor(release) - 1; minor > 0; minor-- {
		if KubernetesOn(talos, knownRelease(minor)) == Supported {
			return fmt.Sprintf(": go no further than v1.%d, or upgrade Talos first", minor)
		}
	}

	return ""
}

// checkCeiling refuses a target above the ceiling. A ceiling such as "1.34" allows every 1.34 release.
func checkCeiling(target, ceiling string) error {
	if ceiling == "" {
		return nil
	}

	if Normal(ceiling) == "" {
		return fmt.Errorf("the cluster's max_kubernetes_version, %q, is not a version such as 1.34", ceiling)
	}

	compared := target
	if !IsRelease(ceiling) {
		compared = MajorMinor(target)
	}

	if Compare(compared, ceiling) > 0 {
		return fmt.Errorf("%s is above the cluster's ceiling for Kubernetes: its max_kubernetes_version is %s", target, ceiling)
	}

	return nil
}

// KubernetesPath lists the releases to upgrade through, one for each minor version, with target last.
// via may choose the releases before target.
func KubernetesPath(running, target string, via []string) ([]string, error) {
	switch {
	case !IsKubernetes(running):
		return nil, fmt.Errorf("the running Kubernetes version cannot be read from %q", running)
	case !isKubernetesRelease(target):
		return nil, fmt.Errorf("the version %q is not a Kubernetes release such as v1.35.2", target)
	case Compare(target, running) < 0:
		return nil, fmt.Errorf("the cluster runs Kubernetes %s, and cannot go down to %s", Normal(running), Normal(target))
	}

	first, last := Minor(running), Minor(target)
	chosen := map[int]string{last: Normal(target)}

	for _, release := range via {
		switch minor := Minor(release); {
		case !isKubernetesRelease(release):
			return nil, fmt.Errorf("via has %q, which is not a Kubernetes release such as v1.35.2", release)
		case minor >= last:
			return nil, fmt.Errorf("via has %s, which is not of a minor version before %s", release, Normal(target))
		case chosen[minor] != "":
			return nil, fmt.Errorf("via has two releases of v1.%d", minor)
		default:
			chosen[minor] = Normal(release)
		}
	}

	var path []string

	for minor := min(first+1, last); minor <= last; minor++ {
		if chosen[minor] == "" {
			chosen[minor] = knownRelease(minor)
		}

		path = append(path, chosen[minor])
	}

	return path, nil
}

// KubernetesTargets lists, oldest first, one release of each minor that this program knows, if it is newer than running.
func KubernetesTargets(running string) []string {
	if !IsKubernetes(running) {
		return nil
	}

	newest := Minor(constants.DefaultKubernetesVersion)
	for _, supported := range beyondMachinery {
		newest = max(newest, Minor(supported.last))
	}

	var targets []string

	for minor := Minor(running); minor <= newest; minor++ {
		if release := knownRelease(minor); Compare(release, running) > 0 {
			targets = append(targets, release)
		}
	}

	return targets
}

// MinorsApart counts the minor versions of Kubernetes from one version up to another.
func MinorsApart(from, to string) int { return Minor(to) - Minor(from) }

// IsKubernetes reports whether a component's version or image tag can be a version of Kubernetes.
func IsKubernetes(version string) bool { return major(version) == 1 }

// isKubernetesRelease reports whether version can be the tag of a Kubernetes image. A tag has no "+".
func isKubernetesRelease(version string) bool {
	return IsRelease(version) && IsKubernetes(version) && Minor(version) <= maxKubernetesMinor && !strings.Contains(version, "+")
}

// knownRelease is the newest release of a minor that is sure to exist.
func knownRelease(minor int) string {
	if minor == Minor(constants.DefaultKubernetesVersion) {
		return Normal(constants.DefaultKubernetesVersion)
	}

	return fmt.Sprintf("v1.%d.0", minor)
}
