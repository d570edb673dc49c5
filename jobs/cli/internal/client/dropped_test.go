package client

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADroppedConnectionIsExplained(t *testing.T) {
	t.Parallel()

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()

	client, err := New(Config{Server: server.URL})
	require.NoError(t, err)
	assert.ErrorContains(t, client.Verify(t.Context()), "closed the connection without answering")
}
