package steps

import (
	"talos-manager/jobs/cli/internal/runner/preflight"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

// BootedImage describes the Talos image that a machine has booted. What could not be read is empty.
type BootedImage struct {
	Platform   string
	SecureBoot bool

	// ExtensionsRead means that the fields below were read.
	ExtensionsRead bool
	// Schematic is empty for an image that no Image Factory built. Author names the factory that did.
	Schematic, Author string
	Extensions        []string
}

// BootedImageOf reads a machine's image from its snapshot, which may be nil.
func BootedImageOf(snapshot *talosx.Snapshot) (image BootedImage) {
	if snapshot == nil {
		return image
	}

	if status := snapshot.Status.Data; status != nil {
		image.Platform, image.SecureBoot = status.Platform, status.SecureBoot
	}

	if data := snapshot.Extensions.Data; data != nil {
		image.ExtensionsRead, image.Extensions = true, preflight.ExtensionNames(*data)
		image.Schematic, image.Author = data.Schematic, data.SchematicAuthor
	}

	return image
}

// Installer describes an installer for the same platform and Secure Boot mode as this image.
func (b BootedImage) Installer(registry, schematic, version string) machineconfig.Installer {
	return machineconfig.Installer{Registry: registry, Schematic: schematic, Version: version, Platform: b.Platform, SecureBoot: b.SecureBoot}
}

// IsCustomInstaller reports whether image is neither an Image Factory's nor Talos's stock installer, so that its contents are unknown.
func IsCustomInstaller(image string) bool {
	factory, _ := machineconfig.FactoryOf(image)

	return image != "" && factory == "" && !machineconfig.IsStockInstaller(image)
}
