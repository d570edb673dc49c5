package machineconfig_test

import (
	"cmp"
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

func TestAnImageKeepsTheRegistryAndPathThatTheNodeUses(t *testing.T) {
	t.Parallel()
	type installer = machineconfig.Installer
	const (
		id         = machineconfig.PlainSchematic
		old, next  = "/" + id + ":v1.12.6", "/" + id + ":v1.13.9"
		stock      = "ghcr.io/siderolabs/installer:v1.12.6"
		ownFactory = "Image Factory (https://factory.example:8443/)"
	)

	for name, c := range map[string]struct {
		wanted                    installer
		configured, factory, want string
	}{
		"nothing known":          {want: "factory.talos.dev/metal-installer" + next},
		"a capital in its name":  {wanted: installer{Platform: "equinixMetal"}, want: "factory.talos.dev/equinixmetal-installer" + next},
		"a mirror's bare name":   {configured: "m.example/talos/installer" + old, factory: ownFactory, want: "m.example/talos/installer" + next},
		"the bare name is metal": {wanted: installer{Platform: "aws"}, configured: "m.example/installer" + old, want: "m.example/aws-installer" + next},
		"the bare name, signed": {
			wanted: installer{SecureBoot: true}, configured: "m.example/installer" + old, want: "m.example/installer-secureboot" + next,
		},
		"another registry is asked for": {
			wanted: installer{Registry: "n.example"}, configured: "m.example/installer" + old, want: "n.example/metal-installer" + next,
		},
		"the factory that built it": {
			wanted: installer{Schematic: id}, configured: stock, factory: ownFactory, want: "factory.example:8443/metal-installer" + next,
		},
		"own keys and a stock image": {
			wanted: installer{SecureBoot: true}, configured: stock, factory: ownFactory, want: "factory.example:8443/metal-installer-secureboot" + next,
		},
		"own keys and the public factory in the config": {
			wanted: installer{SecureBoot: true}, configured: "factory.talos.dev/metal-installer-secureboot" + old, factory: ownFactory,
			want: "factory.example:8443/metal-installer-secureboot" + next,
		},
		"a custom image":       {configured: "m.example:5000/ours:v1.12.6@sha256:" + id, want: "m.example:5000/ours:v1.13.9"},
		"the stock one":        {configured: stock, want: "ghcr.io/siderolabs/installer:v1.13.9"},
		"the stock one's last": {wanted: installer{Version: "v1.14.0"}, configured: stock, want: "factory.talos.dev/metal-installer/" + id + ":v1.14.0"},
	} {
		c.wanted.Version = cmp.Or(c.wanted.Version, "v1.13.9")
		image, err := machineconfig.InstallerFor(c.wanted, c.configured, c.factory)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, image, name)
	}

	for _, configured := range []string{"", stock} {
		_, err := machineconfig.InstallerFor(installer{SecureBoot: true, Version: "v1.13.9"}, configured, "Image Factory")
		assert.ErrorIs(t, err, machineconfig.ErrRegistryUnknown, configured)
	}
}

func TestAConfigMayHaveNoPlaceForItsInstaller(t *testing.T) {
	t.Parallel()

	for config, want := range map[string]bool{
		"machine:\n  type: worker\n":                                                           false,
		"machine:\n  install:\n    disk: /dev/sda\n":                                           true,
		"machine:\n  type: worker\n---\napiVersion: v1alpha1\nkind: UnattendedInstallConfig\n": true,
	} {
		assert.Equal(t, want, machineconfig.HasInstallSection([]byte(config)), config)
	}
}
