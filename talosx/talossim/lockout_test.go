package talossim_test

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"talos-manager/talosx/talossim"
)

const (
	loopbackLink = "{apiVersion: v1alpha1, kind: LinkConfig, name: lo, addresses: [{address: 169.254.20.10/32}]}"
	blockAll     = "{apiVersion: v1alpha1, kind: NetworkDefaultActionConfig, ingress: block}"
)

func document(kind, rest string) string {
	return "{apiVersion: v1alpha1, kind: " + kind + ", " + rest + "}"
}

func interfaces(list string) string { return "machine: {network: {interfaces: [" + list + "]}}" }

func apidFrom(subnet string) string {
	return document("NetworkRuleConfig", "name: apid, portSelector: {ports: [50000], protocol: tcp}, ingress: [{subnet: "+subnet+"}]")
}

func encrypted(volume string, passphrases ...string) string {
	keys := ""
	for slot, passphrase := range passphrases {
		keys += fmt.Sprintf("{slot: %d, static: {passphrase: %s}}, ", slot, passphrase)
	}

	return document("VolumeConfig", "name: "+volume+", encryption: {provider: luks2, keys: ["+keys+"]}")
}

func (l *lab) tryFor(n *talossim.Node, timeout time.Duration, patches ...string) {
	l.t.Helper()
	raw := l.patch(n.MachineConfig(), patches...)
	require.NoError(l.t, errOf(l.send(n, &machine.ApplyConfigurationRequest{Mode: try, Data: raw, TryModeTimeout: durationpb.New(timeout)})))
}

func (l *lab) volume(address, id string) *block.VolumeStatusSpec {
	found, err := safe.StateGetByID[*block.VolumeStatus](l.t.Context(), l.admin(address).COSI, id)
	require.NoError(l.t, err)

	return found.TypedSpec()
}

func TestANodeKeepsItsAddressOnlyIfSomethingAsksForIt(t *testing.T) {
	t.Parallel()
	dhcp := func(link string) string { return document("DHCPv4Config", "name: "+link) }
	alias := func(name, match string) string {
		return document("LinkAliasConfig", "name: '"+name+"', selector: {match: '"+match+"'}")
	}
	bond := document("BondConfig", "name: bond0, bondMode: active-backup, links: [eno1, eno2]")
	for name, tc := range map[string]struct {
		patches []string
		link    string // "" if the address is lost
	}{
		"any link document":          {[]string{loopbackLink}, ""},
		"a link document and DHCP":   {[]string{loopbackLink, dhcp("eno1")}, "eno1"},
		"DHCP on another card":       {[]string{dhcp("eno2")}, ""},
		"a bare interface":           {[]string{interfaces("{interface: eno1}")}, ""},
		"an interface that it lacks": {[]string{interfaces("{interface: eth7}")}, "eno1"},
		"a selector of every card":   {[]string{interfaces("{deviceSelector: {physical: true}, dhcp: true}")}, "eno1"},
		"an alias of two cards":      {[]string{alias("net0", "true"), dhcp("net0")}, ""},
		"an alias of one card":       {[]string{alias("net0", `link.bus_path == "0000:3b:00.0"`), dhcp("net0")}, "eno1"},
		"a numbered alias":           {[]string{alias("net%d", "true"), dhcp("net0")}, "eno1"},
		"a bond":                     {[]string{bond, dhcp("bond0")}, "bond0"},
		"DHCP on a bond's member":    {[]string{bond, dhcp("eno1")}, ""},
		"a bond by bus path": {
			[]string{interfaces("{interface: bond0, dhcp: true, bond: {mode: active-backup, deviceSelectors: [{busPath: '0000:3b:*'}]}}")}, "bond0",
		},
		"its address in a VLAN": {[]string{interfaces("{interface: eno1, vlans: [{vlanId: 7, addresses: [" + worker1 + "/24]}]}")}, "eno1.7"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := emptyLab(t, talossim.Config{})
			l.cluster = l.addCluster(talossim.ClusterSpec{Name: "lab", Workers: []talossim.NodeSpec{{
				Address: worker1, Links: []talossim.Link{{Name: "eno1", BusPath: "0000:3b:00.0"}, {Name: "eno2", BusPath: "0000:3b:00.1"}},
			}}})
			n := l.cluster.Workers()[0]
			l.change(n, tc.patches...)

			if tc.link != "" {
				assert.Contains(t, l.ids(l.admin(worker1), "network", "AddressStatuses.net"), tc.link+"/"+worker1+"/24")
				assert.Contains(t, l.ids(l.admin(worker1), "network", "LinkStatuses.net"), tc.link)
				assert.Empty(t, l.Violations())

				return
			}
			require.ErrorIs(t, errOf(l.Dial(t.Context(), "tcp", worker1+":50000")), syscall.EHOSTUNREACH)
			assert.False(t, l.kubernetesNode(n).Ready)
			assert.Equal(t, []string{"lab-worker-1 is cut off: its configuration leaves it no address"}, l.Violations())
		})
	}
}

func TestATrialThatCutsANodeOffIsUndone(t *testing.T) {
	t.Parallel()
	for _, patch := range []string{loopbackLink, blockAll} {
		l := newLab(t, talossim.ClusterSpec{})
		running := l.worker.MachineConfig()
		l.tryFor(l.worker, 50*time.Millisecond, patch)
		l.eventually("back", func() bool { return l.answers(worker1 + ":50000") })
		assert.Equal(t, running, l.worker.MachineConfig())
		assert.True(t, l.kubernetesNode(l.worker).Ready)
		assert.Empty(t, l.Violations())
	}
}

func TestADryRunCancelsTheRevertUnlessItIsATrial(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	open := l.admin(worker1)
	configs := func() (versions []string) {
		list, err := open.COSI.List(t.Context(), resource.NewMetadata(config.NamespaceName, config.MachineConfigType, "", resource.VersionUndefined))
		require.NoError(t, err)
		for _, r := range list.Items {
			versions = append(versions, r.Metadata().ID()+"@"+r.Metadata().Version().String())
		}

		return versions
	}
	dryRun := func(mode machine.ApplyConfigurationRequest_Mode) {
		require.NoError(t, errOf(open.ApplyConfiguration(t.Context(), &machine.ApplyConfigurationRequest{Mode: mode, DryRun: true, Data: l.worker.MachineConfig()})))
	}
	assert.Equal(t, []string{"v1alpha1@1"}, configs())
	l.change(l.worker, addLabel)
	l.tryFor(l.worker, time.Hour, blockAll)
	assert.Equal(t, []string{"persistent@1", "v1alpha1@3"}, configs(), "an open connection passes a firewall that blocks by default")

	dryRun(try)
	assert.Empty(t, l.Violations())
	dryRun(auto)
	assert.Equal(t, []string{"lab-worker-1 is cut off: its firewall closes port 50000"}, l.Violations())
}

func TestAFirewallMayLeaveOnlyTheWayThroughAControlPlane(t *testing.T) {
	t.Parallel()
	for _, patches := range [][]string{{blockAll, apidFrom("127.1.0.0/24")}, {apidFrom("127.1.0.0/24")}} {
		l := newLab(t, talossim.ClusterSpec{})
		l.change(l.worker, patches...)
		require.ErrorIs(t, errOf(l.Dial(briefly(t), "tcp", worker1+":50000")), context.DeadlineExceeded)
		require.NoError(t, errOf(l.admin(cp1).Version(client.WithNode(t.Context(), worker1))))
		assert.Empty(t, l.Violations())
	}

	l := newLab(t, talossim.ClusterSpec{})
	l.change(l.worker, apidFrom("192.0.2.0/24"))
	ctx := briefly(t)
	require.Error(t, errOf(l.admin(cp1).Version(client.WithNode(ctx, worker1))))
	assert.Len(t, l.Violations(), 1)
}

func TestAVolumeOpensOnlyWithAKeyThatItHad(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		before, after []string
		failure       string
	}{
		"a key is added":        {[]string{encrypted("EPHEMERAL", "old")}, []string{encrypted("EPHEMERAL", "old", "new")}, ""},
		"the only key changes":  {[]string{encrypted("EPHEMERAL", "old")}, []string{encrypted("EPHEMERAL", "new")}, "error opening encrypted volume"},
		"encryption is added":   {nil, []string{encrypted("EPHEMERAL", "new")}, "block dev type mismatch"},
		"encryption is removed": {[]string{encrypted("EPHEMERAL", "old")}, nil, "no encryption config provided"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, talossim.ClusterSpec{})
			plain := l.worker.MachineConfig()
			require.NoError(t, l.worker.SetMachineConfig(l.patch(plain, tc.before...)))
			opened := l.volume(worker1, "EPHEMERAL")
			assert.Equal(t, tc.before != nil, opened.EncryptionProvider == block.EncryptionProviderLUKS2)
			l.apply(l.worker, noReboot, l.patch(plain, tc.after...))
			assert.Equal(t, opened, l.volume(worker1, "EPHEMERAL"), "nothing shows before the next boot")
			require.Empty(t, l.Violations())

			l.worker.Reboot()
			if tc.failure == "" {
				assert.Equal(t, "running", l.stage(worker1))
				assert.Empty(t, l.Violations())

				return
			}
			l.eventually("stuck", func() bool { return l.stage(worker1) == "booting" })
			assert.Contains(t, l.volume(worker1, "EPHEMERAL").ErrorMessage, tc.failure)
			assert.Contains(t, l.Violations()[0], "lab-worker-1 is locked out of its volume EPHEMERAL")
			l.apply(l.worker, noReboot, l.patch(plain, tc.before...))
			l.eventually("mended", func() bool { return l.kubernetesNode(l.worker).Ready })
		})
	}
}

func TestANodeWhoseStateIsLockedServesNothing(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	plain := l.generate(l.bundle(), machinetype.TypeWorker, named("new"))
	l.apply(l.blank, auto, l.patch(plain, encrypted("STATE", "old")))
	l.eventually("Ready", func() bool { return l.readiness()["new"] })
	l.apply(l.blank, noReboot, l.patch(plain, encrypted("STATE", "new")))
	require.NoError(t, l.admin(blank).Reboot(t.Context()))
	l.eventually("locked", func() bool { return len(l.Violations()) == 1 })
	assert.Never(t, func() bool { return l.answers(blank + ":50000") }, 100*time.Millisecond, 10*time.Millisecond)
}

func TestAnExtensionWithoutItsConfigKeepsTheNodeBooting(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{})
	n := l.alone(talossim.NodeSpec{Extensions: []talossim.Extension{{Name: "tailscale", NeedsConfig: true}}})
	assert.Equal(t, "booting", l.stage(cp1))
	assert.Equal(t, "Waiting", l.service(cp1, "ext-tailscale").State)
	l.change(n, document("ExtensionServiceConfig", "name: tailscale, environment: [A=b]"))
	assert.Equal(t, "running", l.stage(cp1))
}

func TestOnlyOneNodeOfAHostnameIsReady(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.11.6"})
	require.NoError(t, l.cluster.Join(l.blank, talossim.Worker, "other"))
	l.change(l.worker, named("pool-a"))
	require.Empty(t, l.Violations())
	l.change(l.blank, named("pool-a"))
	assert.Equal(t, []string{blank + " was given the hostname pool-a, which is in use"}, l.Violations())
	assert.True(t, l.machineStatus(worker1).Status.Ready)
	assert.Contains(t, l.unmet(blank), "nodeReady")
	assert.Equal(t, l.worker.UUID(), l.kubernetesNode(l.worker).UUID)
}

func TestADiskHasStableNames(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	n := l.addNode(talossim.NodeSpec{Address: vacant, Disks: []talossim.Disk{
		{Name: "vda", Size: 64 << 30, Serial: "SYS0001"}, {Name: "sda", Size: 64 << 30, WWID: "naa.5000c500a0000001"},
	}})
	disk, err := safe.StateGetByID[*block.Disk](t.Context(), l.insecure(vacant).COSI, "vda")
	require.NoError(t, err)
	assert.Equal(t, []string{"/dev/disk/by-id/virtio-SYS0001", "/dev/disk/by-path/pci-0000:00:02.0"}, disk.TypedSpec().Symlinks)

	l.apply(n, auto, l.generate(l.bundle(), machinetype.TypeWorker, named("new"), "machine: {install: {disk: /dev/disk/by-id/wwn-0x5000c500a0000001}}"))
	l.eventually("Ready", func() bool { return l.readiness()["new"] })
	assert.Equal(t, "/dev/sda", l.volume(vacant, "STATE").ParentLocation)
}

func TestAConfigThatANodeBootedWithIsTheFirstVersion(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	require.NoError(t, l.worker.SetMachineConfig(l.patch(l.worker.MachineConfig(), addLabel)))
	l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeWorker, named("new")))
	l.eventually("Ready", func() bool { return l.readiness()["new"] })
	for _, address := range []string{worker1, blank} {
		running, err := safe.StateGetByID[*config.MachineConfig](t.Context(), l.admin(address).COSI, config.ActiveID)
		require.NoError(t, err)
		assert.Equal(t, "1", running.Metadata().Version().String(), "a later one with nothing saved is a trial")
	}
}
