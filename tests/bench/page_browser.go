//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// These follow pb_public/src/api/realtime.ts.
const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 10 * time.Second
)

var watchedCollections = []string{
	"networks", "clusters", "machines", "runs", "intents", "patches", "snapshots", "events",
	"users", "api_tokens", "webhooks", "webhook_deliveries", "shares", "teams",
}

// browser has the machines page open: it subscribes as the frontend does, and refetches the page as often.
type browser struct {
	client
	machineEvents int

	mu      sync.Mutex
	runEnds []time.Time
}

// open subscribes, and leaves the browser running in tabs until ctx ends.
func (b *browser) open(ctx context.Context, tabs *errgroup.Group) error {
	subscribed, outdated := make(chan error, 1), make(chan struct{}, 1)
	unlessClosed := func(err error) error {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	tabs.Go(func() error {
		err := b.listen(ctx, subscribed, outdated)
		subscribed <- err
		return unlessClosed(err)
	})
	tabs.Go(func() error { return unlessClosed(b.refetch(ctx, outdated)) })
	return <-subscribed
}

func (b *browser) listen(ctx context.Context, subscribed chan<- error, outdated chan<- struct{}) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.url+"/api/realtime", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	var id, topic string
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		switch field, value, _ := strings.Cut(lines.Text(), ":"); {
		case field == "id":
			id = value
		case field == "event":
			topic, _, _ = strings.Cut(value, "/")
		case field == "data" && topic == "PB_CONNECT":
			if err := b.subscribe(ctx, id); err != nil {
				return err
			}
			subscribed <- nil
		case field == "data" && b.hear(topic, value):
			select {
			case outdated <- struct{}{}:
			default:
			}
		}
	}
	return errors.Join(errors.New("the server ended a browser's connection"), lines.Err())
}

func (b *browser) subscribe(ctx context.Context, id string) error {
	topics := []string{"access"}
	for _, collection := range watchedCollections {
		topics = append(topics, fmt.Sprintf("%s/*?options=%s", collection, url.QueryEscape(`{"query":{"fields":"id,state,name"}}`)))
	}
	return b.post(ctx, "/api/realtime", record{"clientId": id, "subscriptions": topics}, nil)
}

// hear notes an event, and reports whether it outdates the page.
func (b *browser) hear(topic, data string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()

	if topic == "runs" && !strings.Contains(data, `"running"`) {
		b.runEnds = append(b.runEnds, time.Now())
		return true
	}
	if topic == "machines" {
		b.machineEvents++
	}
	return topic == "machines" || topic == "networks" || topic == "clusters"
}

func (b *browser) pause() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()

	b.runEnds = slices.DeleteFunc(b.runEnds, func(end time.Time) bool { return time.Since(end) > longestPause })
	return min(longestPause, shortestPause*time.Duration(max(1, len(b.runEnds))))
}

func (b *browser) refetch(ctx context.Context, outdated <-chan struct{}) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-outdated:
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(b.pause()):
		}
		select {
		case <-outdated: // This fetch covers it.
		default:
		}
		if err := b.firstPage(ctx, ""); err != nil {
			return err
		}
	}
}
