//go:build integration

package lifecycle

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

// pace keeps an API server that restarts down for over a second, and so for dozens of the watcher's probes.
const pace = 200 * time.Millisecond

// endOfCluster is the harm that destroying a cluster is meant to do.
var endOfCluster = regexp.MustCompile(`.* WARN (etcd of "lifecycle" lost quorum|no API server of "lifecycle" was ready).*\n`)

// lab has a cluster of one node and five blank machines, so that there are two which the suite must leave alone.
type lab struct {
	*binary.Lab
	t         *testing.T
	network   netip.Prefix
	blank     []string
	variables map[string]string
	// beforeDestroy is how much the lab had logged when that stage began, or -1.
	beforeDestroy int
}

func startLab(t *testing.T) *lab {
	t.Helper()
	if siteVariables() != nil {
		t.Skip("the variables name a network, and this test is of the lab")
	}
	t.Parallel()
	process, err := program(t).StartLab(t.TempDir(), "--nodes", "1", "--blank", "5", "--talos-version", "v1.13.8", "--pace", pace.String())
	require.NoError(t, err)
	t.Cleanup(process.Kill)

	l := &lab{Lab: process, t: t, beforeDestroy: -1, network: netip.PrefixFrom(netip.MustParsePrefix(process.Networks[0]).Addr(), 23)}
	for _, m := range l.scan() {
		if m["lifecycle"] == "maintenance" {
			l.blank = append(l.blank, m["address"].(string))
		}
	}
	require.Len(t, l.blank, 5)
	l.variables = map[string]string{
		"NETWORK": l.network.String(), "WIPE": strings.Join(l.blank[1:], ","), "UPGRADE_TO": "v1.13.9",
		"BINARY": programUnderTest(t), "DIR": t.TempDir(),
		"POLL": (pace / 4).String(), "SETTLE": (4 * pace).String(), "STEP_TIMEOUT": "1m", "LOOK_TIMEOUT": "1m", "STAGE_TIMEOUT": "8m",
	}
	return l
}

func (l *lab) scan() []map[string]any {
	l.t.Helper()
	output, err := program(l.t).Command(l.t.TempDir(), "scan", "--cidr", l.network.String(), "-o", "json").Output()
	require.NoError(l.t, err)
	var report struct{ Machines []map[string]any }
	require.NoError(l.t, json.Unmarshal(output, &report))
	return report.Machines
}

func (l *lab) run(ctx context.Context, out io.Writer, more map[string]string) error {
	l.t.Helper()
	variables := maps.Clone(l.variables)
	maps.Copy(variables, more)
	s, err := readSettings(variables)
	require.NoError(l.t, err)
	return run(ctx, s, onLine{out, "== destroy\n", func() { l.beforeDestroy = len(l.Stderr()) }})
}

// stop fails the test on what no test may allow, which the lab logs as warnings.
func (l *lab) stop() {
	l.t.Helper()
	assert.Equal(l.t, 0, l.Stop())
	logged := l.Stderr()
	if l.beforeDestroy >= 0 {
		logged = logged[:l.beforeDestroy] + endOfCluster.ReplaceAllString(logged[l.beforeDestroy:], "")
	}
	assert.NotContains(l.t, logged, " WARN ", "the lab saw violations")
}

func runOnLab(t *testing.T) {
	l := startLab(t)
	defer l.stop()
	patches := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(patches, "worker.yaml"), []byte("machine:\n  nodeLabels:\n    site: lab\n"), 0o600))
	before := l.scan()

	vip := netip.MustParseAddr(l.blank[4]).Next()
	require.NoError(t, l.run(t.Context(), t.Output(), map[string]string{"PATCHES": patches, "VIP": vip.String()}))

	after := l.scan()
	require.Len(t, after, 6)
	assert.Equal(t, before[:2], after[:2], "the member of another cluster, and the blank machine that was not named")
	left := map[string]int{}
	for _, m := range after[2:] {
		left[fmt.Sprint(m["lifecycle"], " ", m["talos_version"])]++
	}
	assert.Equal(t, map[string]int{"maintenance v1.13.8": 1, "maintenance v1.13.9": 3}, left)
}

// onLine acts when a run logs a line that holds some text.
type onLine struct {
	io.Writer
	text string
	act  func()
}

func (w onLine) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.text) {
		w.act()
	}
	return w.Writer.Write(line)
}

func TestIntegrationAFailedRunContinuesAtTheStageThatFailed(t *testing.T) {
	l := startLab(t)
	defer l.stop()
	// To save time, the two tests share the stages between them.
	maps.Copy(l.variables, map[string]string{
		"SKIP": "flag,firewall,reboot,upgrade,remove", "KUBERNETES_VERSION": "1.33.4", "KUBERNETES_UPGRADE_TO": "1.34.3",
	})
	before := l.scan()

	require.ErrorContains(t, l.run(t.Context(), t.Output(), map[string]string{"WIPE": l.network.String()}), "has 5 blank machines")
	member := strings.Join(append([]string{before[0]["address"].(string)}, l.blank[2:]...), ",")
	require.ErrorContains(t, l.run(t.Context(), t.Output(), map[string]string{"WIPE": member}), "where no blank machine answers")
	require.ErrorContains(t, l.run(t.Context(), t.Output(), map[string]string{"INSTALL_DISK": "/dev/missing"}), "create: the runner")
	require.Equal(t, before, l.scan(), "nothing was touched so far")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.ErrorIs(t, l.run(ctx, onLine{t.Output(), "runner | [3/", cancel}, nil), context.Canceled)

	var log strings.Builder
	require.NoError(t, l.run(t.Context(), io.MultiWriter(&log, t.Output()), nil))
	assert.Contains(t, log.String(), "Going on with the intent")
	assert.NotContains(t, log.String(), "== scan")
	assert.Regexp(t, `create +passed +\S+ +3 `, log.String())
	assert.Regexp(t, `kubernetes +passed`, log.String())
	assert.Regexp(t, `rollback +skipped`, log.String())
	assert.ErrorContains(t, l.run(t.Context(), t.Output(), nil), "has ended")
}
