package machineconfig_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

func TestEveryKindOfConfigIsValidAndRepeatable(t *testing.T) {
	t.Parallel()

	for _, version := range []string{"v1.8.4", oldTalos, newTalos, "v1.14.0"} {
		again := everyKind(t, version)

		for name, config := range everyKind(t, version) {
			_, err := machineconfig.Validate(config, version)
			assert.NoError(t, err, "%s %s", version, name)
			assert.Equal(t, config, again[name], "%s %s", version, name)
		}
	}
}

func TestTheContractIsTheOlderOfRunningAndInstalled(t *testing.T) {
	t.Parallel()

	machine := node("worker", "two", newTalos)
	assert.Equal(t, "two", at(generated(t, machine), "HostnameConfig.hostname"))

	machine.InstallImage = "example.com:5000/installer:" + oldTalos
	assert.Nil(t, at(generated(t, machine), "HostnameConfig"))
}

func TestANewNodeKeepsTheClustersSettingsAndNoneOfAnotherNodes(t *testing.T) {
	t.Parallel()

	for version := range networks {
		live := liveControlPlane(t, version)

		for _, role := range []string{"controlplane", "worker"} {
			config, err := machineconfig.FromControlPlane(live, node(role, "two", version))
			require.NoError(t, err)

			assert.NotRegexp(t, `\bone\n|\.11[/:\n]|aa:bb|S3RIAL|/dev/sdz|gateway`, string(config))
			assert.Equal(t, "mirror.example.com/kubelet:v1.33.2-fat", at(config, "machine.kubelet.image"))

			for _, path := range []string{
				"machine.token", "machine.ca.crt", "cluster.token", "cluster.secret", "cluster.ca.crt", "cluster.network",
				"machine.kubelet.extraMounts", "machine.systemDiskEncryption", "machine.registries",
			} {
				assert.Equal(t, at(live, path), at(config, path), path)
			}

			facts, err := machineconfig.Read(config)
			require.NoError(t, err)
			assert.Equal(t, machineconfig.Facts{
				InstallImage: "example.com/installer:" + version, InstallDisk: "/dev/vda", Role: role, Hostname: "two", CNI: "none", KubernetesVersion: "v1.33.2",
			}, facts)

			if role == "worker" {
				assert.Empty(t, at(config, "machine.ca.key"))
				assert.Empty(t, at(config, "cluster.ca.key"))
				assert.Nil(t, at(config, "cluster.etcd"))
			} else {
				assert.Regexp(t, `(ip|name): 192.0.2.100\n`, string(config))
				assert.Regexp(t, `dhcp: true|DHCPv4Config`, string(config))
				assert.Equal(t, "r1", at(config, "machine.nodeLabels.rack"))
			}
		}
	}
}

func TestNodesSetUpAlikeHaveOnePattern(t *testing.T) {
	t.Parallel()

	digest := func(config []byte) string {
		pattern, err := machineconfig.Pattern(config)
		require.NoError(t, err)

		return machineconfig.Digest(pattern)
	}

	for version := range networks {
		live := liveControlPlane(t, version)
		sibling := strings.NewReplacer(" one\n", " two\n", ".2.11", ".2.12", ".100.11", ".100.12", "aa:bb", "cc:dd", "S3RIAL", "OTHER",
			"type: controlplane", "type: init").Replace(string(live))

		copied, err := machineconfig.Like(live, node("controlplane", "", version))
		require.NoError(t, err)

		assert.Equal(t, digest(live), digest([]byte(sibling)))
		assert.Equal(t, digest(live), digest([]byte(strings.Replace(string(copied), "v1.33.2-fat", "v1.32.0-fat", 1))))
		assert.NotEqual(t, digest(live), digest(patched(t, live, "machine: {sysctls: {a: b}}")))

		facts, err := machineconfig.Read(live)
		require.NoError(t, err)
		assert.Equal(t, []netip.Addr{netip.MustParseAddr("192.0.2.11"), netip.MustParseAddr("198.51.100.11")}, facts.Addresses)
	}
}

func TestCopyingKeepsAnUnknownDocumentOrRefuses(t *testing.T) {
	t.Parallel()

	live, machine := string(liveControlPlane(t, newTalos)), node("controlplane", "two", "v1.14.0")

	config, err := machineconfig.Like([]byte(live+futureDocument), machine)
	require.NoError(t, err)
	assert.Contains(t, string(config), futureDocument)

	_, err = machineconfig.Like([]byte(live+futureInstall), machine)
	require.ErrorContains(t, err, "UnattendedInstallConfig")

	_, err = machineconfig.Like([]byte(live+futureDocument+"routerID: 192.0.2.11\n"), machine)
	require.ErrorContains(t, err, "names the node to copy")

	_, err = machineconfig.FromControlPlane([]byte(live+futureDocument), node("worker", "", "v1.14.0"))
	assert.ErrorContains(t, err, "FutureConfig")
}

func TestGeneratingRefusesWhatIsMissing(t *testing.T) {
	t.Parallel()

	machine := node("worker", "", newTalos)
	live := generated(t, machine)

	for _, secrets := range []string{"", "hunter2", "cluster: {id: a}"} {
		_, err := machineconfig.Generate([]byte(secrets), "lab", "https://192.0.2.1:6443", machine)
		require.ErrorContains(t, err, "the cluster's secrets")
		assert.NotContains(t, err.Error(), "hunter2")
	}

	_, err := machineconfig.FromControlPlane(live, machine)
	require.ErrorContains(t, err, "not that of a control plane")

	machine.KubernetesVersion = ""
	_, err = machineconfig.Like(live, machine)
	assert.ErrorContains(t, err, "Kubernetes version")
}

func TestTheTalosconfigTrustsTheClustersCA(t *testing.T) {
	t.Parallel()

	secrets, err := clusterSecrets()
	require.NoError(t, err)

	talosconfig, err := machineconfig.Talosconfig(secrets, "lab", []string{"192.0.2.11"})
	require.NoError(t, err)
	assert.Contains(t, string(talosconfig), "- 192.0.2.11")
	assert.Contains(t, string(talosconfig), at(generated(t, node("worker", "", newTalos)), "machine.ca.crt"))
}

func TestInstallerImage(t *testing.T) {
	t.Parallel()

	schematic := strings.Repeat("ab", 32)

	image, err := machineconfig.InstallerImage(machineconfig.Installer{Schematic: schematic, Version: "1.12.6"})
	require.NoError(t, err)
	assert.Equal(t, "factory.talos.dev/metal-installer/"+schematic+":v1.12.6", image)

	image, err = machineconfig.InstallerImage(machineconfig.Installer{
		Registry: "example.com:5000", Schematic: schematic, Platform: "aws", Version: newTalos, SecureBoot: true,
	})
	require.NoError(t, err)
	assert.Equal(t, "example.com:5000/aws-installer-secureboot/"+schematic+":v1.12.6", image)

	for want, installer := range map[string]machineconfig.Installer{
		"version": {}, "schematic": {Schematic: "abc"}, "registry": {Registry: "https://example.com"}, "platform": {Platform: "container"},
	} {
		_, err := machineconfig.InstallerImage(installer)
		assert.ErrorContains(t, err, want)
	}
}
