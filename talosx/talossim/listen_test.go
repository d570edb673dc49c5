//go:build integration

package talossim_test

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

func TestIntegrationListeningFollowsTheNode(t *testing.T) {
	const first, second = "127.77.240.1", "127.77.240.2"
	dial := func(host string) error {
		c, err := new(net.Dialer).DialContext(t.Context(), "tcp", host+":50000")
		if err != nil {
			return err
		}

		return c.Close()
	}
	l := emptyLab(t, talossim.Config{Listen: true})
	n := l.addNode(talossim.NodeSpec{Address: first})
	require.NoError(t, dial(first))
	require.ErrorIs(t, errOf(emptyLab(t, talossim.Config{Listen: true}).AddNode(talossim.NodeSpec{Address: first})), syscall.EADDRINUSE)

	require.NoError(t, n.Move(second))
	require.ErrorIs(t, dial(first), syscall.ECONNREFUSED)
	require.NoError(t, errOf(l.insecure(second).Version(t.Context())))

	l.Close()
	require.ErrorIs(t, dial(second), syscall.ECONNREFUSED)
}
