package machineconfig

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
)

const (
	// PublicFactory is the host of Sidero Labs' own Image Factory.
	PublicFactory = "factory.talos.dev"
	// PlainSchematic is the Image Factory's schematic without extensions.
	PlainSchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

	schematicID = `[0-9a-f]{64}`
	hostLabel   = `[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?`
	maxRegistry = 255
)

var (
	schematicPattern = regexp.MustCompile(`^` + schematicID + `$`)
	platformPattern  = regexp.MustCompile(`^[a-z][a-zA-Z0-9-]*$`)
	registryPattern  = regexp.MustCompile(`^(` + hostLabel + `(\.` + hostLabel + `)*|\[[0-9A-Fa-f:]+\])(:\d{1,5})?(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*$`)
	factoryPattern   = regexp.MustCompile(`^(.+)/(?:[a-zA-Z0-9-]+-)?installer(?:-secureboot)?/(` + schematicID + `)$`)
	flavourPattern   = regexp.MustCompile(`-(fat|slim)$`)
	stockPattern     = regexp.MustCompile(`(^|/)siderolabs/installer([:@]|$)`)
)

// ErrRegistryUnknown means that a node uses Secure Boot, and nothing tells whose keys it trusts.
var ErrRegistryUnknown = errors.New("it uses Secure Boot, and neither its image nor its config names the Image Factory whose keys it trusts")

// IsSchematic reports whether id is that of an Image Factory schematic: 64 lower-case hexadecimal digits.
func IsSchematic(id string) bool { return schematicPattern.MatchString(id) }

// IsRegistry reports whether registry can begin an image reference: a host with an optional port and path.
func IsRegistry(registry string) bool {
	return len(registry) <= maxRegistry && registryPattern.MatchString(registry)
}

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
	registry := cmp.Or(strings.TrimSuffix(installer.Registry, "/"), PublicFactory)
	schematic, platform := cmp.Or(installer.Schematic, PlainSchematic), cmp.Or(installer.Platform, "metal")

	switch {
	case !IsRegistry(registry):
		return "", fmt.Errorf("the registry %q is not a host with an optional port and path", registry)
	case !IsSchematic(schematic):
		return "", fmt.Errorf("the schematic %q is not 64 lower-case hexadecimal digits", schematic)
	case !platformPattern.MatchString(platform) || platform == "container":
		return "", fmt.Errorf("the platform %q has no installer", platform)
	case !isRelease(installer.Version):
		return "", fmt.Errorf("the Talos version %q is not one like v1.12.6", installer.Version)
	}

	// A repository's name has no capitals, and the platform equinixMetal does.
	name := strings.ToLower(platform) + "-installer"
	if installer.SecureBoot {
		name += "-secureboot"
	}

	return fmt.Sprintf("%s/%s/%s:v%s", registry, name, schematic, strings.TrimPrefix(installer.Version, "v")), nil
}

// InstallerFor is InstallerImage for a node: it keeps the registry and the path that the node uses. configured is the
// installer in the node's config, and author is that of the schematic that it runs. Either may be empty.
//
// Where wanted names neither a registry nor a schematic, an image that is no Image Factory's only gets the new version.
// A node with Secure Boot never gets the public factory by default, since each signs with its own keys: see ErrRegistryUnknown.
func InstallerFor(wanted Installer, configured, author string) (string, error) {
	if keepsRepository(wanted, configured) {
		repository, _ := splitImage(configured)

		return repository + ":v" + strings.TrimPrefix(wanted.Version, "v"), nil
	}

	own, _ := FactoryOf(configured)
	builder := FactoryHost(author)

	switch {
	case wanted.Registry != "":
	case wanted.SecureBoot && own == PublicFactory:
		// A config may name the public factory by mere default. Any other registry may be the builder's mirror.
		wanted.Registry = cmp.Or(builder, own)
	case wanted.SecureBoot && own == "" && builder == "":
		return "", ErrRegistryUnknown
	default:
		wanted.Registry = cmp.Or(own, builder)
	}

	image, err := InstallerImage(wanted)

	// A factory serves metal's installer under the bare name too, and a mirror may hold only that.
	if rest, metal := strings.CutPrefix(image, own+"/metal-installer"); metal && strings.HasPrefix(configured, own+"/installer") {
		return own + "/installer" + rest, nil
	}

	return image, err
}

func keepsRepository(wanted Installer, configured string) bool {
	if factory, _ := FactoryOf(configured); configured == "" || factory != "" || wanted.Registry != "" || wanted.Schematic != "" ||
		!isRelease(wanted.Version) {
		return false
	}

	// The stock installer is not signed for Secure Boot, and is not published from Talos 1.14 on.
	contract, err := parseVersion(wanted.Version)

	return !IsStockInstaller(configured) || !wanted.SecureBoot && err == nil && !contract.Greater(config.TalosVersion1_13)
}

// FactoryHost is the registry of the Image Factory that a schematic's author names, as in
// "Image Factory (https://factory.example/)". It is empty for an older factory, which gives only its name.
func FactoryHost(author string) string {
	parsed, err := url.Parse(strings.TrimSuffix(author[strings.LastIndex(author, "(")+1:], ")"))
	if err != nil {
		return ""
	}

	return parsed.Host
}

// IsStockInstaller reports whether image is Talos's own installer without extensions, or a mirror of it.
func IsStockInstaller(image string) bool { return stockPattern.MatchString(image) }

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

// InstallKernelArgs lists config's machine.install.extraKernelArgs as a kernel's command line has them, split at spaces.
func InstallKernelArgs(config []byte) []string {
	docs, err := parseConfig(config)
	if err != nil {
		return nil
	}

	var args []string
	for _, item := range items(docs.main(), "machine.install.extraKernelArgs") {
		args = append(args, strings.Fields(item.Value)...)
	}

	return args
}

// HasInstallSection reports whether config has a place for the installer. To one that has none SetInstallImage
// adds a section without a disk, which a running node takes and every later installer on metal refuses.
func HasInstallSection(config []byte) bool {
	docs, err := parseConfig(config)

	return err == nil && (docs.find("UnattendedInstallConfig", "") != nil || !isNull(get(docs.main(), "machine.install")))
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
