package talossim_test

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

func TestLatencyIsPaidForConnectingAndForTheHandshake(t *testing.T) {
	t.Parallel()
	const latency = 50 * time.Millisecond
	l := emptyLab(t, talossim.Config{Latency: latency})
	l.addNode(talossim.NodeSpec{Address: blank})

	start := time.Now()
	conn, err := l.Dial(t.Context(), "tcp", blank+":50000")
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, tls.Client(conn, &tls.Config{InsecureSkipVerify: true}).HandshakeContext(t.Context()))

	assert.GreaterOrEqual(t, time.Since(start), 2*latency)
}
