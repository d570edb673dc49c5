package talossim

import (
	"context"
	"reflect"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
)

func (nodeState) Watch(ctx context.Context, ptr resource.Pointer, ch chan<- state.Event, _ ...state.WatchOption) error {
	w := watcher{kind: ptr, matches: func(md *resource.Metadata) bool { return md.ID() == ptr.ID() }, send: sendEach(ctx, ch)}

	return w.start(ctx, func(existing []state.Event) []state.Event {
		if len(existing) > 0 {
			return existing
		}
		md := resource.NewMetadata(ptr.Namespace(), ptr.Type(), ptr.ID(), resource.VersionUndefined)

		return []state.Event{{Type: state.Destroyed, Resource: resource.NewTombstone(md)}}
	})
}

func (nodeState) WatchKind(ctx context.Context, kind resource.Kind, ch chan<- state.Event, opts ...state.WatchKindOption) error {
	return watchKind(ctx, kind, sendEach(ctx, ch), opts)
}

func (nodeState) WatchKindAggregated(ctx context.Context, kind resource.Kind, ch chan<- []state.Event, opts ...state.WatchKindOption) error {
	return watchKind(ctx, kind, func(events []state.Event) { deliver(ctx, ch, events) }, opts)
}

func watchKind(ctx context.Context, kind resource.Kind, send func([]state.Event), opts []state.WatchKindOption) error {
	var options state.WatchKindOptions
	for _, opt := range opts {
		opt(&options)
	}
	w := watcher{kind: kind, send: send, matches: func(md *resource.Metadata) bool {
		return options.IDQuery.Matches(*md) && options.LabelQueries.Matches(*md.Labels())
	}}

	return w.start(ctx, func(existing []state.Event) []state.Event {
		if !options.BootstrapContents {
			return nil
		}
		md := resource.NewMetadata(kind.Namespace(), kind.Type(), "", resource.VersionUndefined)

		return append(existing, state.Event{Type: state.Bootstrapped, Resource: resource.NewTombstone(md)})
	})
}

// watcher derives a kind again after each change to the fleet, and reports the difference.
type watcher struct {
	kind    resource.Kind
	matches func(*resource.Metadata) bool
	send    func([]state.Event)
	seen    map[resource.ID]resource.Resource
	changed <-chan struct{}
}

// start sends first what opening makes of the resources that exist already.
func (w *watcher) start(ctx context.Context, opening func(existing []state.Event) []state.Event) error {
	existing, err := w.look(callOf(ctx))
	if err != nil {
		return err
	}
	go w.run(ctx, opening(existing))

	return nil
}

func (w *watcher) run(ctx context.Context, events []state.Event) {
	for {
		if len(events) > 0 {
			w.send(events)
		}
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		}
		var err error
		if events, err = w.look(callOf(ctx)); err != nil {
			w.send([]state.Event{{Type: state.Errored, Error: err}})

			return
		}
	}
}

func (w *watcher) look(c call) (events []state.Event, err error) {
	f := c.node.fleet
	w.changed = read(f, func() chan struct{} { return f.changed })
	items, err := c.resources(w.kind)
	if err != nil {
		return nil, err
	}

	now := map[resource.ID]resource.Resource{}
	for _, r := range slices.DeleteFunc(items, func(r resource.Resource) bool { return !w.matches(r.Metadata()) }) {
		switch old := w.seen[r.Metadata().ID()]; {
		case old == nil:
			events = append(events, state.Event{Type: state.Created, Resource: r})
		case reflect.DeepEqual(old.Spec(), r.Spec()):
			r = old
		default:
			r.Metadata().SetVersion(old.Metadata().Version().Next())
			events = append(events, state.Event{Type: state.Updated, Resource: r, Old: old})
		}
		now[r.Metadata().ID()] = r
	}
	for id, old := range w.seen {
		if now[id] == nil {
			events = append(events, state.Event{Type: state.Destroyed, Resource: old})
		}
	}
	w.seen = now

	return events, nil
}

func sendEach(ctx context.Context, ch chan<- state.Event) func([]state.Event) {
	return func(events []state.Event) {
		for _, event := range events {
			deliver(ctx, ch, event)
		}
	}
}

func deliver[T any](ctx context.Context, ch chan<- T, value T) {
	select {
	case ch <- value:
	case <-ctx.Done():
	}
}
