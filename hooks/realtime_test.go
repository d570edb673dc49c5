package hooks_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// stream is a realtime connection.
type stream struct {
	client
	clientID string
	events   chan string
}

func (c client) connect() *stream {
	response := c.send(http.MethodGet, "/api/realtime", nil, nil) //nolint:bodyclose // The reader below closes it.
	s := &stream{client: c, events: make(chan string, 100)}
	go func() {
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if data, ok := strings.CutPrefix(lines.Text(), "data:"); ok {
				s.events <- data
			}
		}
	}()
	s.clientID = s.next()["clientId"].(string)
	return s
}

func (s *stream) subscribe(topics ...string) reply {
	return s.call(http.MethodPost, "/api/realtime", object{"clientId": s.clientID, "subscriptions": topics})
}

func (s *stream) next() (event object) {
	t := s.app.t
	t.Helper()
	select {
	case data := <-s.events:
		require.NoError(t, json.Unmarshal([]byte(data), &event))
	case <-time.After(30 * time.Second):
		t.Fatal("no realtime event came")
	}
	return event
}
