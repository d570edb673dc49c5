package provision

import (
	"cmp"
	"errors"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

// installer is what a machine will install.
type installer struct {
	image, version string
	// schematic is empty for an image that is not the Image Factory's.
	schematic string
	// keysUnknown means that the machine has Secure Boot on, and nothing shows that it trusts the image's factory.
	keysUnknown bool
}

// imageSource is what tells where a cluster's images come from. Any of it may be empty.
type imageSource struct {
	// registry is the cluster's installer_registry.
	registry string
	// configured is the image in the config of the pattern. Its tag is stale after any upgrade.
	configured string
	template   *talosx.Snapshot
}

func secureBoots(snapshot *talosx.Snapshot) bool {
	return snapshot != nil && snapshot.Status.Data != nil && snapshot.Status.Data.SecureBoot
}

// factoryAuthor is the author of the schematic that a machine runs, if that names its factory.
func factoryAuthor(snapshot *talosx.Snapshot) string {
	if snapshot == nil || snapshot.Extensions.Data == nil || machineconfig.FactoryHost(snapshot.Extensions.Data.SchematicAuthor) == "" {
		return ""
	}

	return snapshot.Extensions.Data.SchematicAuthor
}

// installerFor names the image with a schematic and version for the machine's platform.
func (n *newNode) installerFor(version, schematic string, source imageSource) (installer, error) {
	wanted := machineconfig.Installer{Registry: source.registry, Schematic: schematic, Version: version, SecureBoot: secureBoots(n.host.Snapshot)}
	if status := n.host.Snapshot.Status.Data; status != nil {
		wanted.Platform = status.Platform
	}

	// No factory has what is in a custom image.
	factory, _ := machineconfig.FactoryOf(source.configured)
	if schematic == "" && factory == "" && source.configured != "" && !machineconfig.IsStockInstaller(source.configured) {
		wanted.Registry = ""
	}

	// The firmware is known to trust only the factory whose image it has booted.
	author := cmp.Or(factoryAuthor(source.template), factoryAuthor(n.host.Snapshot))
	if wanted.SecureBoot {
		author = cmp.Or(factoryAuthor(n.host.Snapshot), author)
	}

	// A pattern without Secure Boot may name the public factory by mere default.
	if wanted.SecureBoot && !secureBoots(source.template) && factory == machineconfig.PublicFactory {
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

// planImage tells of an image that a patch has replaced, or that rests on a guess. It returns the schematic, if that is still known.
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
