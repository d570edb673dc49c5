package routes

import (
	"net/http"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/runners"
)

func (c Config) bindRunners(api *router.RouterGroup[*core.RequestEvent]) {
	api.BindFunc(c.Intents.Runners.NoteCalls)
	api.POST("/runners", c.takeRunnerReport).Bind(apis.SkipSuccessActivityLog(), apis.BodyLimit(runners.MaxReportSize))
	api.GET("/clusters/{id}/runners", withVisible(collections.Clusters, c.listRunners)).Bind(apis.SkipSuccessActivityLog())
}

func (c Config) takeRunnerReport(e *core.RequestEvent) error {
	var report intent.RunnerReport
	if e.BindBody(&report) != nil {
		return e.BadRequestError("The body is not a runner's report, or is over 128 KiB.", nil)
	}
	receipt, err := c.Intents.Runners.Report(e.Auth, report)
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, receipt)
}

func (c Config) listRunners(e *core.RequestEvent, cluster *core.Record) error {
	return e.JSON(http.StatusOK, map[string]any{"items": c.Intents.Runners.List(cluster.Id)})
}
