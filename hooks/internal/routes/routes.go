// Package routes is the server's HTTP routes besides PocketBase's own: the actions
// under /api/talos, the first-run setup, and the web interface.
package routes

import (
	"cmp"
	"io"
	"io/fs"
	"net/http"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/intents"
	"talos-manager/hooks/internal/onboard"
	"talos-manager/hooks/internal/overview"
	"talos-manager/jobs"
)

// Config is what the routes need. Only URL and Notice may be left out.
type Config struct {
	Jobs     *jobs.Service
	Intents  *intents.Service
	Output   io.Writer
	URL      string
	Notice   string
	Frontend fs.FS
}

// Bind adds the routes when app starts to serve.
func Bind(app core.App, config Config) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		site, err := newFrontend(config.Frontend)
		if err != nil {
			return err
		}
		e.Router.GET("/{path...}", site.serve).Bind(apis.Gzip(), apis.SkipSuccessActivityLog())

		first := &setup{}
		public := e.Router.Group("/api/talos")
		public.GET("/info", config.info)
		public.POST("/setup", first.complete)

		api := public.Group("").Bind(apis.RequireAuth(collections.Users, core.CollectionNameSuperusers))
		api.GET("/status", config.status)
		api.POST("/talosconfig/contexts", listContexts)
		api.POST("/networks/{id}/scan", startRun(collections.Networks, config.Jobs.Scan))
		api.GET("/networks/{id}/coverage", withEditable(collections.Networks, "Changing a network needs editor access.", coverage))
		api.POST("/clusters/{id}/sync", startRun(collections.Clusters, config.Jobs.Sync))
		api.POST("/machines/{id}/release", release)
		api.GET("/machines/{id}/snapshot", withVisible(collections.Machines, snapshot))
		api.POST("/machines/{id}/snapshot", config.refresh)
		api.GET("/machines/{id}/logs", config.logs)
		api.POST("/webhooks/{id}/test", withVisible(collections.Webhooks, config.pingWebhook))
		config.bindRemote(api)
		config.bindIntents(api)
		config.bindRunners(api)
		api.GET("/overview", overview.Handler(config.Jobs))
		addAccountRoutes(api)
		addSheetRoutes(api)
		addTableRoutes(api)

		e.InstallerFunc = nil // the setup link takes its place
		if err := e.Next(); err != nil {
			return err
		}
		return first.printLink(e.App, cmp.Or(config.URL, baseURL(e)), config.Output)
	})
}

func (c Config) info(e *core.RequestEvent) error {
	needed, err := needsSetup(e.App)
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, map[string]any{"needs_setup": needed, "notice": c.Notice})
}

func (c Config) status(e *core.RequestEvent) error {
	keyError := ""
	if err := c.Jobs.Vault().Diagnose(e.App); err != nil {
		keyError = err.Error()
	}
	return e.JSON(http.StatusOK, map[string]any{"key_error": keyError})
}

func listContexts(e *core.RequestEvent) error {
	var body struct {
		Talosconfig string `json:"talosconfig" form:"talosconfig"`
	}
	if err := e.BindBody(&body); err != nil {
		// The cause is left out: it would be logged, and may quote the body.
		return e.BadRequestError(`Send the file's text as {"talosconfig": "…"}.`, nil)
	}
	preview, err := onboard.Inspect([]byte(body.Talosconfig))
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, preview)
}
