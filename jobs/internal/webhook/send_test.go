package webhook

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
)

func TestSignatureMatchesTheStandardWebhooksVector(t *testing.T) {
	t.Parallel()

	key, err := collections.ParseWebhookSecret("whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	require.NoError(t, err)

	signed := message{id: "msg_p5jXN8AQM9LWM0D4loKWxJek", key: key, body: []byte(`{"test": 2432232314}`)}
	assert.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", signed.signature("1614265330"))
}

func TestWaitsGrowFourfold(t *testing.T) {
	t.Parallel()

	assert.Equal(t, 5*time.Second, backoff(defaultFirstRetry, 1))
	assert.Equal(t, 80*time.Second, backoff(defaultFirstRetry, 3))
	assert.Equal(t, 23*time.Hour, backoff(defaultFirstRetry, maxAttempts-1).Round(time.Hour))
}

func sendTo(t *testing.T, timeout time.Duration, handler http.HandlerFunc) error {
	t.Helper()

	target := httptest.NewServer(handler)
	defer target.Close()

	return message{url: target.URL + "/private-path"}.send(t.Context(), newClient(new(net.Dialer).DialContext, timeout))
}

func TestRepliesAreBounded(t *testing.T) {
	t.Parallel()

	assert.NoError(t, sendTo(t, time.Minute, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, "an endless body")
		}
	}))

	err := sendTo(t, time.Minute, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Padding", strings.Repeat("x", 2*maxReplyHeaders))
	})
	require.ErrorContains(t, err, "headers exceeded")
	assert.NotContains(t, err.Error(), "private-path")

	err = sendTo(t, 50*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	assert.EqualError(t, err, "the target did not answer within 50ms")
}

func TestADroppedConnectionIsExplained(t *testing.T) {
	t.Parallel()

	err := sendTo(t, time.Minute, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	assert.EqualError(t, err, "the target closed the connection without answering")
}
