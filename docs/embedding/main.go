// Command embedding is a PocketBase app that is also a Talos Manager, and adds
// a route of its own. See ../api.md.
package main

import (
	"log"
	"net/http"
	"net/netip"
	"os"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase"
	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks"
	"talos-manager/jobs"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	// Under `go run`, pocketbase.New would turn on dev mode, which prints every SQL statement.
	app := pocketbase.NewWithConfig(pocketbase.Config{DefaultDataDir: "pb_data"})

	var config jobs.Config
	if cidr := os.Getenv("ALLOW_TARGETS"); cidr != "" {
		prefix, err := netip.ParsePrefix(cidr)
		if err != nil {
			return err
		}
		config.AllowTargets = []netip.Prefix{prefix}
	}

	service, err := jobs.Register(app, config)
	if err != nil {
		return err
	}
	if err := hooks.Register(app, hooks.Config{Jobs: service}); err != nil {
		return err
	}

	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		// A query in Go passes no API rule, so only superusers may ask.
		e.Router.GET("/api/stock", countBlankMachines).Bind(apis.RequireSuperuserAuth())
		return e.Next()
	})

	return app.Start()
}

func countBlankMachines(e *core.RequestEvent) error {
	blank, err := e.App.CountRecords(collections.Machines, dbx.HashExp{collections.FieldLifecycle: collections.Maintenance})
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, map[string]int64{"blank": blank})
}
