//go:build linux && integration

package program_test

import (
	"encoding/json"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

func startLab(t *testing.T, dir string, flags ...string) *binary.Lab {
	t.Helper()
	lab, err := program(t).StartLab(dir, flags...)
	require.NoError(t, err)
	t.Cleanup(lab.Kill)
	return lab
}

func scanCIDR(t *testing.T, cidr string) []record {
	t.Helper()
	var report struct{ Machines []record }
	require.NoError(t, json.Unmarshal([]byte(succeed(t, t.TempDir(), "scan", "--cidr", cidr, "-o", "json").Stdout()), &report))
	return report.Machines
}

func TestIntegrationAServerScansAndSyncsTheLab(t *testing.T) {
	t.Parallel()
	lab := startLab(t, t.TempDir(), "--clusters", "2", "--nodes", "4", "--blank", "4")
	allowed, err := lab.AwaitOutput(`--allow-targets (\S+)\n`)
	require.NoError(t, err)
	s := startServer(t, t.TempDir(), "--allow-targets", allowed, "--dev")
	admin := s.setUp()
	talosconfig := read(t, lab.Talosconfig)

	require.Len(t, lab.Networks, 3)
	for _, cidr := range lab.Networks {
		scan := "networks/" + admin.create("networks", record{"name": cidr, "cidr": cidr}) + "/scan"
		assert.EqualValues(t, 4, admin.finish(scan)["new"])
		assert.EqualValues(t, 4, admin.finish(scan)["unchanged"])
	}
	require.Len(t, lab.Clusters, 2)
	for _, name := range lab.Clusters {
		sync := "clusters/" + admin.create("clusters", record{"name": name, "talosconfig": talosconfig, "context": name}) + "/sync"
		assert.EqualValues(t, 4, admin.finish(sync)["assigned"])
		assert.EqualValues(t, 4, admin.finish(sync)["already_here"])
	}

	assert.Equal(t, []string{"ready", "ready"}, column(admin.list("clusters"), "status"))
	kinds := map[string]int{}
	for _, machine := range admin.list("machines") {
		kinds[machine.text("lifecycle")+" "+machine.text("status")+" "+machine.text("role")]++
		assert.NotEmpty(t, machine.text("uuid"))
		assert.Equal(t, "v1.13.9", machine.text("talos_version"))
	}
	assert.Equal(t, map[string]int{"provisioned ready controlplane": 6, "provisioned ready worker": 2, "maintenance unassigned ": 4}, kinds)

	require.Equal(t, 0, s.Stop())
	_, key, found := strings.Cut(talosconfig, "key: ")
	require.True(t, found)
	assert.NotContains(t, s.Stdout()+s.Stderr(), strings.Fields(key)[0], "--dev must not print a talosconfig")
}

func TestIntegrationScanPrintsTheLabsMachines(t *testing.T) {
	t.Parallel()
	lab := startLab(t, t.TempDir(), "--nodes", "2", "--blank", "3", "--talos-version", "v1.11.5")

	members := scanCIDR(t, lab.Networks[0])
	assert.Equal(t, []string{"provisioned", "provisioned"}, column(members, "lifecycle"))
	assert.Equal(t, []string{"lab-1-cp-1", "lab-1-worker-1"}, column(members, "hostname"))

	blank := scanCIDR(t, lab.Networks[1])
	require.Len(t, blank, 3)
	dir := t.TempDir()
	lines := strings.Split(succeed(t, dir, "scan", "--cidr", lab.Networks[1]).Stdout(), "\n")
	assert.Regexp(t, `^ADDRESS +LIFECYCLE +HOSTNAME +VERSION`, lines[0])
	for i, machine := range blank {
		assert.Len(t, machine.text("uuid"), 36)
		assert.NotEmpty(t, machine["macs"])
		assert.Regexp(t, "^"+machine.text("address")+" +maintenance .* v1.11.5 .* "+machine.text("uuid")+"$", lines[i+1])
	}
	assert.Empty(t, files(t, dir))
}

func TestIntegrationTwoLabsRunAtOnceButNotInOneBlock(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, second := startLab(t, dir), startLab(t, t.TempDir())

	assert.False(t, netip.MustParsePrefix(first.AllowTargets).Overlaps(netip.MustParsePrefix(second.AllowTargets)))
	fail(t, t.TempDir(), "address already in use", "lab", "--block", first.AllowTargets)
	assert.Len(t, scanCIDR(t, first.Networks[0]), 3)
	assert.Len(t, scanCIDR(t, second.Networks[0]), 3)

	assert.Equal(t, 0, first.Stop())
	assert.Equal(t, []string{"talosconfig"}, files(t, dir), "lab.json says that the lab listens")
	startLab(t, dir)
}

func TestIntegrationTheLabNeverOverwritesARealTalosconfig(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "talosconfig")
	require.NoError(t, os.WriteFile(path, []byte("context: real\n"), 0o600))

	fail(t, dir, "not from a lab", "lab", "--dir", dir)

	assert.Equal(t, "context: real\n", read(t, path))
}

func TestIntegrationTalosctlReadsTheLab(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lab := startLab(t, dir, "--nodes", "3", "--blank", "1")
	members, blank := column(scanCIDR(t, lab.Networks[0]), "address"), column(scanCIDR(t, lab.Networks[1]), "address")
	require.Len(t, members, 3)
	require.Len(t, blank, 1)
	talosctl := func(args ...string) string {
		cmd := exec.Command("talosctl", args...)
		cmd.Env = []string{"HOME=" + dir, "TALOSCONFIG=" + lab.Talosconfig}
		process, err := binary.Start(cmd)
		require.NoError(t, err, "these tests need talosctl on PATH")
		require.Equal(t, 0, process.Wait(), process.Stderr())
		return process.Stdout()
	}

	assert.Regexp(t, `Server:\s+NODE:\s+`+members[2]+`\s+Tag:\s+v1\.13\.9`, talosctl("version", "--nodes", members[2]))
	listed := talosctl("get", "members", "--nodes", members[0])
	for _, name := range []string{"lab-1-cp-1", "lab-1-worker-1", "lab-1-worker-2"} {
		assert.Contains(t, listed, name)
	}
	assert.Regexp(t, `runtime\s+Disk\s+(sda|nvme0n1|vda)`, talosctl("get", "disks", "--insecure", "--nodes", blank[0]))
	kubeconfig := filepath.Join(dir, "kubeconfig")
	talosctl("kubeconfig", kubeconfig, "--nodes", members[0])
	assert.Contains(t, read(t, kubeconfig), "server: https://"+members[0]+":6443")
}
