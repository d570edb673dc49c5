package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
)

// DefaultAddress is where serve and demo listen by default.
const DefaultAddress = "127.0.0.1:8090"

// Serve answers on listener until ctx ends, and then closes app, which must be open.
// It calls ready once the plugins have started, before the first request.
func Serve(ctx context.Context, app core.App, listener net.Listener, cfg apis.ServeConfig, ready func() error) error {
	started := make(chan struct{})
	app.OnServe().Bind(&hook.Handler[*core.ServeEvent]{
		Priority: math.MinInt,
		Func: func(e *core.ServeEvent) error {
			e.Listener = listener
			if len(cfg.AllowedOrigins) == 0 {
				// PocketBase would allow every origin.
				e.Router.Unbind(apis.DefaultCorsMiddlewareId)
			}
			if err := e.Next(); err != nil {
				return err
			}
			if err := ready(); err != nil {
				return err
			}
			close(started)
			return nil
		},
	})

	stopped := make(chan error, 1)
	go func() { stopped <- apis.Serve(app, cfg) }()

	// Closing an app that is still starting would leave its server running.
	select {
	case err := <-stopped:
		return errors.Join(err, Close(app))
	case <-started:
	}
	select {
	case err := <-stopped:
		return errors.Join(err, Close(app))
	case <-ctx.Done():
		return errors.Join(Close(app), <-stopped)
	}
}

// Listen binds address, and returns it with the port that was bound.
func Listen(ctx context.Context, address string) (net.Listener, string, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, "", fmt.Errorf("cannot listen on %q: give a host and a port, such as %s", address, DefaultAddress)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, "", err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return listener, net.JoinHostPort(host, port), nil
}
