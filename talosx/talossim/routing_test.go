package talossim

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAProxiedCallHangsUntilItsDeadlineIfTheMemberDiedOnAnOpenConnection(t *testing.T) {
	t.Parallel()
	f := New(Config{})
	t.Cleanup(f.Close)
	c, err := f.AddCluster(ClusterSpec{Name: "lab", Workers: []NodeSpec{{}, {}}})
	require.NoError(t, err)
	s, reached, unreached := session{endpoint: c.Nodes()[0], cluster: c}, c.Workers()[0], c.Workers()[1]
	_, err = s.forward(t.Context(), reached.Address())
	require.NoError(t, err)
	reached.SetFault(Fault{Silent: true})
	unreached.SetFault(Fault{Silent: true})

	synctest.Test(t, func(t *testing.T) {
		// Time passes in here only while every channel that is waited on was made in here.
		done, changed := f.done, f.changed
		f.done, f.changed = make(chan struct{}), make(chan struct{})
		defer func() { f.done, f.changed = done, changed }()

		for n, want := range map[*Node]codes.Code{reached: codes.DeadlineExceeded, unreached: codes.Unavailable} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			_, err := s.forward(ctx, n.Address())
			cancel()
			assert.Equal(t, want, status.Code(err))
		}
	})
}
