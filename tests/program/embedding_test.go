//go:build linux && integration

package program_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

// buildEmbedding builds the example as a module of its own. That starts from our
// requirements, so that nothing is downloaded.
func buildEmbedding(t *testing.T) binary.Program {
	t.Helper()
	root, err := filepath.Abs(repository)
	require.NoError(t, err)
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum", "docs/embedding/main.go"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), []byte(read(t, filepath.Join(root, name))), 0o600))
	}
	tool(t, dir, nil, "go", "mod", "edit", "-module=example.com/stock", "-require=talos-manager@v0.0.0", "-replace=talos-manager="+root)
	tool(t, dir, nil, "go", "build", "-buildvcs=false", "-ldflags=-s -w", ".")
	return binary.Program(filepath.Join(dir, "stock"))
}

// freeAddress is for PocketBase's own `serve`, which does not tell the port that it was given for 0.
func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestIntegrationAnotherPocketBaseAppEmbedsThePlugins(t *testing.T) {
	t.Parallel()
	lab := startLab(t, t.TempDir(), "--nodes", "2", "--blank", "3")
	app, dir, address := buildEmbedding(t), t.TempDir(), freeAddress(t)
	cmd := app.Command(dir, "serve", "--http", address)
	cmd.Env = append(cmd.Env, "ALLOW_TARGETS="+lab.AllowTargets)
	s := server{launch(t, cmd), client{t: t, url: "http://" + address}}
	admin := s.setUp()

	for _, cidr := range lab.Networks {
		admin.finish("networks/" + admin.create("networks", record{"name": cidr, "cidr": cidr}) + "/scan")
	}
	cluster := admin.create("clusters", record{"name": "lab", "talosconfig": read(t, lab.Talosconfig)})
	admin.finish("clusters/" + cluster + "/sync")

	stored := admin.get("/api/collections/clusters/records/" + cluster)
	assert.Equal(t, "ready", stored.text("status"))
	assert.Empty(t, stored.text("talosconfig"))
	assert.EqualValues(t, 3, s.signIn("_superusers", adminEmail, adminPassword).get("/api/stock")["blank"])
	status, _ := admin.request(http.MethodGet, "/api/stock", nil)
	assert.Equal(t, http.StatusForbidden, status)
	status, page := s.request(http.MethodGet, "/machines", nil)
	assert.Equal(t, http.StatusOK, status)
	assert.Contains(t, string(page), "Talos Manager")

	assert.Equal(t, 0, s.Stop(), s.Stderr())
	assert.Equal(t, []string{"pb_data", "pb_data.key"}, files(t, dir))
}
