package talosupgrade

import (
	"slices"
	"strings"
)

// successors maps each renamed extension to the one that an Image Factory substitutes for it in newer releases.
var successors = map[string]string{
	"amdgpu-firmware":                "amdgpu",
	"gasket":                         "gasket-driver",
	"i915-ucode":                     "i915",
	"nonfree-kmod-nvidia":            "nonfree-kmod-nvidia-lts",
	"nvidia-container-toolkit":       "nvidia-container-toolkit-lts",
	"nvidia-fabricmanager":           "nvidia-fabric-manager-lts",
	"nvidia-open-gpu-kernel-modules": "nvidia-open-gpu-kernel-modules-lts",
	"talos-vmtoolsd":                 "vmtoolsd-guest-agent",
	"usb-modem":                      "usb-modem-drivers",
	"v4l-uvc":                        "v4l-uvc-drivers",
	"xe-guest-utilities":             "xen-guest-agent",
}

// lostExtensions lists the extensions of before that are missing from after, allowing for renames.
func lostExtensions(before, after []string) []string {
	// The table has the names of images, and an extension may spell its own with other dashes.
	undashed := strings.NewReplacer("-", "").Replace

	return slices.DeleteFunc(without(before, after), func(old string) bool {
		successor, renamed := successors[old]

		return renamed && slices.ContainsFunc(after, func(name string) bool { return undashed(name) == undashed(successor) })
	})
}
