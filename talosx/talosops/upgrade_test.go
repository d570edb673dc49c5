package talosops_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
	"talos-manager/talosx/talossim"
)

func TestAnInstallWhoseReplyIsLostHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.13.8"})
	install := func(image string) error { return l.client.Install(t.Context(), image, func(string) {}) }

	err := install("ghcr.io/siderolabs/installer:v1.13.9")
	require.ErrorContains(t, err, "not found in containerd store")
	assert.False(t, talosops.OutcomeUnknown(err))

	pinned, err := l.client.PullInstaller(t.Context(), "ghcr.io/siderolabs/installer:v1.13.9")
	require.NoError(t, err)
	l.fleet.OnMutation(func(talossim.Mutation) talossim.Reply { return talossim.Lose })

	assert.True(t, talosops.OutcomeUnknown(install(pinned)))
	assert.Len(t, l.fleet.Mutations(), 1)
}

func TestOnlyTheLastInstallInTheLogCounts(t *testing.T) {
	t.Parallel()
	const (
		started   = `INFO starting upgrade {"service": "lifecycle", "installer_image": "installer@sha256:1", "disk": "/dev/sda"}`
		succeeded = `INFO upgrade completed successfully {"service": "lifecycle", "exit_code": 0}`
	)
	l := newLab(t, talossim.ClusterSpec{})

	for _, next := range []struct {
		line string
		want bool
	}{
		{started, false},
		{`INFO upgrade progress {"message": "upgrade completed successfully"}`, false},
		{succeeded, true},
		{started, false},
		{`ERROR upgrade failed {"exit_code": 1}`, false},
		{`INFO starting upgrade {"installer_image": "installer@sha256:12"}`, false},
		{succeeded, false},
	} {
		l.cluster.ControlPlanes()[0].AppendLog("machined", next.line)
		installed, err := l.client.Installed(t.Context(), "installer@sha256:1")
		require.NoError(t, err)
		assert.Equal(t, next.want, installed, next.line)
	}
}

// The lines are those of internal/app/lifecycle/lifecycle.go in each release. Those of v1.13.9 were also seen on a node.
var installLogs = map[string]struct{ started, succeeded, failed string }{
	"v1.13.0 to v1.13.9": {
		"[talos] starting upgrade: installer_image=%s, disk=/dev/sda",
		"[talos] upgrade completed successfully: exit_code=0",
		"[talos] upgrade failed: exit_code=1",
	},
	"v1.13.0-beta.0": {
		`INFO starting upgrade {"service": "lifecycle", "installer_image": "%s", "disk": "/dev/sda"}`,
		`INFO upgrade completed successfully {"service": "lifecycle", "exit_code": 0}`,
		`ERROR upgrade failed {"service": "lifecycle", "exit_code": 1}`,
	},
	"v1.14.0-alpha.2 to v1.14.0-rc.1": {
		`INFO starting upgrade {"component": "machined", "service": "lifecycle", "installer_image": "%s", "disk": "/dev/sda"}`,
		`INFO upgrade completed {"component": "machined", "service": "lifecycle", "exit_code": 0}`,
		`WARN upgrade failed {"component": "machined", "service": "lifecycle", "exit_code": 1}`,
	},
}

func progress(words string) string {
	return fmt.Sprintf(`INFO upgrade progress {"service": "lifecycle", "message": %q}`, words)
}

func TestInstallsAreReadFromEachReleasesLog(t *testing.T) {
	t.Parallel()
	const ours, other = "installer@sha256:1", "installer@sha256:12"

	for release, log := range installLogs {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, talossim.ClusterSpec{})
			var written []talosops.Written
			after := func(want talosops.Installs, installed bool, lines ...string) {
				t.Helper()
				for _, line := range lines {
					l.cluster.ControlPlanes()[0].AppendLog("machined", line)
				}
				written = append(written, want.Written...)
				want.Written, want.Complete = written, true

				installs, err := l.client.Installs(t.Context())
				require.NoError(t, err)
				assert.Equal(t, want, installs, lines)
				got, err := l.client.Installed(t.Context(), ours)
				require.NoError(t, err)
				assert.Equal(t, installed, got, lines)
			}
			wrote := func(image string, failed bool) talosops.Installs {
				return talosops.InstallsOf(failed, talosops.WrittenOf(image, failed))
			}
			start := fmt.Sprintf(log.started, ours)

			after(talosops.Installs{}, false)
			after(talosops.Installs{Unfinished: true}, false, start, progress(log.succeeded))
			after(talosops.InstallsOf(true), false, log.failed)
			after(wrote(ours, false), true, start, log.succeeded)
			after(wrote(other, false), false, fmt.Sprintf(log.started, other), log.succeeded)
			after(wrote("", false), false, log.succeeded)
			// The installer's words are from bootloader/sdboot/sdboot.go and grub/encode.go, in v1.13.9 and v1.14.0-rc.1.
			after(wrote(ours, true), false, start, progress("updating EFI variables\n"), log.failed)
			after(wrote(ours, true), false, start, progress("writing /boot/grub/grub.cfg to disk\n"), log.failed)
		})
	}
}

func TestTheKernelsLogStandsInForOneThatHasRolledOver(t *testing.T) {
	t.Parallel()
	log := installLogs["v1.13.0 to v1.13.9"]

	for version, want := range map[string]talosops.Installs{
		"v1.13.9": {Written: []talosops.Written{talosops.WrittenOf("installer@sha256:1", false)}, Complete: true},
		"v1.14.0": {}, // it copies nothing there, so the kernel's log proves nothing
	} {
		l := newLab(t, talossim.ClusterSpec{TalosVersion: version})
		node := l.cluster.ControlPlanes()[0]
		for _, line := range []string{"[talos] machined logger initialized", fmt.Sprintf(log.started, "installer@sha256:1"), log.succeeded} {
			node.AppendLog(talosx.KernelLog, line)
		}
		for range talosx.MaxLogLines {
			node.AppendLog("machined", "a call")
		}

		installs, err := l.client.Installs(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, installs, version)
	}
}

func TestATruncatedSnapshotIsAnError(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})

	var whole bytes.Buffer
	size, err := l.client.EtcdSnapshot(t.Context(), &whole)
	require.NoError(t, err)
	assert.EqualValues(t, whole.Len(), size)

	l.cluster.ControlPlanes()[0].SetFault(talossim.Fault{TruncateSnapshot: true})
	_, err = l.client.EtcdSnapshot(t.Context(), new(bytes.Buffer))
	assert.ErrorContains(t, err, "truncated")
}
