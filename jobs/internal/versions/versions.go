// Package versions knows which versions of Talos and Kubernetes work together.
package versions

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/compatibility"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"golang.org/x/mod/semver"
)

// Support is the verdict on a pair of versions.
type Support int

// The verdicts. Unknown is no fault of the pair: it is newer than this program, or unreadable.
const (
	Unknown Support = iota
	Supported
	Unsupported
)

// The Talos versions that machinery's table covers.
const (
	oldestInMachinery = "v1.2"
	newestInMachinery = "v1.13"
)

// beyondMachinery gives the first and last Kubernetes version of the Talos versions that it lacks.
var beyondMachinery = map[string][2]string{"v1.14": {"v1.32", "v1.37"}}

// Normal spells a version as "v1.2.3" or "v1.2.3-rc.1". It is empty for text that is no version.
func Normal(version string) string {
	return semver.Canonical("v" + strings.TrimPrefix(strings.TrimSpace(version), "v"))
}

// Compare orders two versions, with or without their "v". Text that is no version comes first.
func Compare(a, b string) int { return semver.Compare(Normal(a), Normal(b)) }

// KubernetesOn says whether a version of Talos supports a version of Kubernetes. Only their minors count.
func KubernetesOn(talos, kubernetes string) Support {
	talos, kubernetes = semver.MajorMinor(Normal(talos)), semver.MajorMinor(Normal(kubernetes))
	if talos == "" || kubernetes == "" {
		return Unknown
	}

	if span, ok := beyondMachinery[talos]; ok {
		return verdict(within(kubernetes, span[0], span[1]))
	}

	if !within(talos, oldestInMachinery, newestInMachinery) {
		return Unknown
	}

	host, err := compatibility.ParseTalosVersion(&machine.VersionInfo{Tag: talos + ".0"})
	if err != nil {
		return Unknown
	}

	guest, err := compatibility.ParseKubernetesVersion(kubernetes + ".0")
	if err != nil {
		return Unknown
	}

	return verdict(guest.SupportedWith(host) == nil)
}

// NewestKubernetesOn is the newest Kubernetes that this program knows and none of
// these versions of Talos refuses, or "" if there is none. Of older minors it knows only the first release.
func NewestKubernetesOn(talos ...string) string {
	newest := Normal(constants.DefaultKubernetesVersion)
	minor, _ := strconv.Atoi(strings.TrimPrefix(semver.MajorMinor(newest), "v1."))

	for ; minor > 0; minor-- {
		if !slices.ContainsFunc(talos, func(version string) bool { return KubernetesOn(version, newest) == Unsupported }) {
			return newest
		}

		newest = "v1." + strconv.Itoa(minor-1) + ".0"
	}

	return ""
}

// newestTalos lists, oldest first, the newest release of each minor version that this program knows.
var newestTalos = []string{"v1.8.4", "v1.9.6", "v1.10.9", "v1.11.6", "v1.12.11", "v1.13.9", "v1.14.0"}

// KnowsTalos reports whether this program knows which Kubernetes versions a version of Talos supports.
func KnowsTalos(version string) bool {
	minor := semver.MajorMinor(Normal(version))
	_, beyond := beyondMachinery[minor]

	return beyond || within(minor, oldestInMachinery, newestInMachinery)
}

// oldestTalos is the first version whose upgrade keeps EPHEMERAL and the node's place in etcd without being asked to.
// The "-0" lets its pre-releases pass.
const oldestTalos = "v1.8.0-0"

// CheckTalosAge refuses a Talos that is too old for this program to change. An unreadable version passes.
func CheckTalosAge(running string) error {
	if Normal(running) != "" && Compare(running, oldestTalos) < 0 {
		return fmt.Errorf("this program changes no node older than Talos 1.8, and one runs %s: bring it there with talosctl upgrade --preserve", Normal(running))
	}

	return nil
}

// CheckTalosStep refuses an upgrade from a Talos that is too old, and one that goes down or skips a minor version.
// It then names the steps to take.
func CheckTalosStep(from, to string) error {
	for _, version := range []string{from, to} {
		if Normal(version) == "" {
			return fmt.Errorf("%q is not a Talos version such as v1.13.9", version)
		}
	}

	if err := CheckTalosAge(from); err != nil {
		return err
	}

	from, to = Normal(from), Normal(to)

	switch first, last := Minor(from), Minor(to); {
	case Compare(to, from) < 0:
		return fmt.Errorf("%s is older than %s, and an upgrade never goes down: a rollback undoes a node's last upgrade", to, from)
	case semver.Major(from) != semver.Major(to):
		return fmt.Errorf("this program knows no way from %s to %s", from, to)
	case last-first > maxStepsNamed:
		return fmt.Errorf("%s is %d minor versions after %s: upgrade one minor version at a time", to, last-first, from)
	case last-first > 1:
		var steps []string
		for minor := first + 1; minor < last; minor++ {
			steps = append(steps, fmt.Sprintf("%s.%d", semver.Major(to), minor))
		}

		return fmt.Errorf("going from %s to %s skips a minor version: upgrade to %s, then to %s", from, to, strings.Join(steps, ", then to "), to)
	default:
		return nil
	}
}

// maxStepsNamed keeps a mistyped version from making an endless list.
const maxStepsNamed = 10

// Minor is the 13 of v1.13.9, and 0 for text that is no version.
func Minor(version string) int {
	version = Normal(version)
	minor, _ := strconv.Atoi(strings.TrimPrefix(semver.MajorMinor(version), semver.Major(version)+"."))

	return minor
}

// TalosTargets lists, oldest first, the newest known release of each minor version that is
// newer than running. CheckTalosStep tells which of them are one step away.
func TalosTargets(running string) []string {
	return slices.DeleteFunc(slices.Clone(newestTalos), func(release string) bool {
		return Normal(running) == "" || Compare(release, running) <= 0
	})
}

func within(version, first, last string) bool {
	return semver.Compare(first, version) <= 0 && semver.Compare(version, last) <= 0
}

func verdict(supported bool) Support {
	if supported {
		return Supported
	}

	return Unsupported
}
