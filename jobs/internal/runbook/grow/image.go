package grow

import (
	"cmp"
	"regexp"
	"strings"

	"talos-manager/talosx/machineconfig"
)

var tagOrDigest = regexp.MustCompile(`(:[^/@]+)?(@.+)?$`)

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
	registry, _ := machineconfig.FactoryOf(configured)
	if schematic == "" && registry == "" && configured != "" {
		return installer{image: strings.TrimSuffix(configured, tagOrDigest.FindString(configured)) + ":" + version, version: version}, nil
	}

	wanted := machineconfig.Installer{Registry: registry, Schematic: cmp.Or(schematic, machineconfig.PlainSchematic), Platform: "metal", Version: version}

	if status := r.host.Snapshot.Status.Data; status != nil {
		wanted.Platform, wanted.SecureBoot = cmp.Or(status.Platform, wanted.Platform), status.SecureBoot
	}

	image, err := machineconfig.InstallerImage(wanted)

	return installer{image: image, version: version, schematic: wanted.Schematic}, err
}
