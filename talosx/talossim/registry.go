package talossim

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	plainInstaller = "ghcr.io/siderolabs/installer"
	publicFactory  = "factory.talos.dev"
)

// renamedExtensions are what the Image Factory puts in place of an extension that a version of Talos no longer has.
var renamedExtensions = map[string]struct {
	name  string
	since uint64
}{
	"xe-guest-utilities":             {"xen-guest-agent", 8},
	"nvidia-container-toolkit":       {"nvidia-container-toolkit-lts", 8},
	"nvidia-open-gpu-kernel-modules": {"nvidia-open-gpu-kernel-modules-lts", 8},
	"nonfree-kmod-nvidia":            {"nonfree-kmod-nvidia-lts", 8},
	"nvidia-fabricmanager":           {"nvidia-fabric-manager-lts", 8},
	"i915-ucode":                     {"i915", 9},
	"amdgpu-firmware":                {"amdgpu", 9},
}

// installerImage captures the platform, secure boot and schematic of an Image Factory image, and the tag of any.
var installerImage = regexp.MustCompile(
	`(?:(?:/(?:([a-z0-9-]+)-)?installer(-secureboot)?)?/([0-9a-f]{64}))?:(v[^:@/]+)(?:@sha256:[0-9a-f]+)?$`)

// RemoveImage makes every image whose name contains substring missing from its registry. Nodes keep what they have pulled.
func (f *Fleet) RemoveImage(substring string) {
	f.apply(func() { f.removedImages = append(f.removedImages, substring) })
}

// RestoreImages undoes every RemoveImage.
func (f *Fleet) RestoreImages() { f.apply(func() { f.removedImages = nil }) }

// DefineSchematic says which extensions installing a schematic brings. One that is not defined brings none.
func (f *Fleet) DefineSchematic(id string, extensions ...Extension) {
	f.apply(func() { f.defineSchematic(id, extensions) })
}

func (f *Fleet) defineSchematic(id string, extensions []Extension) {
	if id != "" {
		f.schematics[id] = slices.Clone(extensions)
	}
}

// SetSchematic has the node run another schematic, without a reboot. Extensions, if given, define it.
// The id "" is an image that is not from the Image Factory.
func (n *Node) SetSchematic(id string, extensions ...Extension) {
	n.edit(func() {
		if len(extensions) > 0 {
			n.fleet.defineSchematic(id, extensions)
		} else {
			extensions = n.fleet.schematics[id]
		}
		n.schematic, n.extensions = id, slices.Clone(extensions)
	})
}

// Schematic is the one that the node runs, or "" if its image is not from the Image Factory.
func (n *Node) Schematic() string { return read(n.fleet, func() string { return n.schematic }) }

// Extensions are those that the node runs.
func (n *Node) Extensions() []Extension {
	return read(n.fleet, func() []Extension { return slices.Clone(n.extensions) })
}

// publishes reports whether a registry has the image. An installer exists only for a version that can be simulated.
func (f *Fleet) publishes(image string) bool {
	if slices.ContainsFunc(f.removedImages, func(removed string) bool { return strings.Contains(image, removed) }) {
		return false
	}
	if !strings.Contains(image, "installer") {
		return image != ""
	}
	s, ok := f.systemIn(image)

	return ok && (s.release.minor < minorFactoryOnly || repositoryOf(image) != plainInstaller)
}

// systemIn is what an image installs. Its platform is "" unless the image names one.
func (f *Fleet) systemIn(image string) (system, bool) {
	parts := installerImage.FindStringSubmatch(image)
	if parts == nil {
		return system{}, false
	}
	r, err := parseRelease(parts[4])
	s := system{release: r, platform: parts[1], signed: parts[2] != "", schematic: parts[3], extensions: slices.Clone(f.schematics[parts[3]])}
	if s.schematic != "" {
		s.factory, _, _ = strings.Cut(image, "/")
	}
	for i, e := range s.extensions {
		if renamed, ok := renamedExtensions[e.Name]; ok && r.minor >= renamed.since {
			s.extensions[i].Name = renamed.name
		}
	}

	return s, err == nil
}

func repositoryOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	folder, name := path.Split(image)
	name, _, _ = strings.Cut(name, ":")

	return folder + name
}

// pinned names an image by its digest, and so without its tag.
func pinned(image string) string {
	if strings.Contains(image, "@") {
		return image
	}

	return repositoryOf(image) + "@sha256:" + seed(image).hex("digest", 32)
}

func errImageNotFound(image string) error {
	return fmt.Errorf("failed to pull image %[1]q: failed to resolve reference %[1]q: %[1]s: not found", image)
}
