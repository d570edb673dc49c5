package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/runbook/kit"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// stockInstaller is the installer without extensions that was published until Talos 1.13, or a mirror of it.
var stockInstaller = regexp.MustCompile(`(^|/)siderolabs/installer([:@]|$)`)

// errUnknownSchematic means that no image is known to hold what a node runs now.
var errUnknownSchematic = errors.New("its schematic is unknown")

// system is what a node runs.
type system struct {
	version, platform string
	secureBoot        bool
	// schematic is empty for an image that is not an Image Factory's.
	schematic  string
	extensions []string
	configs    talosops.Configs
	// configured is the installer in the config of the next boot. An upgrade leaves it stale.
	configured string
}

func readSystem(ctx context.Context, job *kit.Job, client *talosops.Client) (system, error) {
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
		schematic: extensions.Schematic, extensions: namesOf(extensions.Extensions),
	}

	if s.configs, err = client.Config(ctx); err != nil {
		return system{}, err
	}

	job.Conceal(machineconfig.Secrets(s.nextConfig())...)

	facts, err := machineconfig.Read(s.nextConfig())
	s.configured = facts.InstallImage

	return s, err
}

func namesOf(extensions []talosx.Extension) []string {
	var names []string

	for _, extension := range extensions {
		// Talos makes this one itself, for the kernel modules of the others.
		if extension.Name != "modules.dep" {
			names = append(names, extension.Name)
		}
	}

	return names
}

func (s system) nextConfig() []byte {
	if s.configs.Staged != nil {
		return s.configs.Staged
	}

	return s.configs.Running
}

// ownSchematic is the schematic that holds what the node runs. The config's counts for nothing, since it may be stale.
func (s system) ownSchematic() (string, error) {
	factory, _ := machineconfig.FactoryOf(s.configured)

	switch {
	case s.schematic != "":
		return s.schematic, nil
	case len(s.extensions) > 0:
		return "", fmt.Errorf("%w: it has the extensions %s from an image that is not an Image Factory's", errUnknownSchematic, listed(s.extensions))
	case s.configured != "" && factory == "" && !stockInstaller.MatchString(s.configured):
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
			return target{}, err
		}
	}

	if s.platform == "" {
		return target{}, errors.New("it does not tell its platform")
	}

	mirror, _ := machineconfig.FactoryOf(s.configured)
	image, err := machineconfig.InstallerImage(machineconfig.Installer{
		Registry: cmp.Or(r.Registry, mirror), Schematic: schematic, Platform: s.platform, SecureBoot: s.secureBoot, Version: r.Version,
	})

	return target{image: image, version: r.Version, schematic: schematic, named: named}, err
}

// lacks says how the system differs from t, or is empty once the node runs it.
func (s system) lacks(t target) string {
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

	return !strings.HasSuffix(tagged, ":"+t.version) || cmp.Or(schematic, machineconfig.PlainSchematic) != t.schematic
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
