package grow

import (
	"cmp"
	"regexp"
	"strings"

	"talos-manager/talosx/machineconfig"
)

// emptySchematic is the Image Factory's id for Talos with no extensions.
const emptySchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

var (
	// factoryImage finds the registry in the name of an installer from the Image Factory or a mirror of it.
	factoryImage = regexp.MustCompile(`^(.+)/(?:[a-z0-9-]+-)?installer(?:-secureboot)?/[0-9a-f]{64}\b`)
	tagOrDigest  = regexp.MustCompile(`(:[^/@]+)?(@.+)?$`)
)

// installer is what a machine will install.
type installer struct {
	image, version string
	// schematic is empty for an image that is not the Image Factory's.
	schematic string
}

// installerFor names the image with a schematic and version for the machine's
// platform. configured is the image in the config of its pattern, if it has one:
// that has a stale tag after any upgrade, but tells where images come from.
func (r *recruit) installerFor(version, schematic, configured string) (installer, error) {
	factory := factoryImage.FindStringSubmatch(configured)
	if schematic == "" && factory == nil && configured != "" {
		return installer{image: strings.TrimSuffix(configured, tagOrDigest.FindString(configured)) + ":" + version, version: version}, nil
	}

	wanted := machineconfig.Installer{Schematic: cmp.Or(schematic, emptySchematic), Platform: "metal", Version: version}
	if factory != nil {
		wanted.Registry = factory[1]
	}

	if status := r.host.Snapshot.Status.Data; status != nil {
		wanted.Platform, wanted.SecureBoot = cmp.Or(status.Platform, wanted.Platform), status.SecureBoot
	}

	image, err := machineconfig.InstallerImage(wanted)

	return installer{image: image, version: version, schematic: wanted.Schematic}, err
}
