//go:build integration

package kubex_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/kubex/kubesim"
	"talos-manager/kubex/kubetest"
)

func TestIntegrationAgainstARealAPIServer(t *testing.T) {
	t.Parallel()

	server := kubetest.StartAPIServer(t)
	runSuite(t, backend{
		Server: server,
		// The real server is given the simulator's own object, and so validates it.
		put: func(t *testing.T, node kubesim.Node) {
			api, object := kubesim.New("v1.34.3"), httptest.NewRecorder()
			api.PutNode(node)
			api.ServeHTTP(object, httptest.NewRequest(http.MethodGet, "/api/v1/nodes/"+node.Name, nil))
			fresh := bytes.Replace(object.Body.Bytes(), []byte(`"resourceVersion":"1",`), nil, 1) // a new object may not have one
			code, body := server.Do(t, http.MethodPost, "/api/v1/nodes?fieldValidation=Strict", fresh)
			require.Equal(t, http.StatusCreated, code, string(body))
		},
		remove: func(t *testing.T, name string) {
			code, body := server.Do(t, http.MethodDelete, "/api/v1/nodes/"+name, nil)
			require.Equal(t, http.StatusOK, code, string(body))
		},
	})
}
