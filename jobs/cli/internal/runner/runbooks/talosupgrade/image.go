package talosupgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// stockRegistry publishes Talos's own installer.
const stockRegistry = "ghcr.io/"

// errUnknownSchematic means that no image is known to hold what a node runs now.
var errUnknownSchematic = errors.New("its schematic is unknown")

// system is what a node runs.
type system struct {
	version, platform string
	secureBoot        bool
	// schematic is empty for an image that is not an Image Factory's.
	schematic string
	// author names the Image Factory that built the image.
	author     string
	extensions []string
	configs    talosops.Configs
	// configured is the installer in the config of the next boot. An upgrade leaves it stale.
	configured string
}

func readSystem(ctx context.Context, exec *steps.Execution, client *talosops.Client) (system, error) {
	host, snapshot, err := client.Reader().Inspect(ctx)
	if err != nil {
		return system{}, err
	}

	status, extensions := snapshot.Status.Data, snapshot.Extensions.Data
	if failure := cmp.Or(snapshot.Status.Error, snapshot.Extensions.Error); failure != "" || status == nil || extensions == nil {
		return system{}, fmt.Errorf("its platform and extensions cannot be read: %s", cmp.Or(failure, "it does not tell them"))
	}

	s := system{
		version: host.Version, platform: status.Platform, secureBoot: status.SecureBoot,
		schematic: extensions.Schematic, author: extensions.SchematicAuthor, extensions: namesOf(extensions.Extensions),
	}

	if s.configs, err = client.Config(ctx); err != nil {
		return system{}, err
	}

	exec.AddSecrets(machineconfig.Secrets(s.nextConfig())...)

	facts, err := machineconfig.Read(s.nextConfig())
	s.configured = facts.InstallImage

	return s, err
}

func (s system) nextConfig() []byte {
	if s.configs.Staged != nil {
		return s.configs.Staged
	}

	return s.configs.Running
}

// recordsInstaller is false for a config with no install section, which one that names only an image would spoil.
func (s system) recordsInstaller() bool { return machineconfig.HasInstallSection(s.nextConfig()) }

// ownSchematic is the schematic that holds what the node runs. The config's counts for nothing, since it may be stale.
func (s system) ownSchematic() (string, error) {
	factory, _ := machineconfig.FactoryOf(s.configured)

	switch {
	case s.schematic != "":
		return s.schematic, nil
	case len(s.extensions) > 0:
		return "", fmt.Errorf("%w: it has the extensions %s from an image that is not an Image Factory's", errUnknownSchematic, listed(s.extensions))
	case s.configured != "" && factory == "" && !machineconfig.IsStockInstaller(s.configured):
		return "", fmt.Errorf("%w: it was installed from the custom image %s", errUnknownSchematic, s.configured)
	default:
		return machineconfig.PlainSchematic, nil
	}
}

// target is what a node is to run.
type target struct {
	image, version, schematic string
	// named means that the intent chose the schematic.
	named bool
}

// targetFor works out a node's image. It is the same before and after the node's upgrade.
func (r *request) targetFor(node intent.Node, s system) (target, error) {
	schematic, named := r.schematics[node.Machine]
	if !named {
		var err error
		if schematic, err = s.ownSchematic(); err != nil {
			return target{version: r.Version}, err
		}
	}

	if s.platform == "" {
		return target{}, errors.New("it does not tell its platform")
	}

	t := target{version: r.Version, schematic: schematic, named: named}
	wanted := r.installer(s, t)

	// A site that mirrors the stock installer may have no way to an Image Factory.
	if !named && s.schematic == "" && !strings.HasPrefix(s.configured, stockRegistry) {
		wanted.Schematic = ""
	}

	var err error

	t.image, err = machineconfig.InstallerFor(wanted, s.configured, s.author)

	return t, err
}

func (r *request) installer(s system, t target) machineconfig.Installer {
	return machineconfig.Installer{Registry: r.Registry, Schematic: t.schematic, Platform: s.platform, SecureBoot: s.secureBoot, Version: t.version}
}

// plannedTarget is targetFor, held to the plan. A plan may also name the same system under its full name,
// in the config's registry or else the public one, unless that would guess at Secure Boot's keys.
func (r *request) plannedTarget(plan *intent.Plan, node intent.Node, s system) (target, error) {
	t, err := r.targetFor(node, s)
	if err != nil {
		return t, steps.PlanOutdated("%s: %s", node.Label(), err)
	}

	other := r.installer(s, t)
	if other.Registry, _ = machineconfig.FactoryOf(t.image); !s.secureBoot && r.Registry == "" {
		other.Registry, _ = machineconfig.FactoryOf(s.configured)
	}

	otherName, _ := machineconfig.InstallerImage(other) // one that cannot be named is in no plan

	for _, image := range []string{t.image, otherName} {
		if slices.Contains(plan.Images, intent.Image{Machine: node.Machine, Image: image}) {
			t.image = image

			return t, nil
		}
	}

	return t, steps.PlanOutdated("the image for %s is now %s", node.Label(), t.image)
}

// needsNoImage reports whether a node whose image cannot be named, for the reason err, runs what is asked for already.
func (s system) needsNoImage(t target, err error) bool {
	return errors.Is(err, errUnknownSchematic) && versions.Compare(s.version, t.version) == 0 ||
		errors.Is(err, machineconfig.ErrRegistryUnknown) && s.differenceFrom(t) == ""
}

// differenceFrom says how the system differs from t, or is empty once the node runs it.
func (s system) differenceFrom(t target) string {
	switch own, _ := s.ownSchematic(); {
	case versions.Compare(s.version, t.version) != 0:
		return fmt.Sprintf("runs Talos %s and not %s", s.version, t.version)
	case own != t.schematic:
		return fmt.Sprintf("has the schematic %s and not %s", cmp.Or(own, "of no Image Factory"), t.schematic)
	default:
		return ""
	}
}

// isStale reports whether the config names another version or schematic than t. How it spells them does not count.
func (s system) isStale(t target) bool {
	_, schematic := machineconfig.FactoryOf(s.configured)
	tagged, _, _ := strings.Cut(s.configured, "@")

	return s.recordsInstaller() && (!strings.HasSuffix(tagged, ":"+t.version) || cmp.Or(schematic, machineconfig.PlainSchematic) != t.schematic)
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
