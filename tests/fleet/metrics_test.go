package fleet_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/tests/internal/harness"
)

func TestMetricsCountRunsForThoseSignedIn(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	network := h.Member.AddNetwork("127.0.1.0/29")
	h.Boot("127.0.1.1")
	h.Member.Scan(network)
	h.Member.Scan(network)
	h.Dialer.Fail(syscall.EMFILE)
	h.Member.Finish(harness.ScanPath(network))

	assert.Equal(t, http.StatusUnauthorized, h.Guest().Do(http.MethodGet, "/metrics", nil).Status)

	metrics := h.Viewer.Do(http.MethodGet, "/metrics", nil).Body
	for _, line := range []string{
		`talos_manager_runs_total{kind="scan",state="done"} 2`,
		`talos_manager_runs_total{kind="scan",state="failed"} 1`,
		`talos_manager_runs_total{kind="sync",state="done"} 0`,
		`talos_manager_run_outcomes_total{kind="scan",outcome="new"} 1`,
		`talos_manager_run_duration_seconds_count{kind="scan"} 3`,
		`talos_manager_runs_running{kind="scan"} 0`,
	} {
		assert.Contains(t, metrics, line+"\n")
	}
	assert.NotContains(t, metrics, network)
}
