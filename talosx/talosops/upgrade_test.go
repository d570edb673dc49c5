package talosops_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
