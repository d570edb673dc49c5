package kubesim_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/kubex/kubesim"
)

func TestNodesChangeOnlyThroughTheAPI(t *testing.T) {
	t.Parallel()

	api, labels := kubesim.New("1.34.3"), map[string]string{"rack": "a"}
	api.PutNode(kubesim.Node{Name: "one", Labels: labels})
	labels["rack"] = "b"
	api.Nodes()[0].Labels["rack"] = "c"

	assert.True(t, api.UpdateNode("one", func(node *kubesim.Node) { node.Name, node.Ready = "two", true }))
	assert.False(t, api.UpdateNode("two", func(*kubesim.Node) {}))
	assert.Equal(t, []kubesim.Node{
		{Name: "one", KubeletVersion: "v1.34.3", Ready: true, Labels: map[string]string{"rack": "a"}},
	}, api.Nodes())
}

func TestWhatIsNotSimulatedFails(t *testing.T) {
	t.Parallel()

	serve := kubesim.New("v1.34.3").ServeHTTP
	assert.HTTPStatusCode(t, serve, http.MethodGet, "/api/v1/events", nil, http.StatusNotFound)
	assert.HTTPStatusCode(t, serve, http.MethodGet, "/api/v1/nodes", map[string][]string{"watch": {"true"}}, http.StatusBadRequest)
}
