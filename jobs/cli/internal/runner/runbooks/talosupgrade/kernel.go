package talosupgrade

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

// argKernelArgs lists the fingerprints of the config's kernel arguments that were in effect when the plan was made.
const argKernelArgs = "kernel_args"

// legacyUpgradeEnds is the release from which Talos marks the legacy Upgrade API as removed.
const legacyUpgradeEnds = "v1.18.0-0"

// kernelArgs describes how an upgrade affects a node's machine.install.extraKernelArgs.
type kernelArgs struct {
	inEffect []string
	// needLegacyUpgrade means that the boot loader takes them from the installer, to which only the legacy API passes them.
	needLegacyUpgrade bool
}

func readKernelArgs(ctx context.Context, client *talosops.Client, s system) (kernelArgs, error) {
	configured := machineconfig.InstallKernelArgs(s.configs.Running)
	if len(configured) == 0 {
		return kernelArgs{}, nil
	}

	kernel, err := client.Kernel(ctx)

	return kernelArgs{
		inEffect:          without(configured, without(configured, kernel.Args)),
		needLegacyUpgrade: !kernel.FromUKI && versions.Compare(s.version, legacyUpgradeEnds) < 0,
	}, err
}

// fingerprint replaces an argument in a plan, since its value may be a secret.
func fingerprint(arg string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(arg))) }

func (k kernelArgs) fingerprints() string {
	var prints []string
	for _, arg := range k.inEffect {
		prints = append(prints, fingerprint(arg))
	}

	return strings.Join(prints, " ")
}

// lostKernelArgs names, without their values, the arguments that the config still asks for and the kernel no longer has.
func (n *nodeState) lostKernelArgs(ctx context.Context, fingerprints []string) ([]string, error) {
	if len(fingerprints) == 0 {
		return nil, nil
	}

	kernel, err := n.client.Kernel(ctx)
	if err != nil {
		return nil, err
	}

	var lost []string

	for _, arg := range without(machineconfig.InstallKernelArgs(n.configs.Running), kernel.Args) {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(fingerprints, fingerprint(arg)) {
			lost = append(lost, name)
		}
	}

	return lost, nil
}
