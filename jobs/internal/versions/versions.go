// Package versions knows which versions of Talos and Kubernetes work together.
package versions

import (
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

func within(version, first, last string) bool {
	return semver.Compare(first, version) <= 0 && semver.Compare(version, last) <= 0
}

func verdict(supported bool) Support {
	if supported {
		return Supported
	}

	return Unsupported
}
