//go:build integration

package runbooks_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/proto"

	"talos-manager/collections/intent"
	"talos-manager/tests/internal/harness"
)

// temporalPatience outlasts a heartbeat timeout and a lease on a busy machine.
const temporalPatience = 2 * time.Minute

// temporalServer is a real Temporal on loopback.
type temporalServer struct {
	client.Client
	address string
}

func startTemporal(t *testing.T) *temporalServer {
	t.Helper()

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	dir := t.TempDir()
	output, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer output.Close()

	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	cmd := exec.Command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port)
	cmd.Env = []string{"TEMPORAL_VERSION_CHECK_DISABLED=1", "HOME=" + dir}
	cmd.Stdout, cmd.Stderr = output, output
	require.NoError(t, cmd.Start(), "this test needs temporal on PATH; see docs/development.md")
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // the log says why, if it exited early
		if text, err := os.ReadFile(output.Name()); err == nil && t.Failed() {
			t.Logf("temporal:\n%s", text[max(0, len(text)-2048):])
		}
	})

	server := &temporalServer{address: listener.Addr().String()}
	server.Client, err = client.NewLazyClient(client.Options{HostPort: server.address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := server.DescribeTaskQueue(t.Context(), "any", enums.TASK_QUEUE_TYPE_WORKFLOW)
		assert.NoError(c, err)
	}, temporalPatience, 100*time.Millisecond)

	return server
}

// temporalWorker is a worker command. Killing its tether cuts it off from Temporal too.
type temporalWorker struct {
	*tether
	*harness.Command
}

// startWorker returns once the worker takes work. at may be nil.
func (s *temporalServer) startWorker(r *rig, name string, at func(*tether, string), flags ...string) temporalWorker {
	r.t.Helper()

	if at == nil {
		at = func(*tether, string) {}
	}
	w := temporalWorker{tether: r.newTether(at)}
	w.Command = w.start("worker", append([]string{"--cluster", r.cluster, "--name", name, "--temporal", s.relay(w.tether)}, flags...)...)
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("%s:\n%s", name, w.Stderr())
		}
	})
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		assert.Contains(c, w.Stderr(), "taking work from Temporal")
	}, harness.Patience, 20*time.Millisecond)

	return w
}

// relay returns an address that leads to Temporal until the tether is cut.
func (s *temporalServer) relay(t *tether) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t.rig.t, err)
	t.rig.t.Cleanup(func() { _ = listener.Close() })

	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go s.carry(near, t.cut)
		}
	}()

	return listener.Addr().String()
}

func (s *temporalServer) carry(near net.Conn, cut <-chan struct{}) {
	defer near.Close()

	select {
	case <-cut:
		return
	default:
	}
	far, err := net.Dial("tcp", s.address)
	if err != nil {
		return
	}
	defer far.Close()

	ended := make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	go func() { _, _ = io.Copy(far, near); end() }()
	go func() { _, _ = io.Copy(near, far); end() }()
	select {
	case <-cut:
	case <-ended:
	}
}

func awaitState(r *rig, id string, state intent.State) intent.Record {
	r.t.Helper()

	for deadline := time.Now().Add(temporalPatience); ; time.Sleep(20 * time.Millisecond) {
		record := r.intent(id)
		if record.State == state {
			return record
		}
		require.True(r.t, time.Now().Before(deadline), "the intent is %s, not %s: %s", record.State, state, record.Error)
	}
}

// history waits for the intent's workflow to end in this state, and returns its events.
func (s *temporalServer) history(t *testing.T, id string, want intent.State) *history.History {
	t.Helper()

	ctx, cancel := context.WithTimeout(t.Context(), temporalPatience)
	defer cancel()

	var result intent.State
	require.NoError(t, s.GetWorkflow(ctx, id, "").Get(ctx, &result))
	require.Equal(t, want, result)

	return s.historySoFar(t, id)
}

// awaitWaiting returns once the workflow waits for people. An answer that came sooner would spare it that activity.
func (s *temporalServer) awaitWaiting(r *rig, id string) {
	r.t.Helper()

	r.Eventually("the workflow waits for people", func() bool {
		names := activitiesOf(s.historySoFar(r.t, id))

		return len(names) > 0 && names[len(names)-1] == "await"
	})
}

func (s *temporalServer) historySoFar(t *testing.T, id string) *history.History {
	t.Helper()

	all := &history.History{}
	for events := s.GetWorkflowHistory(t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(t, err)
		all.Events = append(all.Events, event)
	}

	return all
}

func activitiesOf(h *history.History) []string {
	var names []string
	for _, event := range h.Events {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			names = append(names, scheduled.GetActivityType().GetName())
		}
	}

	return names
}

var identifier = regexp.MustCompile(`^[a-z0-9_.:-]{1,64}$`)

// assertOnlyIDs decodes every payload, and searches every byte of the history for what must stay out.
func assertOnlyIDs(t *testing.T, h *history.History, record intent.Record, secrets []string) {
	t.Helper()

	var values []string
	require.NoError(t, proxy.VisitPayloads(t.Context(), h, proxy.VisitPayloadsOptions{
		Visitor: func(_ *proxy.VisitPayloadsContext, payloads []*common.Payload) ([]*common.Payload, error) {
			for _, payload := range payloads {
				var text string
				var fields map[string]string
				if json.Unmarshal(payload.Data, &text) == nil {
					values = append(values, text)
				} else if err := json.Unmarshal(payload.Data, &fields); err != nil {
					return nil, err
				}
				for _, value := range fields {
					values = append(values, value)
				}
			}

			return payloads, nil
		},
	}))
	require.Contains(t, values, record.Plan.Steps[0].ID, "the payloads were not decoded")
	for _, value := range values {
		assert.Regexp(t, identifier, value)
	}

	raw, err := proto.Marshal(h)
	require.NoError(t, err)
	require.Contains(t, string(raw), `"intent":"`+record.ID+`"`, "the search cannot see into payloads")
	secrets = append(secrets, record.Plan.Summary)
	for _, step := range record.Plan.Steps {
		secrets = append(secrets, step.Title)
	}
	for _, secret := range secrets {
		assert.NotContains(t, string(raw), secret)
	}
}
