package machineconfig

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

const (
	imageFactory = "factory.talos.dev"
	// PlainSchematic is the Image Factory's schematic without extensions.
	PlainSchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"
)

var (
	schematicPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	platformPattern  = regexp.MustCompile(`^[a-z][a-zA-Z0-9-]*$`)
	registryPattern  = regexp.MustCompile(`^([a-zA-Z0-9.-]+|\[[0-9a-fA-F:]+\])(:\d+)?(/[a-z0-9._-]+)*$`)
	factoryPattern   = regexp.MustCompile(`^(.+)/(?:[a-zA-Z0-9-]+-)?installer(?:-secureboot)?/([0-9a-f]{64})$`)
	flavourPattern   = regexp.MustCompile(`-(fat|slim)$`)
)

// Installer names an installer image of an Image Factory.
type Installer struct {
	// Registry defaults to the public Image Factory.
	Registry string
	// Schematic defaults to the one without extensions.
	Schematic string
	// Platform defaults to metal.
	Platform   string
	Version    string
	SecureBoot bool
}

// InstallerImage returns the reference of an installer.
func InstallerImage(installer Installer) (string, error) {
	registry := cmp.Or(strings.TrimSuffix(installer.Registry, "/"), imageFactory)
	schematic, platform := cmp.Or(installer.Schematic, PlainSchematic), cmp.Or(installer.Platform, "metal")

	switch {
	case !registryPattern.MatchString(registry):
		return "", fmt.Errorf("the registry %q is not a host with an optional port and path", registry)
	case !schematicPattern.MatchString(schematic):
		return "", fmt.Errorf("the schematic %q is not 64 lower-case hexadecimal digits", schematic)
	case !platformPattern.MatchString(platform) || platform == "container":
		return "", fmt.Errorf("the platform %q has no installer", platform)
	case !versionPattern.MatchString(installer.Version):
		return "", fmt.Errorf("the Talos version %q is not one like v1.12.6", installer.Version)
	}

	name := platform + "-installer"
	if installer.SecureBoot {
		name += "-secureboot"
	}

	return fmt.Sprintf("%s/%s/%s:v%s", registry, name, schematic, strings.TrimPrefix(installer.Version, "v")), nil
}

// FactoryOf returns the registry and the schematic in the name of an installer
// from an Image Factory. Both are empty for any other image.
func FactoryOf(image string) (registry, schematic string) {
	repository, _ := splitImage(image)
	if match := factoryPattern.FindStringSubmatch(repository); match != nil {
		return match[1], match[2]
	}

	return "", ""
}

func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")

	if i := strings.LastIndex(image, ":"); i > strings.LastIndex(image, "/") {
		return image[:i], image[i+1:]
	}

	return image, ""
}

// retag keeps the repository and the kubelet's flavour, and a pinned digest only while the version stays.
func retag(image, version string) string {
	repository, tag := splitImage(image)

	wanted := "v" + strings.TrimPrefix(version, "v") + flavourPattern.FindString(tag)
	if wanted == tag {
		return image
	}

	return repository + ":" + wanted
}

// SetInstallImage returns config with image as its installer, in the document that names the installer.
func SetInstallImage(config []byte, image string) ([]byte, error) {
	docs, err := parseConfig(config)
	if err != nil {
		return nil, err
	}

	if unattended := docs.find("UnattendedInstallConfig", ""); unattended != nil && text(docs.main(), "machine.install.image") == "" {
		set(unattended.root, "installer.image", scalar(image))
	} else {
		set(docs.main(), "machine.install.image", scalar(image))
	}

	return docs.bytes()
}
