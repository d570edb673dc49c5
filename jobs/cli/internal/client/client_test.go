package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADroppedConnectionIsExplained(t *testing.T) {
	t.Parallel()

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()

	api, err := New(Config{Server: server.URL})
	require.NoError(t, err)
	assert.ErrorContains(t, api.Verify(t.Context()), "closed the connection without answering")
}

func TestRetryUsesAllItsTimeAfterTheFirstFailureAndNoMore(t *testing.T) {
	t.Parallel()

	busy, forbidden := &Error{Status: http.StatusServiceUnavailable}, &Error{Status: http.StatusForbidden}
	for name, tc := range map[string]struct {
		limit, want time.Duration
		failure     error
	}{
		"a busy server":    {limit: time.Minute, want: time.Minute, failure: busy},
		"no answer":        {limit: time.Second, want: time.Second, failure: noAnswerError{io.EOF}},
		"no time to retry": {failure: busy},
		"a refusal":        {limit: time.Minute, failure: forbidden},
		"success":          {limit: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var paused time.Duration

				retry := Retry{For: tc.limit, Notify: func(_ error, pause time.Duration) { paused += pause }}
				slowFirstAttempt := sync.OnceFunc(func() { time.Sleep(time.Hour) })
				err := retry.Do(t.Context(), func() error {
					slowFirstAttempt()

					return tc.failure
				})

				assert.Equal(t, tc.failure, err)
				assert.Equal(t, tc.want, paused)
			})
		})
	}
}
