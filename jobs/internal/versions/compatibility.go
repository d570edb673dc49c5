package versions

import (
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/compatibility"
	"github.com/siderolabs/talos/pkg/machinery/constants"
)

// Support says whether a version of Talos supports a version of Kubernetes.
type Support int

// Unknown means that a version is unreadable, or newer than this program.
const (
	Unknown Support = iota
	Supported
	Unsupported
)

// minorRange is a range of minor versions, both ends included.
type minorRange struct{ first, last string }

func (r minorRange) contains(version string) bool {
	return Compare(r.first, MajorMinor(version)) <= 0 && Compare(MajorMinor(version), r.last) <= 0
}

var (
	// inMachinery are the Talos versions that machinery's compatibility table covers.
	inMachinery = minorRange{"v1.2", "v1.13"}
	// beyondMachinery gives the Kubernetes versions that each newer Talos supports.
	beyondMachinery = map[string]minorRange{"v1.14": {"v1.32", "v1.37"}}
)

// KnowsTalos reports whether this program knows which Kubernetes versions a version of Talos supports.
func KnowsTalos(version string) bool {
	_, beyond := beyondMachinery[MajorMinor(version)]

	return beyond || inMachinery.contains(version)
}

// KubernetesOn says whether a version of Talos supports a version of Kubernetes. Only their minor versions count.
func KubernetesOn(talos, kubernetes string) Support {
	if !KnowsTalos(talos) || Normal(kubernetes) == "" {
		return Unknown
	}

	if supported, ok := beyondMachinery[MajorMinor(talos)]; ok {
		return supportedIf(supported.contains(kubernetes))
	}

	host, err := compatibility.ParseTalosVersion(&machine.VersionInfo{Tag: MajorMinor(talos) + ".0"})
	if err != nil {
		return Unknown
	}

	guest, err := compatibility.ParseKubernetesVersion(MajorMinor(kubernetes) + ".0")
	if err != nil {
		return Unknown
	}

	return supportedIf(guest.SupportedWith(host) == nil)
}

// NewestKubernetesOn returns the newest known Kubernetes release that none of these
// versions of Talos refuses, or "" if there is none.
func NewestKubernetesOn(talos ...string) string {
	for minor := Minor(constants.DefaultKubernetesVersion); minor > 0; minor-- {
		release := knownRelease(minor)
		if !slices.ContainsFunc(talos, func(version string) bool { return KubernetesOn(version, release) == Unsupported }) {
			return release
		}
	}

	return ""
}

func supportedIf(supported bool) Support {
	if supported {
		return Supported
	}

	return Unsupported
}
