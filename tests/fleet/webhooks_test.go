package fleet_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs"
	"talos-manager/tests/internal/harness"
)

const signingKey = "a key of thirty-two bytes, truly"

func signingSecret(key string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))
}

type delivery struct {
	ID, Webhook, State, Error string
	Attempts                  int
}

// call is a request as a webhook's target got it.
type call struct {
	Type      string
	Timestamp time.Time
	Data      event

	header http.Header
	body   []byte
}

func (c call) isSignedWith(key string) bool {
	mac := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(mac, "%s.%s.%s", c.header.Get("webhook-id"), c.header.Get("webhook-timestamp"), c.body)

	return c.header.Get("webhook-signature") == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// inbox is a webhook and its target.
type inbox struct {
	webhook string
	mu      sync.Mutex
	calls   []call
}

func (i *inbox) received() []call {
	i.mu.Lock()
	defer i.mu.Unlock()

	return slices.Clone(i.calls)
}

// subscribe adds a webhook whose target answers 200, unless reply says otherwise.
func (r rack) subscribe(reply http.HandlerFunc, events ...string) *inbox {
	in := &inbox{}
	url := r.Receive(func(w http.ResponseWriter, request *http.Request) {
		got := call{header: request.Header}
		got.body, _ = io.ReadAll(request.Body)
		_ = json.Unmarshal(got.body, &got) // the tests check what it holds
		in.mu.Lock()
		in.calls = append(in.calls, got)
		in.mu.Unlock()
		if reply != nil {
			reply(w, request)
		}
	})
	in.webhook = r.Admin.Create(collections.Webhooks, fields{"name": "chat", "url": url, "events": events, "secret": signingSecret(signingKey)})

	return in
}

func (r rack) deliveries(in *inbox) []delivery {
	all := harness.List[delivery](r.Admin, collections.WebhookDeliveries)

	return slices.DeleteFunc(all, func(d delivery) bool { return d.Webhook != in.webhook })
}

// settled waits until nothing is pending for a webhook, and returns its deliveries.
func (r rack) settled(in *inbox) []delivery {
	r.Eventually("the outbox is empty", func() bool {
		return !slices.ContainsFunc(r.deliveries(in), func(d delivery) bool { return d.State == "pending" })
	})

	return r.deliveries(in)
}

func (r rack) ping(in *inbox) delivery {
	var queued delivery
	r.Admin.Do(http.MethodPost, "/api/talos/webhooks/"+in.webhook+"/test", nil).Into(&queued)
	r.settled(in)

	return harness.Get[delivery](r.Admin, collections.WebhookDeliveries, queued.ID)
}

func quickRetries(config *jobs.Config) { config.WebhookRetry = 20 * time.Millisecond }

func TestWebhooksGetTheEventsThatTheyAskForSigned(t *testing.T) {
	r := newRack(t)
	all, statuses, off := r.subscribe(nil), r.subscribe(nil, "cluster.status"), r.subscribe(nil)
	r.Admin.Update(collections.Webhooks, off.webhook, fields{"enabled": false})

	node := r.Boot(spot1)
	r.scan()
	r.annotate(spot1)
	node.SetFault(down)
	r.scan()
	_, cluster := r.onboard(pair())
	r.sync(cluster)
	r.sync(cluster)

	assert.Len(t, r.settled(all), 5)
	var types []string
	for _, got := range all.received() {
		types = append(types, got.Type)
		assert.True(t, got.isSignedWith(signingKey))
		sent, err := strconv.ParseInt(got.header.Get("webhook-timestamp"), 10, 64)
		require.NoError(t, err)
		assert.WithinDuration(t, got.Timestamp, time.Unix(sent, 0), harness.Patience)
	}
	assert.Equal(t, []string{"machine.created", "machine.lifecycle", "machine.created", "machine.created", "cluster.status"}, types)
	assert.Equal(t, r.Member.MachineAt(spot1).ID, all.received()[0].Data.Machine)

	require.Len(t, r.settled(statuses), 1)
	assert.Equal(t, fields{"status": "ready"}, statuses.received()[0].Data.After)
	assert.NotEmpty(t, harness.Get[fields](r.Admin, collections.Webhooks, statuses.webhook)["last_delivery"])
	assert.Empty(t, r.deliveries(off))
	assert.Equal(t, "delivered", r.ping(off).State, "a webhook can be tried before it is enabled")
}

func TestAFailedDeliveryIsRetriedUnderTheSameID(t *testing.T) {
	r := newRack(t, quickRetries)
	var tries atomic.Int32
	in := r.subscribe(func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	r.Member.AddMachine(r.network, spot1)

	got := r.settled(in)[0]
	assert.Equal(t, delivery{ID: got.ID, Webhook: in.webhook, State: "delivered", Attempts: 3}, got)
	for _, attempt := range in.received() {
		assert.Equal(t, "msg_"+got.ID, attempt.header.Get("webhook-id"))
	}
	assert.Empty(t, harness.Get[fields](r.Admin, collections.Webhooks, in.webhook)["last_error"])
}

func TestADeliveryIsGivenUpInTheEnd(t *testing.T) {
	r := newRack(t, func(config *jobs.Config) { config.WebhookRetry = 20 * time.Microsecond })
	in := r.subscribe(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "internals", http.StatusBadGateway) })
	r.Member.AddMachine(r.network, spot1)

	got := r.settled(in)[0]
	assert.Equal(t, delivery{ID: got.ID, Webhook: in.webhook, State: "failed", Attempts: 9, Error: "the target answered 502 Bad Gateway"}, got)
	assert.Equal(t, got.Error, harness.Get[fields](r.Admin, collections.Webhooks, in.webhook)["last_error"])
}

func TestAHangingTargetDelaysNoOtherAndItsOutboxSurvivesARestart(t *testing.T) {
	r := newRack(t)
	var restarted atomic.Bool
	slow := r.subscribe(func(_ http.ResponseWriter, request *http.Request) {
		if !restarted.Load() {
			<-request.Context().Done()
		}
	})
	quick := r.subscribe(nil)
	r.Member.AddMachine(r.network, spot1)
	r.Eventually("the slow target is called", func() bool { return len(slow.received()) == 1 })
	r.Member.AddMachine(r.network, spot2)
	assert.Len(t, r.settled(quick), 2)

	r.Stop()
	restarted.Store(true)
	r.Start()

	require.Len(t, r.settled(slow), 2)
	for _, got := range r.deliveries(slow) {
		assert.Equal(t, "delivered", got.State)
		assert.Equal(t, 1, got.Attempts, "an attempt that shutdown cut off does not count")
	}
	assert.Len(t, quick.received(), 2)
}

func TestWebhooksFollowNoRedirectAndObeyTheGuard(t *testing.T) {
	r := newRack(t)
	var followed atomic.Bool
	elsewhere := r.Receive(func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	in := r.subscribe(http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP)
	assert.Contains(t, r.ping(in).Error, "redirects are not followed")
	assert.False(t, followed.Load())

	r.Stop()
	r.Start(func(config *jobs.Config) { config.AllowTargets = nil })
	r.Dialer.Take()
	assert.Contains(t, r.ping(in).Error, "--allow-targets")
	assert.Empty(t, r.Dialer.Take())
}

func TestASigningSecretIsKeptUntilReplacedAndNeverShown(t *testing.T) {
	const newKey = "another key, just as long as that"
	r := newRack(t)
	in := r.subscribe(nil)
	path := harness.Records(collections.Webhooks, in.webhook)

	// The dashboard sends back all that it loaded, which a delivery has since outdated.
	loaded := harness.Get[fields](r.Superuser, collections.Webhooks, in.webhook)
	r.ping(in)
	loaded["name"] = "pager"
	r.Superuser.Update(collections.Webhooks, in.webhook, loaded)
	r.ping(in)
	shown := r.Superuser.Do(http.MethodPatch, path, fields{"secret": signingSecret(newKey)}).Body
	r.ping(in)

	calls := in.received()
	require.Len(t, calls, 3)
	assert.True(t, calls[1].isSignedWith(signingKey))
	assert.True(t, calls[2].isSignedWith(newKey))
	assert.Equal(t, []string{"webhook.created: created", "webhook.updated: name changed from chat to pager", "webhook.secret: signing secret replaced"},
		told(r.Admin, collections.Webhooks))
	assert.Empty(t, told(r.Member, collections.Webhooks))

	for _, collection := range []string{collections.Webhooks, collections.WebhookDeliveries, collections.Events} {
		shown += r.Superuser.Do(http.MethodGet, harness.Records(collection), nil).Body
	}
	assert.NotContains(t, shown, "whsec_")

	r.Admin.Delete(collections.Webhooks, in.webhook)
	assert.Empty(t, r.deliveries(in))
}

func TestAWebhookThatCannotWorkIsRefused(t *testing.T) {
	r := newRack(t)
	url := r.Receive(func(http.ResponseWriter, *http.Request) {})
	for field, values := range map[string][]any{
		"url":        {"", "127.0.0.1/path", "ftp://127.0.0.1", "http://", "http://me:pw@127.0.0.1", "http://127.0.0.1:70000"},
		"secret":     {"", signingKey, signingSecret("short"), "whsec_not base64, though long enough to be"},
		"events":     {[]string{"user.role"}},
		"last_error": {"made up"},
	} {
		for _, value := range values {
			body := fields{"name": "chat", "url": url, "secret": signingSecret(signingKey)}
			body[field] = value
			answer := r.Admin.Do(http.MethodPost, harness.Records(collections.Webhooks), body)
			assert.Equal(t, http.StatusBadRequest, answer.Status, "%s: %v", field, value)
			assert.Contains(t, answer.Body, `"`+field+`":`)
		}
	}
	assert.Empty(t, harness.List[fields](r.Admin, collections.Webhooks))
	assert.Empty(t, told(r.Admin, collections.Webhooks))
}
