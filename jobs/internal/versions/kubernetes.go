package versions

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"golang.org/x/mod/semver"
)

// kubernetesRelease is a version that can be an image's tag.
var kubernetesRelease = regexp.MustCompile(`^v?1\.\d{1,2}\.\d+(-[0-9A-Za-z.]+)?$`)

// CheckKubernetesTarget says why a cluster on these versions of Talos cannot go from running to target,
// which may be several minors ahead. The ceiling may be empty. A Talos that this program does not know refuses nothing.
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
				return fmt.Errorf("a node runs Talos %s, which does not support Kubernetes %s%s", Normal(host), semver.MajorMinor(release), adviceOn(host, release))
			}
		}
	}

	return nil
}

func adviceOn(talos, release string) string {
	for minor := kubernetesMinor(release) - 1; minor > 0; minor-- {
		if KubernetesOn(talos, knownRelease(minor)) == Supported {
			return fmt.Sprintf(": go no further than v1.%d, or upgrade Talos first", minor)
		}
	}

	return ""
}

// checkCeiling lets a ceiling that names only a minor admit all of its releases.
func checkCeiling(target, ceiling string) error {
	if ceiling == "" {
		return nil
	}

	if Normal(ceiling) == "" {
		return fmt.Errorf("the cluster's max_kubernetes_version, %q, is not a version such as 1.34", ceiling)
	}

	compared := target
	if strings.Count(ceiling, ".") < 2 {
		compared = semver.MajorMinor(target)
	}

	if Compare(compared, ceiling) > 0 {
		return fmt.Errorf("%s is above the cluster's ceiling for Kubernetes: its max_kubernetes_version is %s", target, ceiling)
	}

	return nil
}

// KubernetesPath lists the releases to go through, one a minor, with target last. Via chooses those on the way.
func KubernetesPath(running, target string, via []string) ([]string, error) {
	switch {
	case !IsKubernetes(running):
		return nil, fmt.Errorf("the running Kubernetes version cannot be read from %q", running)
	case !isKubernetesRelease(target):
		return nil, fmt.Errorf("the version %q is not a Kubernetes release such as v1.35.2", target)
	case Compare(target, running) < 0:
		return nil, fmt.Errorf("the cluster runs Kubernetes %s, and cannot go down to %s", Normal(running), Normal(target))
	}

	first, last := kubernetesMinor(running), kubernetesMinor(target)
	chosen := map[int]string{last: Normal(target)}

	for _, release := range via {
		switch minor := kubernetesMinor(release); {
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

	newest := kubernetesMinor(constants.DefaultKubernetesVersion)
	for _, span := range beyondMachinery {
		newest = max(newest, kubernetesMinor(span[1]))
	}

	var targets []string

	for minor := kubernetesMinor(running); minor <= newest; minor++ {
		if release := knownRelease(minor); Compare(release, running) > 0 {
			targets = append(targets, release)
		}
	}

	return targets
}

// MinorsApart counts the minor versions of Kubernetes from one version up to another.
func MinorsApart(from, to string) int { return kubernetesMinor(to) - kubernetesMinor(from) }

// IsKubernetes reports whether what a component reports, or its image's tag, can be read as a version of Kubernetes.
func IsKubernetes(version string) bool { return semver.Major(Normal(version)) == "v1" }

func isKubernetesRelease(version string) bool {
	return kubernetesRelease.MatchString(strings.TrimSpace(version)) && Normal(version) != ""
}

func kubernetesMinor(version string) int {
	minor, _ := strconv.Atoi(strings.TrimPrefix(semver.MajorMinor(Normal(version)), "v1."))

	return minor
}

// knownRelease is the newest release of a minor that is sure to exist.
func knownRelease(minor int) string {
	if minor == kubernetesMinor(constants.DefaultKubernetesVersion) {
		return Normal(constants.DefaultKubernetesVersion)
	}

	return fmt.Sprintf("v1.%d.0", minor)
}
