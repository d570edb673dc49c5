package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/demo"
	"talos-manager/jobs/cli/internal/server"
)

// demoOptions have no environment variables, which may be set for a real server.
type demoOptions struct {
	http string
	dir  string
}

func newDemoCommand(register registerFunc) *cobra.Command {
	var o demoOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try Talos Manager on a simulated fleet",
		Long: `Run a server, a runner and a simulated fleet together, and print a sign-in.

The demo listens on loopback, reaches nothing but its simulator, and starts afresh each time.`,
		Args: cmdline.NoArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := o.run(cmd, register)
			if cmd.Context().Err() != nil {
				return nil // An interrupted start has nothing to report or to keep.
			}
			return err
		},
	}
	cmd.Flags().StringVar(&o.http, "http", "", "loopback address to listen on (default "+server.DefaultAddress+", or a free port if that is taken)")
	cmd.Flags().StringVar(&o.dir, "dir", "", "an empty directory, or that of an earlier demo (default: a temporary one)")
	return cmd
}

func (o *demoOptions) run(cmd *cobra.Command, register registerFunc) error {
	ctx := cmd.Context()
	listener, address, err := o.listenOnLoopback(ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	dir, release, err := server.LockScratchDir(o.dir, "demo")
	if err != nil {
		return err
	}
	defer release()

	d, err := demo.Start(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	app := server.NewApp(core.BaseAppConfig{DataDir: d.DataDir()})
	service, err := register(app, AppConfig{Jobs: d.Jobs(), Output: io.Discard, Notice: demo.Notice})
	if err != nil {
		return err
	}
	demo.DisableMail(app)
	if err := server.Open(app); err != nil {
		return err
	}
	return server.Serve(ctx, app, listener, apis.ServeConfig{HttpAddr: address}, func() error {
		if err := d.Populate(ctx, app, service); err != nil {
			return err
		}
		if err := d.StartRunner(ctx, app, "http://"+address); err != nil {
			return err
		}
		summary, err := d.Publish("http://" + address)
		if err == nil {
			printSignIn(cmd, summary)
		}
		return err
	})
}

func (o *demoOptions) listenOnLoopback(ctx context.Context) (net.Listener, string, error) {
	if o.http == "" {
		if listener, address, err := server.Listen(ctx, server.DefaultAddress); err == nil {
			return listener, address, nil
		}
		return server.Listen(ctx, "127.0.0.1:0")
	}
	host, port, _ := net.SplitHostPort(o.http)
	if host == "localhost" {
		host = "127.0.0.1" // DNS could resolve it to another address.
	}
	if addr, err := netip.ParseAddr(host); err != nil || !addr.IsLoopback() {
		return nil, "", fmt.Errorf("the demo listens on loopback only: --http must be like %s, not %q", server.DefaultAddress, o.http)
	}
	return server.Listen(ctx, net.JoinHostPort(host, port))
}

func printSignIn(cmd *cobra.Command, s demo.Summary) {
	cmd.Printf(`The Talos Manager demo is ready. Every machine in it is simulated.

  Open      %s
  Sign in   %s
  Password  %s

The same password works for %s and %s.

One network and one cluster are left for you to add:

  Network      %s
  Talosconfig  %s

A runner is running: assign a blank machine to a cluster, approve the plan, and watch it join.

Press Ctrl-C to stop.
`, s.URL, s.Users.Admin, s.Password, s.Users.Member, s.Users.Viewer, s.Spare.CIDR, s.Spare.Talosconfig)
}
