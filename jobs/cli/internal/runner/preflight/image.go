package preflight

import (
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

const (
	secureBootName = "installer-secureboot"
	// lastWithInstallExtensions is the last Talos 1.x that installs what machine.install.extensions lists.
	lastWithInstallExtensions = 9
)

// servicesThatWait are the official extensions whose service starts only once it has an ExtensionServiceConfig, with that service's name.
var servicesThatWait = map[string]string{
	"bird2": "bird2", "cloudflared": "cloudflared", "lldpd": "lldpd", "multipath-tools": "multipathd", "nebula": "nebula",
	"netbird": "netbird", "newt": "newt", "nut-client": "nut-client", "tailscale": "tailscale", "zerotier": "zerotier",
}

// isUnsigned reports whether an installer's name shows that it is not a Secure Boot image.
func isUnsigned(installer string) bool {
	registry, _ := machineconfig.FactoryOf(installer)

	return machineconfig.IsStockInstaller(installer) || registry != "" && !strings.Contains(installer, secureBootName)
}

// checkSigningKeys rejects an image that the firmware may refuse. Each Image Factory signs with keys of its own.
func checkSigningKeys(s *parsedNode, _ cluster) []issue {
	installer := s.installer()
	if installer == "" || !s.secureBoot() {
		return nil
	}

	if isUnsigned(installer) {
		return []issue{block(intent.SigningKeysChange, "it has Secure Boot on, and %s is not a Secure Boot image, so the firmware would refuse the disk.", installer)}
	}

	registry, _ := machineconfig.FactoryOf(installer)
	configured, _ := machineconfig.FactoryOf(s.running.installImage())
	host, _, _ := strings.Cut(registry, "/")

	var origin string

	switch made := machineconfig.FactoryHost(s.image().SchematicAuthor); {
	case registry == "" || host == made:
		return nil
	// Any other registry than the public one may be a mirror, which a person has chosen.
	case made != "" && (host == machineconfig.PublicFactory || registry != configured && !s.Change.RegistryNamed && !s.joins()):
		origin = "its image was made by " + made
	case made != "" || s.joins() || s.Change.RegistryNamed || registry == configured:
		return nil
	case configured != "":
		origin = "its config names " + configured
	default:
		origin = "nothing tells where its image was made"
	}

	return []issue{block(intent.SigningKeysChange, "it has Secure Boot on, %s, and the new one comes from %s. If that is signed with other keys, "+
		"the firmware refuses the disk, and a tpm key no longer opens its volume.", origin, registry)}
}

func checkExtensions(s *parsedNode, all cluster) []issue {
	next := s.nextExtensions(all)
	issues := servicesWithoutConfig(s.next, next)

	if s.joins() {
		return issues
	}

	own := ExtensionNames(s.image())
	known := servicesWithoutConfig(s.running, own)
	issues = slices.DeleteFunc(issues, func(c issue) bool { return slices.Contains(known, c) })

	if s.Change.Installer == "" || len(own) == 0 {
		return issues
	}

	_, schematic := machineconfig.FactoryOf(s.Change.Installer)
	listsSome := len(s.next.all("machine.install.extensions")) > 0
	installsListed := listsSome && versions.Minor(s.nextTalos()) <= lastWithInstallExtensions

	switch {
	case installsListed:
		return issues
	case hasNoExtensions(s.Change.Installer):
		return append(issues, block(intent.ExtensionsLost, "the new image has no extensions, so it would lose %s. Name a schematic that has them.", listed(own)))
	case listsSome && versions.Minor(s.TalosVersion) <= lastWithInstallExtensions && schematic == s.image().Schematic:
		return append(issues, block(intent.ExtensionsLost, "Talos ignores machine.install.extensions from 1.10 on, so it would lose what that lists. "+
			"Name a schematic that has them."))
	default:
		return issues
	}
}

func servicesWithoutConfig(c config, extensions []string) []issue {
	var issues []issue

	for _, extension := range extensions {
		if service := servicesThatWait[extension]; service != "" && !slices.Contains(c.texts("ExtensionServiceConfig:name"), service) {
			issues = append(issues, block(intent.FailsAtBoot, "the extension %s waits for an ExtensionServiceConfig named %s, and the config has none, "+
				"so the node would never finish booting.", extension, service))
		}
	}

	return issues
}

func hasNoExtensions(installer string) bool {
	_, schematic := machineconfig.FactoryOf(installer)

	return schematic == machineconfig.PlainSchematic || machineconfig.IsStockInstaller(installer)
}

// nextExtensions knows a schematic's extensions only from a node that runs it.
func (s *parsedNode) nextExtensions(all cluster) []string {
	installer := s.installer()
	if installer == "" {
		return ExtensionNames(s.image())
	}

	_, schematic := machineconfig.FactoryOf(installer)

	for _, node := range append(cluster{s}, all...) {
		if schematic != "" && !hasNoExtensions(installer) && node.image().Schematic == schematic {
			return ExtensionNames(node.image())
		}
	}

	return nil
}

// ExtensionNames lists the system extensions of an image.
func ExtensionNames(image talosx.Extensions) []string {
	var names []string

	for _, extension := range image.Extensions {
		// Talos makes this one itself, for the kernel modules of the others.
		if extension.Name != "modules.dep" {
			names = append(names, extension.Name)
		}
	}

	return names
}
