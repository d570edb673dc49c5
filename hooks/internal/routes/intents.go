package routes

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/hooks/internal/intents"
)

func (c Config) bindIntents(api *router.RouterGroup[*core.RequestEvent]) {
	service, quiet := c.Intents, apis.SkipSuccessActivityLog()

	api.GET("/clusters/{id}/upgrades", withVisible(collections.Clusters, c.upgrades))

	api.POST("/intents/{id}/approve", changeIntent(service.Approve))
	api.POST("/intents/{id}/retry", changeIntent(service.Retry))
	api.POST("/intents/{id}/cancel", changeIntent(service.Cancel))
	api.POST("/intents/{id}/pause", changeIntent(service.Pause))
	api.POST("/intents/{id}/answer", withVisible(collections.Intents, c.answerIntent))

	api.GET("/intents/{id}/briefing", queryIntent(service.Briefing)).Bind(quiet)
	api.POST("/intents/{id}/plan", changeIntent(service.Plan))
	api.POST("/intents/{id}/lease", queryIntent(service.Lease)).Bind(quiet)
	api.POST("/intents/{id}/release", changeIntent(service.Release)).Bind(quiet)
	api.POST("/intents/{id}/start", changeIntent(service.Start))
	api.POST("/intents/{id}/step", changeIntent(service.Step)).Bind(quiet)
	api.POST("/intents/{id}/talosconfig", changeIntent(service.StoreTalosconfig))
	api.POST("/intents/{id}/finish", c.finishIntent)
}

func (c Config) upgrades(e *core.RequestEvent, cluster *core.Record) error {
	upgrades, err := c.Jobs.Upgrades(collections.AsCluster(cluster))
	if err != nil {
		return e.InternalServerError("The cluster's records could not be read.", err)
	}
	return e.JSON(http.StatusOK, upgrades)
}

// answerIntent answers with the new intent that replaces the one in the path.
func (c Config) answerIntent(e *core.RequestEvent, old *core.Record) error {
	var body struct {
		Params json.RawMessage `json:"params"`
	}
	if err := bindIntentBody(e, &body); err != nil {
		return err
	}
	id, err := c.Intents.Answer(intents.Request{IntentID: old.Id, Caller: e.Auth}, body.Params)
	if err != nil {
		return err
	}
	return respondWithStored(e, collections.Intents, id)
}

// withIntentRequest checks only that the caller can see the intent. The service checks the rest.
func withIntentRequest(handle func(*core.RequestEvent, intents.Request) error) handler {
	return withVisible(collections.Intents, func(e *core.RequestEvent, record *core.Record) error {
		request := intents.Request{IntentID: record.Id, Caller: e.Auth}
		if err := bindIntentBody(e, &request.Body); err != nil {
			return err
		}
		return handle(e, request)
	})
}

// changeIntent answers with the intent as it is afterwards.
func changeIntent(change func(intents.Request) error) handler {
	return withIntentRequest(func(e *core.RequestEvent, request intents.Request) error {
		if err := change(request); err != nil {
			return err
		}
		return respondWithStored(e, collections.Intents, request.IntentID)
	})
}

// finishIntent waits for scans, which can outlast the server's write timeout.
func (c Config) finishIntent(e *core.RequestEvent) error {
	_ = http.NewResponseController(e.Response).SetWriteDeadline(time.Time{})
	return changeIntent(func(request intents.Request) error { return c.Intents.Finish(e.Request.Context(), request) })(e)
}

// queryIntent answers with what the service returns.
func queryIntent[T any](query func(intents.Request) (T, error)) handler {
	return withIntentRequest(func(e *core.RequestEvent, request intents.Request) error {
		answer, err := query(request)
		if err != nil {
			return err
		}
		e.Response.Header().Set("Cache-Control", "no-store")
		return e.JSON(http.StatusOK, answer)
	})
}
