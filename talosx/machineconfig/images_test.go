package machineconfig_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

func TestAFactoryImageTellsItsRegistryAndSchematic(t *testing.T) {
	t.Parallel()
	const id = machineconfig.PlainSchematic

	for image, want := range map[string][2]string{
		"factory.talos.dev/installer/" + id + ":v1.9.6":                             {"factory.talos.dev", id},
		"mirror.example:5000/talos/metal-installer-secureboot/" + id + ":v1.13.9":   {"mirror.example:5000/talos", id},
		"factory.talos.dev/digital-ocean-installer/" + id + ":v1.13.9@sha256:" + id: {"factory.talos.dev", id},
		"ghcr.io/siderolabs/installer@sha256:" + id:                                 {},
		"": {},
	} {
		registry, schematic := machineconfig.FactoryOf(image)
		assert.Equal(t, want, [2]string{registry, schematic}, image)
	}
}

func TestTheInstallImageIsSetInTheDocumentThatNamesIt(t *testing.T) {
	t.Parallel()
	const unattended = "machine:\n  type: worker\n---\napiVersion: v1alpha1\nkind: UnattendedInstallConfig\ninstaller:\n  image: "

	for before, want := range map[string]string{
		"machine:\n  install:\n    disk: /dev/sda\n    image: old\n": "machine:\n  install:\n    disk: /dev/sda\n    image: new\n",
		"machine:\n  type: worker\n":                                 "machine:\n  type: worker\n  install:\n    image: new\n",
		unattended + "old\n":                                         unattended + "new\n",
	} {
		after, err := machineconfig.SetInstallImage([]byte(before), "new")
		require.NoError(t, err)
		assert.Equal(t, want, string(after))
	}
}
