package preflight_test

import (
	"testing"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
	"talos-manager/talosx/machineconfig"
)

const (
	ownSchematic = "1111111111111111111111111111111111111111111111111111111111111111"
	ownImage     = "factory.talos.dev/metal-installer/" + ownSchematic + ":v1.13.10"
	plainImage   = "factory.talos.dev/metal-installer/" + machineconfig.PlainSchematic + ":v1.13.10"

	tailscale        = `{kind: ExtensionServiceConfig, name: tailscale, environment: [TS_AUTHKEY=hush]}`
	listedExtensions = `machine: {install: {extensions: [{image: ghcr.io/siderolabs/gvisor}]}}`
)

func signedImage(registry string) string {
	return registry + "/metal-installer-secureboot/" + machineconfig.PlainSchematic + ":v1.13.10"
}

func installsFrom(registry string) string {
	return `machine: {install: {image: "` + signedImage(registry) + `"}}`
}

func withImage(n node, extensions ...string) node {
	image := n.Snapshot.Extensions.Data
	image.Schematic = ownSchematic

	for _, name := range extensions {
		image.Extensions = append(image.Extensions, talosx.Extension{Name: name})
	}

	return n
}

func secureBoot(n node) node {
	n.Snapshot.Status.Data.SecureBoot = true

	return n
}

func madeBy(n node, factory string) node {
	n.Snapshot.Extensions.Data.SchematicAuthor = "Image Factory (https://" + factory + "/)"

	return secureBoot(n)
}

func TestAnUpgradeKeepsTheExtensions(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "the plain schematic", blocks: intent.ExtensionsLost, says: "would lose iscsi-tools.",
			arrange: func(f *fleet) { withImage(f.worker(), "iscsi-tools", "modules.dep").upgrades("v1.13.10", plainImage) },
		},
		{
			name: "the stock installer", blocks: intent.ExtensionsLost,
			arrange: func(f *fleet) {
				withImage(f.worker(), "iscsi-tools").upgrades("v1.13.10", "ghcr.io/siderolabs/installer:v1.13.10")
			},
		},
		{
			name: "those that the config lists, from 1.9 to 1.10", blocks: intent.ExtensionsLost, says: "machine.install.extensions",
			arrange: func(f *fleet) {
				withImage(f.on("v1.9.6", "3.5.21").worker(), "gvisor").runs(listedExtensions).upgrades("v1.10.9", ownImage)
			},
		},
		{name: "those that the config lists, within 1.9", arrange: func(f *fleet) {
			withImage(f.on("v1.9.5", "3.5.21").worker(), "gvisor").runs(listedExtensions).upgrades("v1.9.6", plainImage)
		}},
		{name: "its own schematic", arrange: func(f *fleet) {
			withImage(f.worker(), "iscsi-tools").upgrades("v1.13.10", ownImage)
		}},
	})
}

func TestAnExtensionServiceHasTheConfigThatItWaitsFor(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a first worker with the control plane's schematic", blocks: intent.FailsAtBoot, says: "ExtensionServiceConfig named tailscale",
			arrange: func(f *fleet) {
				withImage(f.cp(), "tailscale").runs(tailscale)
				f.add("worker", `machine: {install: {image: "`+ownImage+`"}}`)
			},
		},
		{
			name: "the config removed", blocks: intent.FailsAtBoot,
			arrange: func(f *fleet) {
				withImage(f.cp(), "tailscale").runs(tailscale).gets(`{kind: ExtensionServiceConfig, name: tailscale, gone: true}`)
			},
		},
		{
			name: "an upgrade to another node's schematic", blocks: intent.FailsAtBoot, says: "named multipathd",
			arrange: func(f *fleet) {
				withImage(f.cp(), "multipath-tools")
				f.worker().upgrades("v1.13.10", ownImage)
			},
		},
		{name: "a new worker with the config", arrange: func(f *fleet) {
			withImage(f.cp(), "tailscale").runs(tailscale)
			f.add("worker", `machine: {install: {image: "`+ownImage+`"}}`, tailscale)
		}},
		{name: "an extension that needs none", arrange: func(f *fleet) {
			withImage(f.cp(), "iscsi-tools")
			f.add("worker", `machine: {install: {image: "`+ownImage+`"}}`)
		}},
		{name: "a node that has waited all along", arrange: func(f *fleet) {
			withImage(f.cp(), "tailscale").gets(`machine: {sysctls: {a: b}}`)
		}},
	})
}

func TestASecureBootNodeKeepsItsSigningKeys(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "an unsigned image", blocks: intent.SigningKeysChange, says: "not a Secure Boot image",
			arrange: func(f *fleet) { secureBoot(f.worker()).upgrades("v1.13.10", plainImage) },
		},
		{
			name: "the public factory after its own", blocks: intent.SigningKeysChange, says: "made by own.example",
			arrange: func(f *fleet) {
				madeBy(f.worker(), "own.example").upgrades("v1.13.10", signedImage("factory.talos.dev"))
			},
		},
		{
			name: "the same, though the config names the public one", blocks: intent.SigningKeysChange,
			arrange: func(f *fleet) {
				madeBy(f.worker(), "own.example").runs(installsFrom("factory.talos.dev")).upgrades("v1.13.10", signedImage("factory.talos.dev"))
			},
		},
		{
			name: "the same for a new node", blocks: intent.SigningKeysChange,
			arrange: func(f *fleet) { madeBy(f.add("worker", installsFrom("factory.talos.dev")), "own.example") },
		},
		{
			name: "the public factory, with nothing known", blocks: intent.SigningKeysChange, says: "nothing tells",
			arrange: func(f *fleet) { secureBoot(f.worker()).upgrades("v1.13.10", signedImage("factory.talos.dev")) },
		},
		{name: "the factory that made its image", arrange: func(f *fleet) {
			madeBy(f.worker(), "own.example").upgrades("v1.13.10", signedImage("own.example"))
		}},
		{name: "the mirror in its config", arrange: func(f *fleet) {
			madeBy(f.worker(), "factory.talos.dev").runs(installsFrom("mirror.example/f")).upgrades("v1.13.10", signedImage("mirror.example/f"))
		}},
		{name: "a registry that a person named", arrange: func(f *fleet) {
			secureBoot(f.worker()).upgrades("v1.13.10", signedImage("factory.talos.dev")).Change.RegistryNamed = true
		}},
		{name: "another factory without Secure Boot", arrange: func(f *fleet) {
			f.worker().runs(installsFrom("own.example")).upgrades("v1.13.10", plainImage)
		}},
	})
}
