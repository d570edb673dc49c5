package runbooks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

var (
	twinCards  = []talossim.Link{{Name: "eth0", BusPath: "0000:3b:00.0", Driver: "ice"}, {Name: "eth1", BusPath: "0000:3b:00.1", Driver: "ice"}}
	talosDisk  = talossim.Disk{Name: "sda", Size: 256 << 30, Model: "Simulated SSD"}
	plainAgent = intent.NewNode{Role: "worker", Hostname: "fresh", InstallDisk: "/dev/sda"}
)

// newPatternRig has a control plane with two cards and a data disk, and a blank machine that is the same unless change says otherwise.
func newPatternRig(t *testing.T, change func(*talossim.NodeSpec)) *rig {
	t.Helper()

	server := func(spec *talossim.NodeSpec) {
		spec.Links, spec.Disks = twinCards, []talossim.Disk{talosDisk, dataDisk}
	}

	return newRig(t, rigSpec{
		blank:   1,
		cluster: func(spec *talossim.ClusterSpec) { server(&spec.ControlPlanes[0]) },
		blankNode: func(_ int, spec *talossim.NodeSpec) {
			if server(spec); change != nil {
				change(spec)
			}
		},
	})
}

// setUpPattern gives the control plane settings that no stored patch has.
func (r *rig) setUpPattern(patch string) {
	r.t.Helper()

	pattern := r.sim.ControlPlanes()[0]
	config, err := machineconfig.Patch(pattern.MachineConfig(), patch)
	require.NoError(r.t, err)
	require.NoError(r.t, pattern.SetMachineConfig(config))
}

func blockedFor(plan intent.Plan) []intent.Code {
	var codes []intent.Code
	for _, blocker := range plan.Blockers {
		codes = append(codes, blocker.Code)
	}

	return slices.Compact(slices.Sorted(slices.Values(codes)))
}

func bondOf(macs []string) string {
	return fmt.Sprintf(`machine: {network: {interfaces: [{interface: bond0, dhcp: true, vlans: [{vlanId: 40, dhcp: true}],
  bond: {mode: 802.3ad, deviceSelectors: [{hardwareAddr: %q}, {hardwareAddr: %q}]}}]}}`, macs[0], macs[1])
}

const dataDiskPatch = "machine: {disks: [{device: /dev/sdb, partitions: [{mountpoint: /var/mnt/data}]}]}"

func TestANewNodeGetsItsPatternsBondAndDataDisk(t *testing.T) {
	t.Parallel()

	for _, role := range []string{"controlplane", "worker"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()

			r := newPatternRig(t, nil)
			r.setUpPattern(bondOf(r.sim.ControlPlanes()[0].MACs()))
			r.setUpPattern(dataDiskPatch)

			record := r.run(r.assign(intent.NewNode{Role: role, InstallDisk: "/dev/sda"}))
			assert.Contains(t, allWarnings(*record.Plan), "/var/mnt/data will be /dev/sdb")

			config := string(r.blank[0].MachineConfig())
			for _, want := range append(r.blank[0].MACs(), "802.3ad", "vlanId: 40", "device: /dev/sdb") {
				assert.Contains(t, config, want)
			}
			assert.NotContains(t, config, r.sim.ControlPlanes()[0].MACs()[0])
		})
	}
}

func TestThePlanAsksForWhatCannotBeCopiedUntilAPatchSuppliesIt(t *testing.T) {
	t.Parallel()

	r := newPatternRig(t, func(spec *talossim.NodeSpec) {
		spec.Links, spec.Disks = twinCards[:1], []talossim.Disk{talosDisk, innerDisk}
	})
	node, pattern := r.blank[0], r.sim.ControlPlanes()[0]
	r.setUpPattern(bondOf(pattern.MACs()))
	r.setUpPattern(dataDiskPatch)
	r.setUpPattern("machine: {env: {ADVERTISE: " + pattern.Address() + "}}")

	id := r.assign(plainAgent)
	require.Equal(t, []intent.Code{intent.NetworkNotCopied, intent.SettingNotCopied, intent.StorageNotCopied}, blockedFor(r.draft(id)))

	r.savePatch("own", fmt.Sprintf(`machine:
  env: {ADVERTISE: %s}
  disks: [{device: /dev/nvme0n1, partitions: [{mountpoint: /var/mnt/data}]}]
  network: {interfaces: [{interface: bond0, bond: {deviceSelectors: [{hardwareAddr: %q}]}}]}`, node.Address(), node.MACs()[0]), node)
	r.run(id)
	assert.Contains(t, string(node.MachineConfig()), "vlanId: 40")
	assert.NotContains(t, string(node.MachineConfig()), "/dev/sdb")
}

func TestANodeThatDoesWithoutItsPatternsBondStaysReachable(t *testing.T) {
	t.Parallel()

	r := newPatternRig(t, func(spec *talossim.NodeSpec) { spec.Links = twinCards[:1] })
	r.setUpPattern(bondOf(r.sim.ControlPlanes()[0].MACs()))
	r.setUpPattern("{apiVersion: v1alpha1, kind: DummyLinkConfig, name: spare0}")

	record := r.run(r.request(intent.AddNode, r.blank[0], harness.Fields{"role": "worker", "install_disk": "/dev/sda", "accept": []intent.Code{intent.NetworkNotCopied}}))
	assert.Contains(t, allWarnings(*record.Plan), "Accepted (network_not_copied)")
	assert.NotContains(t, string(r.blank[0].MachineConfig()), "bond0")
}

func TestBothPlansPassThePreflight(t *testing.T) {
	t.Parallel()

	const loopback = "{apiVersion: v1alpha1, kind: LinkConfig, name: lo, addresses: [{address: 169.254.116.108/32}]}"

	r := newRig(t, rigSpec{blank: 1})
	id := r.assign(plainAgent)
	r.savePatch("loopback", loopback, nil)
	assert.Equal(t, []intent.Code{intent.NoAddress}, blockedFor(r.draft(id)))

	r = newRig(t, rigSpec{noCluster: true, blank: 1})
	id = r.found(1, intent.CreateClusterParams{})
	r.savePatch("loopback", loopback, nil)
	assert.Equal(t, []intent.Code{intent.NoAddress}, blockedFor(r.draft(id)))
}

func TestATPMKeyIsNotCopiedToAMachineThatCannotSealIt(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{blank: 1, cluster: func(spec *talossim.ClusterSpec) { spec.ControlPlanes[0].SecureBoot = true }})
	r.setUpPattern("machine: {systemDiskEncryption: {state: {provider: luks2, keys: [{slot: 0, tpm: {}}]}}}")

	assert.Contains(t, blockedFor(r.draft(r.assign(plainAgent))), intent.DiskKeyLost)
}

func TestJoiningEndsBehindTheHealthGate(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{blank: 1})
	// What was wrong before holds no new node up, so this goes wrong on the way.
	r.Fleet.OnMutation(func(talossim.Mutation) talossim.Reply {
		r.sim.ControlPlanes()[0].SetFault(talossim.Fault{CrashingPods: []string{"kube-scheduler"}})

		return talossim.Deliver
	})
	id := r.assign(plainAgent)

	record, _ := r.try(id, "--gate-timeout", "200ms")
	require.Equal(t, intent.Paused, record.State)
	assert.Contains(t, record.Error, "kube-scheduler")

	r.sim.ControlPlanes()[0].SetFault(talossim.Fault{})
	r.run(id)
}

func TestANewNodesImageComesFromWhereTheClustersDo(t *testing.T) {
	t.Parallel()

	const (
		version = ":" + talossim.DefaultTalosVersion
		plain   = machineconfig.PlainSchematic
	)

	ownFactory := func(spec *talossim.NodeSpec) {
		spec.SecureBoot, spec.Schematic, spec.Factory = true, gpuSchematic, "factory.example.com"
	}

	for name, tc := range map[string]struct {
		create               bool
		configured, registry string
		machine              func(*talossim.NodeSpec)
		want                 string
		blocked              []intent.Code
	}{
		"a mirror's path":                   {configured: "mirror.example.com/talos/installer/" + plain + ":v1.13.0", want: "mirror.example.com/talos/installer/" + plain},
		"the cluster's registry":            {registry: "mirror.example.com", want: "mirror.example.com/metal-installer/" + plain},
		"a custom image":                    {configured: "example.com/ours:v1.13.0", registry: "mirror.example.com", want: "example.com/ours"},
		"the factory that the machine used": {machine: ownFactory, want: "factory.example.com/metal-installer-secureboot/" + plain},
		"no known factory": {
			machine: func(spec *talossim.NodeSpec) { spec.SecureBoot = true },
			want:    "factory.talos.dev/metal-installer-secureboot/" + plain, blocked: []intent.Code{intent.SigningKeysChange},
		},
		"a new cluster's registry": {create: true, registry: "mirror.example.com", want: "mirror.example.com/metal-installer/" + plain},
		"a new cluster's factory":  {create: true, machine: ownFactory, want: "factory.example.com/metal-installer-secureboot/" + gpuSchematic},
		"a new cluster with no known factory": {
			create: true, machine: func(spec *talossim.NodeSpec) { spec.SecureBoot = true },
			want: "factory.talos.dev/metal-installer-secureboot/" + plain, blocked: []intent.Code{intent.SigningKeysChange},
		},
		"a platform with a capital": {
			create: true, machine: func(spec *talossim.NodeSpec) { spec.Platform = "equinixMetal" }, want: "factory.talos.dev/equinixmetal-installer/" + plain,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{noCluster: tc.create, blank: 1, blankNode: func(_ int, spec *talossim.NodeSpec) {
				if tc.machine != nil {
					tc.machine(spec)
				}
			}})
			r.owner.Update(collections.Clusters, r.cluster, harness.Fields{collections.FieldInstallerRegistry: tc.registry})
			if tc.configured != "" {
				r.setUpPattern("machine: {install: {image: " + tc.configured + "}}")
			}

			var plan intent.Plan
			if tc.create {
				plan = r.draft(r.found(1, intent.CreateClusterParams{}))
			} else {
				plan = r.draft(r.assign(plainAgent))
			}
			assert.Equal(t, tc.blocked, blockedFor(plan), plan.Blockers)
			require.Len(t, plan.Images, 1)
			assert.Equal(t, tc.want+version, plan.Images[0].Image)
		})
	}
}

func TestADiskIsNamedByLinkSerialWWIDOrSelector(t *testing.T) {
	t.Parallel()

	const link = "/dev/disk/by-path/pci-0000:00:02.0"

	wanted := talossim.Disk{Name: "nvme0n1", Size: 512 << 30, Model: "Inner SSD", Serial: "S4EV0001", WWID: "eui.0025385b71b07e2f"}
	r := newRigWithDisks(t, wanted, dataDisk)

	for name, refusal := range map[string]string{
		link: "", wanted.Serial: "", wanted.WWID: "", `disk.transport == "nvme"`: "",
		"disk.size > 100u * GB": "2 disks that fit", "disk.colour == 1": "the selector is not valid", "S4EV0002": "has no disk S4EV0002",
	} {
		id := r.assign(intent.NewNode{Role: "worker", InstallDisk: name})
		if plan := r.draft(id); refusal != "" {
			assert.Contains(t, onlyBlocker(t, plan).Message, refusal)
			assert.Equal(t, intent.NeedsParam, plan.Blockers[0].Code)
		} else if assert.Empty(t, plan.Blockers, name) {
			assert.Equal(t, "/dev/nvme0n1", plan.Nodes[0].Disk, name)
		}
		r.act(id, "cancel")
	}

	id := r.assign(intent.NewNode{Role: "worker", InstallDisk: link})
	patch := r.savePatch("disk", "machine: {install: {diskSelector: {model: Big*}}}", r.blank[0])
	assert.Contains(t, onlyBlocker(t, r.draft(id)).Message, "install on /dev/sdb and not on /dev/nvme0n1")

	r.owner.Update(collections.Patches, patch, harness.Fields{"body": "machine: {install: {diskSelector: {serial: " + wanted.Serial + "}}}"})
	r.run(id)
	assert.Contains(t, string(r.blank[0].MachineConfig()), "disk: "+link)
}

func TestAFailedInstallCanBeRetried(t *testing.T) {
	t.Parallel()

	for name, request := range map[string]func(*rig) string{
		"add_node":                     func(r *rig) string { return r.assign(intent.NewNode{Role: "worker"}) },
		"add_node with a name":         func(r *rig) string { return r.assign(plainAgent) },
		"create_cluster of two, named": func(r *rig) string { return r.found(2, intent.CreateClusterParams{}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{noCluster: strings.HasPrefix(name, "create"), blank: 2})
			r.bringSecrets()
			r.Fleet.RemoveImage("installer")
			id := request(r)

			record, err := r.try(id, "--reboot-timeout", "20s")
			require.Error(t, err)
			require.Contains(t, record.Error, "is back in maintenance mode, so its install failed")

			r.Fleet.RestoreImages()
			r.run(id)
			assert.NotNil(t, r.blank[0].Cluster())
		})
	}
}
