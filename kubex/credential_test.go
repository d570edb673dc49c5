package kubex_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	api "k8s.io/client-go/tools/clientcmd/api"

	"talos-manager/kubex"
	"talos-manager/kubex/kubesim"
	"talos-manager/kubex/kubetest"
)

type edit func(*api.Config, *api.Cluster, *api.AuthInfo)

func edited(t *testing.T, kubeconfig []byte, change edit) []byte {
	t.Helper()

	config, err := clientcmd.Load(kubeconfig)
	require.NoError(t, err)
	current := config.Contexts[config.CurrentContext]
	change(config, config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	raw, err := clientcmd.Write(*config)
	require.NoError(t, err)

	return raw
}

// Not parallel: it sets the environment.
func TestCommandsProxiesAndTokensAreIgnored(t *testing.T) {
	headers, dialled := make(chan http.Header, 8), make(chan string, 8)
	server := serveJSON(t, func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		text(emptyList)(w, r)
	})
	proxy := kubetest.Serve(t, http.NotFoundHandler())
	t.Setenv("HTTPS_PROXY", proxy.URL)
	marker := filepath.Join(t.TempDir(), "ran")
	kubeconfig := edited(t, server.Kubeconfig, func(_ *api.Config, cluster *api.Cluster, user *api.AuthInfo) {
		cluster.ProxyURL = proxy.URL
		user.Token, user.Impersonate = "token", "someone"
		user.Exec = &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "touch", Args: []string{marker}}
	})
	options := kubex.Options{Timeout: patience, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		dialled <- address

		return dial(ctx, network, strings.TrimPrefix(server.URL, "https://"))
	}}

	_, err := connectWith(t, kubeconfig, server.URL, options).Nodes(t.Context())
	require.NoError(t, err)
	assert.Equal(t, server.URL, "https://"+<-dialled)
	sent := <-headers
	assert.NotContains(t, sent, "Authorization")
	assert.NotContains(t, sent, "Impersonate-User")
	assert.NoFileExists(t, marker)

	// Go exempts loopback from the environment's proxy, so this takes a name.
	_, err = connectWith(t, kubeconfig, "https://kube.test:6443", options).Nodes(t.Context())
	require.ErrorContains(t, err, "not kube.test")
	assert.Equal(t, "kube.test:6443", <-dialled)
}

func TestAKubeconfigCannotSwitchVerificationOff(t *testing.T) {
	t.Parallel()

	server, other := serveJSON(t, text(emptyList)), serveJSON(t, text(emptyList))
	kubeconfig := edited(t, other.Kubeconfig, func(_ *api.Config, cluster *api.Cluster, _ *api.AuthInfo) {
		cluster.InsecureSkipTLSVerify = true
	})

	_, err := connectWith(t, kubeconfig, server.URL, patient).Nodes(t.Context())
	assert.ErrorContains(t, err, "unknown authority")
}

func TestAnUnusableKubeconfigIsExplainedAndNeverQuoted(t *testing.T) {
	t.Parallel()

	const secret = "do-not-quote"
	good := serveJSON(t, text(emptyList)).Kubeconfig
	file := func(content []byte) string {
		path := filepath.Join(t.TempDir(), secret)
		require.NoError(t, os.WriteFile(path, content, 0o600))

		return path
	}
	for _, tc := range []struct {
		want       string
		kubeconfig []byte
	}{
		{"no current context", nil},
		{"malformed", []byte("clusters: " + secret)},
		{"malformed", []byte("kind: " + secret)},
		{"larger than", []byte(strings.Repeat("#", 1<<20+1))},
		{"no current context", edited(t, good, func(c *api.Config, _ *api.Cluster, _ *api.AuthInfo) { c.CurrentContext = secret })},
		{"lacks the cluster", edited(t, good, func(c *api.Config, _ *api.Cluster, _ *api.AuthInfo) { c.Clusters = nil })},
		{"https URL", edited(t, good, func(_ *api.Config, c *api.Cluster, _ *api.AuthInfo) { c.Server = "http://" + secret })},
		{"not a pair", edited(t, good, func(_ *api.Config, _ *api.Cluster, u *api.AuthInfo) { u.ClientKeyData = []byte(secret) })},
		{"no inline CA", edited(t, good, func(_ *api.Config, c *api.Cluster, _ *api.AuthInfo) {
			c.CertificateAuthority, c.CertificateAuthorityData = file(c.CertificateAuthorityData), nil
		})},
		{"no inline client certificate and key", edited(t, good, func(_ *api.Config, _ *api.Cluster, u *api.AuthInfo) {
			u.ClientKey, u.ClientKeyData = file(u.ClientKeyData), nil
		})},
	} {
		_, err := kubex.ParseCredential(tc.kubeconfig)
		require.ErrorContains(t, err, tc.want)
		assert.NotContains(t, err.Error(), secret)
	}
}

func TestTheOnlyContextServesAndPrintingShowsOnlyTheServer(t *testing.T) {
	t.Parallel()

	server := kubetest.Serve(t, kubesim.New("v1.34.3"))
	credential, err := kubex.ParseCredential(edited(t, server.Kubeconfig, func(c *api.Config, _ *api.Cluster, _ *api.AuthInfo) {
		c.CurrentContext = ""
	}))
	require.NoError(t, err)

	encoded, err := json.Marshal(credential)
	require.NoError(t, err)
	assert.JSONEq(t, `{"Server":"`+server.URL+`"}`, string(encoded))
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		assert.Less(t, len(fmt.Sprintf(verb, credential)), 120, verb)
	}
}
