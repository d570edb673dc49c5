package provision

import (
	"cmp"
	"errors"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
)

// installer is what a machine will install.
type installer struct {
	image, version string
	// schematic is empty for an image that is not the Image Factory's.
	schematic string
	// keysUnknown means that the machine has Secure Boot on, and may not trust the keys of the image's factory.
	keysUnknown bool
}

// imageSource holds the evidence of where a cluster's images come from. Any field may be empty.
type imageSource struct {
	// registry is the cluster's installer_registry.
	registry string
	// configured is the image in the template's config. Its tag is stale after any upgrade.
	configured string
	template   steps.BootedImage
}

// factoryAuthor returns the author of an image's schematic, or "" if that does not name its factory's host.
func factoryAuthor(image steps.BootedImage) string {
	if machineconfig.FactoryHost(image.Author) == "" {
		return ""
	}

	return image.Author
}

// installerFor names the image with a schematic and version for the machine's platform.
func (n *newNode) installerFor(version, schematic string, source imageSource) (installer, error) {
	booted := steps.BootedImageOf(n.host.Snapshot)
	wanted := booted.Installer(source.registry, schematic, version)

	// No factory can supply what a custom image contains, so keep that image.
	if schematic == "" && steps.IsCustomInstaller(source.configured) {
		wanted.Registry = ""
	}

	// The firmware is known to trust only the factory whose image it has booted.
	author := cmp.Or(factoryAuthor(source.template), factoryAuthor(booted))
	if wanted.SecureBoot {
		author = cmp.Or(factoryAuthor(booted), author)
	}

	// A template without Secure Boot may name the public factory only by default.
	if factory, _ := machineconfig.FactoryOf(source.configured); wanted.SecureBoot && !source.template.SecureBoot && factory == machineconfig.PublicFactory {
		source.configured = ""
	}

	install := installer{version: version}

	image, err := machineconfig.InstallerFor(wanted, source.configured, author)
	if install.keysUnknown = errors.Is(err, machineconfig.ErrRegistryUnknown); install.keysUnknown {
		image, err = machineconfig.InstallerImage(wanted)
	}

	install.image = image
	_, install.schematic = machineconfig.FactoryOf(image)

	return install, err
}

// planImage warns if a patch replaces the image, and blocks one that Secure Boot may refuse. It returns the schematic, if
// that is known.
func (n *newNode) planImage(plan *intent.Plan, install installer, configured string) (schematic string) {
	if configured != install.image {
		plan.WarnAs(intent.PatchSetsImage, "A patch replaces the installer of %s, which would be %s. It must still install Talos %s.", n.node.Label(), install.image, install.version)

		return ""
	}

	if install.keysUnknown {
		plan.Raise(intent.Blocker{Code: intent.SigningKeysChange, Machine: n.node.Machine, Message: n.node.Label() +
			" has Secure Boot on, and nothing tells which Image Factory's keys its firmware trusts. Set the cluster's installer_registry to that factory, " +
			"or accept this to install " + install.image + "."})
	}

	return install.schematic
}
