package machineconfig_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"talos-manager/talosx/machineconfig"
)

const (
	oldTalos = "v1.11.5"
	newTalos = "v1.12.6"

	futureDocument = "---\n# as written\napiVersion:   v1alpha1\nkind: FutureConfig\nmode: 0x10\nlist: [ a,  b ]\napiToken: future-token-value\n"
	futureInstall  = "---\napiVersion: v1alpha1\nkind: UnattendedInstallConfig\ninstaller:\n  image: example.com/installer:v1.14.0\n"

	commonSettings = `
cluster:
  network: {cni: {name: none}, podSubnets: [10.32.0.0/16]}
machine:
  certSANs: [one, 192.0.2.11, talos.example.com]
  nodeLabels: {rack: r1, example.com/self: one}
  nodeAnnotations: {example.com/bmc: "https://192.0.2.11:8443"}
  install: {diskSelector: {serial: S3RIAL}}
  disks: [{device: /dev/sdz, partitions: [{mountpoint: /var/mnt/z}]}]
  kubelet:
    image: mirror.example.com/kubelet:v1.32.0-fat
    nodeIP: {validSubnets: [192.0.2.11/32]}
    extraMounts: [{destination: /var/lib/longhorn, source: /var/lib/longhorn, type: bind, options: [bind]}]
  systemDiskEncryption:
    state: {provider: luks2, keys: [{slot: 0, nodeID: {}}]}
  registries:
    mirrors: {docker.io: {endpoints: ["https://mirror.example.com"]}}
  features:
    kubernetesTalosAPIAccess: {enabled: true, allowedRoles: ["os:reader"], allowedKubernetesNamespaces: [ops]}
`
	oldNetwork = `
machine:
  network:
    interfaces:
      - deviceSelector: {hardwareAddr: "02:00:00:aa:bb:01"}
        addresses: [192.0.2.11/24]
        routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]
        vip: {ip: 192.0.2.100}
      - {interface: eth1, addresses: [198.51.100.11/24]}
`
	newNetwork = `
{apiVersion: v1alpha1, kind: LinkAliasConfig, name: net0, selector: {match: 'mac(link.permanent_addr) == "02:00:00:aa:bb:01"'}}
---
{apiVersion: v1alpha1, kind: LinkConfig, name: net0, addresses: [{address: 192.0.2.11/24}], routes: [{gateway: 192.0.2.1}]}
---
{apiVersion: v1alpha1, kind: Layer2VIPConfig, name: 192.0.2.100, link: net0}
---
{apiVersion: v1alpha1, kind: LinkAliasConfig, name: net1, selector: {match: 'mac(link.permanent_addr) == "02:00:00:aa:bb:02"'}}
---
{apiVersion: v1alpha1, kind: BondConfig, name: storage, links: [net1], bondMode: active-backup, addresses: [{address: 198.51.100.11/24}]}
---
{apiVersion: v1alpha1, kind: UserVolumeConfig, name: z, provisioning: {minSize: 1GiB, diskSelector: {match: 'disk.serial == "S3RIAL"'}}}
`
)

var (
	networks       = map[string]string{oldTalos: oldNetwork, newTalos: newNetwork}
	clusterSecrets = sync.OnceValues(func() ([]byte, error) { return machineconfig.NewSecrets(oldTalos) })
)

func node(role, hostname, version string) machineconfig.Node {
	return machineconfig.Node{
		Role: role, Hostname: hostname, InstallDisk: "/dev/vda", InstallImage: "example.com/installer:" + version,
		KubernetesVersion: "v1.33.2", TalosVersion: version,
	}
}

func generated(t *testing.T, node machineconfig.Node) []byte {
	t.Helper()

	secrets, err := clusterSecrets()
	require.NoError(t, err)

	config, err := machineconfig.Generate(secrets, "lab", "https://192.0.2.100:6443", node)
	require.NoError(t, err)

	return config
}

func patched(t *testing.T, config []byte, patches ...string) []byte {
	t.Helper()

	config, err := machineconfig.Patch(config, patches...)
	require.NoError(t, err)

	return config
}

// liveControlPlane is a node called "one" with much of its own.
func liveControlPlane(t *testing.T, version string) []byte {
	t.Helper()

	return patched(t, generated(t, node("controlplane", "one", version)), commonSettings, networks[version])
}

// at reads a path such as "machine.files.0.path" or "HostnameConfig.auto".
func at(config []byte, path string) any {
	all := map[string]any{}

	for decoder := yaml.NewDecoder(strings.NewReader(string(config))); ; {
		var doc map[string]any
		if decoder.Decode(&doc) != nil {
			break
		}

		if kind, ok := doc["kind"].(string); ok {
			all[kind] = doc
		} else {
			all["machine"], all["cluster"] = doc["machine"], doc["cluster"]
		}
	}

	var value any = all

	for step := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(step); err == nil {
			value = value.([]any)[i]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[step]
		}
	}

	return value
}

// everyKind makes a config in each way that there is, for one version.
func everyKind(t *testing.T, version string) map[string][]byte {
	t.Helper()

	configs := map[string][]byte{}
	live := patched(t, generated(t, node("controlplane", "one", version)), commonSettings, oldNetwork)

	if network, found := networks[version]; found {
		live = patched(t, generated(t, node("controlplane", "one", version)), commonSettings, network)
	}

	for _, role := range []string{"controlplane", "worker"} {
		for _, hostname := range []string{"", "two"} {
			first, err := machineconfig.FromControlPlane(live, node(role, hostname, version))
			require.NoError(t, err)

			next, err := machineconfig.Like(first, node(role, hostname, version))
			require.NoError(t, err)

			name := role + "-" + hostname
			configs[name+"-generated"] = generated(t, node(role, hostname, version))
			configs[name+"-first"], configs[name+"-like"] = first, next
			configs[name+"-patched"] = patched(t, next, "machine: {network: {hostname: three}, sysctls: {vm.swappiness: 1}}")
		}
	}

	return configs
}
