package talossim_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

const (
	cp3       = "127.1.0.13"
	installer = "ghcr.io/siderolabs/installer:v1.13.9"

	auto     = machine.ApplyConfigurationRequest_AUTO
	noReboot = machine.ApplyConfigurationRequest_NO_REBOOT
	staged   = machine.ApplyConfigurationRequest_STAGED
	try      = machine.ApplyConfigurationRequest_TRY
	reboot   = machine.ApplyConfigurationRequest_Mode(0)
)

var oneDisk = []talossim.Disk{{Name: "sda", Size: 64 << 30}}

// newTrio has three control planes, a worker, and a blank machine with the disk sda.
func newTrio(t *testing.T, version string) *lab {
	t.Helper()
	l := emptyLab(t, talossim.Config{})
	l.cluster = l.addCluster(talossim.ClusterSpec{
		Name: "lab", TalosVersion: version,
		ControlPlanes: []talossim.NodeSpec{{Address: cp1}, {Address: cp2}, {Address: cp3}}, Workers: []talossim.NodeSpec{{Address: worker1}},
	})
	nodes := l.cluster.Nodes()
	l.cp1, l.cp2, l.worker = nodes[0], nodes[1], nodes[3]
	l.blank = l.addNode(talossim.NodeSpec{Address: blank, Version: version, Disks: oneDisk})

	return l
}

func (l *lab) eventually(what string, holds func() bool) {
	l.t.Helper()
	require.Eventually(l.t, holds, 30*time.Second, 2*time.Millisecond, what)
}

func (l *lab) bundle() *secrets.Bundle {
	raw, err := l.cluster.Secrets()
	require.NoError(l.t, err)
	file := filepath.Join(l.t.TempDir(), "secrets.yaml")
	require.NoError(l.t, os.WriteFile(file, raw, 0o600))
	bundle, err := secrets.LoadBundle(file)
	require.NoError(l.t, err)

	return bundle
}

// generate makes a configuration that every version reads, for the disk sda.
func (l *lab) generate(bundle *secrets.Bundle, role machinetype.Type, patches ...string) []byte {
	input, err := generate.NewInput("lab", "https://"+cp1+":6443", "1.34.1", generate.WithSecretsBundle(bundle),
		generate.WithVersionContract(config.TalosVersion1_8), generate.WithInstallDisk("/dev/sda"), generate.WithInstallImage(installer))
	require.NoError(l.t, err)
	cfg, err := input.Config(role)
	require.NoError(l.t, err)
	raw, err := cfg.EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
	require.NoError(l.t, err)

	return l.patch(raw, patches...)
}

func (l *lab) patch(raw []byte, patches ...string) []byte {
	for _, text := range patches {
		patch, err := configpatcher.LoadPatch([]byte(text))
		require.NoError(l.t, err)
		out, err := configpatcher.Apply(configpatcher.WithBytes(raw), []configpatcher.Patch{patch})
		require.NoError(l.t, err)
		raw, err = out.Bytes()
		require.NoError(l.t, err)
	}

	return raw
}

// send applies a configuration with the credentials that the node's state calls for.
func (l *lab) send(n *talossim.Node, req *machine.ApplyConfigurationRequest) (*machine.ApplyConfiguration, error) {
	c := l.insecure(n.Address())
	if cluster := n.Cluster(); cluster != nil {
		c = l.using(cluster, talossim.TalosconfigSpec{}, n.Address())
	}
	reply, err := c.MachineClient.ApplyConfiguration(l.t.Context(), req)
	if err != nil {
		return nil, err
	}

	return reply.Messages[0], nil
}

func (l *lab) apply(n *talossim.Node, mode machine.ApplyConfigurationRequest_Mode, raw []byte) *machine.ApplyConfiguration {
	l.t.Helper()
	reply, err := l.send(n, &machine.ApplyConfigurationRequest{Mode: mode, Data: raw})
	require.NoError(l.t, err)

	return reply
}

// stage is "" while the member does not answer.
func (l *lab) stage(address string) string {
	c := l.admin(address)
	defer c.Close()
	status, err := safe.StateGetByID[*runtime.MachineStatus](l.t.Context(), c.COSI, runtime.MachineStatusID)
	if err != nil {
		return ""
	}

	return status.TypedSpec().Stage.String()
}

func (l *lab) bootID(address string) string {
	c := l.admin(address)
	defer c.Close()
	r, err := c.Read(l.t.Context(), "/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	id, _ := io.ReadAll(r)

	return string(id)
}

func (l *lab) awaitReboot(address, before string) {
	l.t.Helper()
	require.NotEmpty(l.t, before)
	l.eventually("rebooted", func() bool {
		id := l.bootID(address)

		return id != "" && id != before && l.stage(address) == "running"
	})
}

func (l *lab) answers(address string) bool {
	c, err := l.Dial(l.t.Context(), "tcp", address)
	if err == nil {
		_ = c.Close()
	}

	return err == nil
}

func (l *lab) awaitMaintenance(n *talossim.Node) {
	l.t.Helper()
	l.eventually("in maintenance", func() bool { return n.Cluster() == nil && l.answers(n.AddrPort().String()) })
}

func (l *lab) etcdMembers(address string) map[string]*machine.EtcdMember {
	reply, err := l.admin(address).EtcdMemberList(l.t.Context(), &machine.EtcdMemberListRequest{QueryLocal: true})
	require.NoError(l.t, err)
	members := map[string]*machine.EtcdMember{}
	for _, m := range reply.Messages[0].Members {
		members[m.Hostname] = m
	}

	return members
}
