package kubex_test

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/kubex"
	"talos-manager/kubex/kubetest"
)

func TestReadyTellsAServerThatIsNotReadyFromOneThatDoesNotSay(t *testing.T) {
	t.Parallel()

	for status, notReady := range map[int]bool{http.StatusInternalServerError: true, http.StatusServiceUnavailable: true, http.StatusForbidden: false} {
		server := kubetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/readyz", r.URL.Path)
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed: reason withheld\nreadyz check failed\n")
		}))

		err := connect(t, server).Ready(t.Context())

		require.Error(t, err)
		assert.Equal(t, notReady, errors.Is(err, kubex.ErrNotReady), status)
		if notReady {
			assert.ErrorContains(t, err, "failing etcd, informer-sync")
		}
	}
}
