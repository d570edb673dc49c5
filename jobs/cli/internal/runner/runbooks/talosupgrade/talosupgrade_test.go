package talosupgrade

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
)

const plain = "/" + machineconfig.PlainSchematic

// The pairs are from ExtensionNameAlias in the Image Factory's internal/profile/profile.go.
func TestARenamedExtensionIsNotLost(t *testing.T) {
	t.Parallel()

	before := []string{"amdgpu-firmware", "i915-ucode", "iscsi-tools", "nvidia-fabricmanager", "xe-guest-utilities"}

	assert.Empty(t, lostExtensions(before, []string{"amdgpu", "i915", "iscsi-tools", "nvidia-fabricmanager-lts", "xen-guest-agent"}))
	assert.Equal(t, before[1:], lostExtensions(before, []string{"amdgpu", "zfs"}))
}

func TestAMirrorOfTheStockInstallerIsKeptWhileThatIsPublished(t *testing.T) {
	t.Parallel()

	for _, c := range [][3]string{
		{"m.example/siderolabs/installer:v1.13.8", "v1.13.9", "m.example/siderolabs/installer:v1.13.9"},
		{"m.example/siderolabs/installer:v1.13.8", "v1.14.0", "factory.talos.dev/metal-installer" + plain + ":v1.14.0"},
		{"ghcr.io/siderolabs/installer:v1.13.8", "v1.13.9", "factory.talos.dev/metal-installer" + plain + ":v1.13.9"},
	} {
		r := request{UpgradeTalosParams: intent.UpgradeTalosParams{Version: c[1]}}

		got, err := r.targetFor(intent.Node{}, system{BootedImage: steps.BootedImage{Platform: "metal"}, configured: c[0]})
		require.NoError(t, err)
		assert.Equal(t, c[2], got.image)
	}
}

func TestAStartedPlanKeepsItsImageUnlessOtherKeysSignedIt(t *testing.T) {
	t.Parallel()

	r := request{UpgradeTalosParams: intent.UpgradeTalosParams{Version: "v1.13.9"}}
	hold := func(s system, planned string) (target, error) {
		return r.plannedTarget(&intent.Plan{Images: []intent.Image{{Image: planned}}}, intent.Node{}, s)
	}

	planned := "m.example/metal-installer" + plain + ":v1.13.9"
	got, err := hold(system{BootedImage: steps.BootedImage{Platform: "metal"}, configured: "m.example/installer" + plain + ":v1.13.8"}, planned)
	require.NoError(t, err)
	assert.Equal(t, planned, got.image)

	signed := system{BootedImage: steps.BootedImage{
		Platform: "metal", SecureBoot: true, Schematic: machineconfig.PlainSchematic, Author: "Image Factory (https://own.example/)",
	}}
	_, err = hold(signed, "factory.talos.dev/metal-installer-secureboot"+plain+":v1.13.9")
	assert.ErrorIs(t, err, steps.ErrPlanOutdated)
}
