package fleet_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/jobs/cli"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// command runs a remote command as a user, and returns its stdout.
func (r rack) command(t *testing.T, user *harness.User, args ...string) (string, error) {
	var stdout strings.Builder
	err := cli.Run(t.Context(), cli.Config{
		Args: append(args, "--server", r.URL+"/", "--token", user.Token), Stdout: &stdout, Stderr: io.Discard,
		Register: func(core.App, cli.AppConfig) (*jobs.Service, error) {
			return nil, errors.New("a remote command opened a database")
		},
	})

	return stdout.String(), err
}

// onboardProd saves a pair of nodes under the name "prod".
func (r rack) onboardProd(talosconfig ...talossim.TalosconfigSpec) (*talossim.Cluster, string) {
	cluster := r.BootCluster(pair())

	return cluster, r.Member.Onboard(r.Talosconfig(cluster, talosconfig...), fields{collections.FieldName: "prod"})
}

type checked struct {
	OK       bool
	Clusters []struct{ Name string }
	Findings []struct{ Cluster, Code, Remedy string }
	Reasons  []string `json:"incomplete_reasons"`
}

func (r rack) check(t *testing.T, user *harness.User, args ...string) (report checked) {
	t.Helper()
	out, err := r.command(t, user, append([]string{"check", "-o", "json"}, args...)...)
	require.NoError(t, json.Unmarshal([]byte(out), &report), "%v", err)
	assert.Equal(t, report.OK, err == nil, "the exit code must agree with the report: %v", err)
	assert.False(t, report.OK && len(report.Reasons) > 0, "an incomplete check passed")

	return report
}

func TestCheckPassesOnInfoAndFailsOnAWarning(t *testing.T) {
	r := newRack(t)
	cluster, id := r.onboardProd()
	cluster.SetDiscovery(talossim.DiscoveryOff)

	report := r.check(t, r.Member, "PROD", id)
	assert.True(t, report.OK)
	assert.Len(t, report.Clusters, 1)
	assert.Len(t, report.Findings, 1)

	cluster.Workers()[0].SetKubeletVersion("v1.34.1")
	report = r.check(t, r.Member)
	assert.False(t, report.OK)
	assert.Empty(t, report.Reasons)

	text, err := r.command(t, r.Member, "check", "-o", "text")
	require.ErrorContains(t, err, "found 1 problem")
	assert.Contains(t, text, report.Findings[0].Remedy)

	var fromYAML checked
	text, _ = r.command(t, r.Member, "check", "-o", "yaml")
	require.NoError(t, yaml.Unmarshal([]byte(text), &fromYAML))
	assert.Contains(t, text, "incomplete_reasons: []")
	assert.Equal(t, report, fromYAML)
}

func TestCheckSaysWhatItCouldNotVerify(t *testing.T) {
	r := newRack(t)
	reason := func(user *harness.User, args ...string) string {
		return strings.Join(r.check(t, user, args...).Reasons, "\n")
	}

	assert.Contains(t, reason(r.Member), "no cluster")
	assert.Contains(t, reason(&harness.User{Token: "stale"}), "does not accept the token")

	cluster, id := r.onboardProd(talossim.TalosconfigSpec{Roles: []string{"os:reader"}})
	assert.Regexp(t, `"typo" not found(?s).*prod: .*kubeconfig`, reason(r.Member, "prod", "typo"))

	r.Member.Share(collections.FieldCluster, id, r.Viewer, collections.LevelViewer)
	assert.Contains(t, reason(r.Viewer), "no cluster")
	assert.Contains(t, reason(r.Viewer, "prod"), "prod was not synced")

	cluster.ControlPlanes()[0].SetFault(down)
	assert.Contains(t, reason(r.Member), "no endpoint answered")
	assert.Empty(t, r.check(t, r.Member).Findings, "those of an earlier sync")

	r.Stop()
	assert.Contains(t, reason(r.Member), "cannot reach the server")
}

func TestCheckComparesWithTheNewestReleases(t *testing.T) {
	r := newRack(t)
	r.onboardProd()
	releases := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, ok := map[string]string{
			"/talos": `{"tag_name": "v1.13.10"}`, "/kubernetes": "v1.36.0\n", "/old": "v1.13.9", "/portal": "<html>",
		}[request.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = io.WriteString(w, body)
	}))
	defer releases.Close()
	check := func(talos, kubernetes string) checked {
		return r.check(t, r.Member, "--updates", "--talos-release-url", releases.URL+talos, "--kubernetes-release-url", releases.URL+kubernetes)
	}

	behind := check("/talos", "/kubernetes")
	assert.True(t, behind.OK)
	assert.Regexp(t, "talos_update.*kubernetes_update", fmt.Sprint(behind.Findings))
	assert.Empty(t, check("/old", "/old").Findings)
	assert.Regexp(t, "Talos.*429.*Kubernetes.*names no version", fmt.Sprint(check("/limited", "/portal").Reasons))
}

func TestTheSyncCommandFailsOnlyWhenASyncDoes(t *testing.T) {
	r := newRack(t)
	cluster, _ := r.onboardProd()
	cluster.Workers()[0].SetReady(false)
	r.Member.Create(collections.Clusters, fields{collections.FieldName: "bare"})

	_, err := r.command(t, r.Member, "sync", "prod", "typo")
	require.ErrorContains(t, err, `"typo" not found`)
	assert.Empty(t, r.Member.Runs())

	out, err := r.command(t, r.Member, "sync")
	require.NoError(t, err)
	assert.Regexp(t, `prod +done +degraded +v1.13.9 .* 2 created`, out)

	out, err = r.command(t, r.Member, "sync", "bare", "prod")
	require.ErrorContains(t, err, "no talosconfig")
	assert.Regexp(t, `bare +failed.*\nprod +done`, out)
}

func TestRemoteCommandsSeeClustersBeyondTheFirstPage(t *testing.T) {
	r := newRack(t)
	const clusters = 201
	for i := range clusters {
		r.Member.Create(collections.Clusters, fields{collections.FieldName: fmt.Sprintf("bare-%d", i)})
	}

	assert.Len(t, r.check(t, r.Member).Reasons, clusters)
}
