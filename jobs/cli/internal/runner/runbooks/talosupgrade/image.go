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
	steps.BootedImage
	version string
	configs talosops.Configs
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
		return system{}, fmt.Errorf("its platform and extensions cannot be read: %s", cmp.Or(failure, "it does not report them"))
	}

	s := system{BootedImage: steps.BootedImageOf(snapshot), version: host.Version}

	if s.configs, err = client.Config(ctx); err != nil {
		return system{}, err
	}

	exec.AddSecrets(machineconfig.Secrets(steps.NextConfig(s.configs))...)

	facts, err := machineconfig.Read(steps.NextConfig(s.configs))
	s.configured = facts.InstallImage

	return s, err
}

// recordsInstaller is false for a config without an install section. Adding one with only an image would break later installs.
func (s system) recordsInstaller() bool {
	return machineconfig.HasInstallSection(steps.NextConfig(s.configs))
}

// ownSchematic returns the schematic that the node runs. It ignores the one in the config, which may be stale.
func (s system) ownSchematic() (string, error) {
	switch {
	case s.Schematic != "":
		return s.Schematic, nil
	case len(s.Extensions) > 0:
		return "", fmt.Errorf("%w: it has the extensions %s from an image that is not an Image Factory's", errUnknownSchematic, listed(s.Extensions))
	case steps.IsCustomInstaller(s.configured):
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

	if s.Platform == "" {
		return target{}, errors.New("it does not report its platform")
	}

	t := target{version: r.Version, schematic: schematic, named: named}
	wanted := s.Installer(r.Registry, t.schematic, t.version)

	// A site that mirrors the stock installer may have no way to an Image Factory.
	if !named && s.Schematic == "" && !strings.HasPrefix(s.configured, stockRegistry) {
		wanted.Schematic = ""
	}

	var err error

	t.image, err = machineconfig.InstallerFor(wanted, s.configured, s.Author)

	return t, err
}

// plannedTarget is targetFor, checked against the plan. The plan may also name the same image by its full name, in the
// config's registry or else the public one, unless that could change the Secure Boot keys.
func (r *request) plannedTarget(plan *intent.Plan, node intent.Node, s system) (target, error) {
	t, err := r.targetFor(node, s)
	if err != nil {
		return t, steps.PlanOutdated("%s: %s", node.Label(), err)
	}

	other := s.Installer(r.Registry, t.schematic, t.version)
	if other.Registry, _ = machineconfig.FactoryOf(t.image); !s.SecureBoot && r.Registry == "" {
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

// differenceFrom says how the system differs from t, or returns "" if it does not.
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
