package preflight_test

import (
	"strings"
	"testing"

	"talos-manager/collections/intent"
)

const extraArgs = `machine: {install: {extraKernelArgs: [intel_iommu=on, token=hush, net.ifnames=0]}}`

func bootedWith(n node, args string) node {
	n.Kernel.Args = strings.Fields("talos.platform=metal " + args)

	return n
}

func TestAnUpgradeKeepsTheKernelsArguments(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "the config's, by a call that drops them", blocks: intent.KernelArgsLost, says: "would lose intel_iommu= and token=.",
			arrange: func(f *fleet) {
				bootedWith(f.worker().runs(extraArgs), "intel_iommu=on token=hush").upgrades("v1.13.10", plainImage)
			},
		},
		{
			name: "the same where the command line is unknown", blocks: intent.KernelArgsLost,
			arrange: func(f *fleet) { f.worker().runs(extraArgs).upgrades("v1.13.10", plainImage) },
		},
		{
			name: "an address that the config no longer has", blocks: intent.KernelArgsLost, says: "ip= and bond=",
			arrange: func(f *fleet) {
				bootedWith(f.worker(), "ip=10.0.0.11:::24::eth0 bond=bond0").upgrades("v1.13.10", plainImage).Change.KeepsKernelArgs = true
			},
		},
		{
			name: "an address from a schematic that is replaced", blocks: intent.KernelArgsLost,
			arrange: func(f *fleet) {
				bootedWith(withImage(f.worker()), "ip=10.0.0.11:::24::eth0").upgrades("v1.13.10", plainImage)
			},
		},
		{name: "the config's, by a call that passes them", arrange: func(f *fleet) {
			bootedWith(f.worker().runs(extraArgs), "intel_iommu=on").upgrades("v1.13.10", plainImage).Change.KeepsKernelArgs = true
		}},
		{name: "the config's, which a UKI never had", arrange: func(f *fleet) {
			f.worker().runs(extraArgs).upgrades("v1.13.10", plainImage).Kernel.FromUKI = true
		}},
		{name: "one that Talos carries over", arrange: func(f *fleet) {
			bootedWith(f.worker().runs(extraArgs), "net.ifnames=0").upgrades("v1.13.10", plainImage)
		}},
		{name: "an address from a schematic that stays", arrange: func(f *fleet) {
			bootedWith(withImage(f.worker()), "ip=10.0.0.11:::24::eth0").upgrades("v1.13.10", ownImage)
		}},
	})
}
