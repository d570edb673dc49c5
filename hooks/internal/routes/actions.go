package routes

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/history"
	"talos-manager/jobs"
)

const runsNeedEditor = "Scanning and syncing need editor access."

// startRun starts or joins the scan or sync of a record of the collection.
func startRun(collection string, start func(targetID, userID string) (*jobs.Run, error)) handler {
	return withEditable(collection, runsNeedEditor, func(e *core.RequestEvent, target *core.Record) error {
		wait, err := strconv.ParseBool(cmp.Or(e.Request.URL.Query().Get("wait"), "false"))
		if err != nil {
			return e.BadRequestError("The parameter wait must be true or false.", nil)
		}

		userID := e.Auth.Id
		if e.HasSuperuserAuth() {
			userID = ""
		}
		run, err := start(target.Id, userID)
		if err != nil {
			return jobError(e, err, "The run could not be started.")
		}
		return respondWithRun(e, run, wait)
	})
}

// jobError passes on the errors that are meant for people. Any other is a 500 with the fallback message.
func jobError(e *core.RequestEvent, err error, fallback string) error {
	if refusal, ok := errors.AsType[jobs.Refusal](err); ok {
		return e.BadRequestError(refusal.Error(), nil)
	}
	if unavailable, ok := errors.AsType[jobs.Unavailable](err); ok {
		return e.Error(http.StatusBadGateway, unavailable.Error(), nil)
	}
	return e.InternalServerError(fallback, err)
}

func respondWithRun(e *core.RequestEvent, run *jobs.Run, wait bool) error {
	if wait {
		// A large scan outlasts the server's write timeout. The error means that this writer has none.
		_ = http.NewResponseController(e.Response).SetWriteDeadline(time.Time{})
		if err := run.Wait(e.Request.Context()); err != nil {
			return e.Error(http.StatusServiceUnavailable, "The request ended before the run did.", err)
		}
	}
	return respondWithStored(e, collections.Runs, run.ID())
}

// release takes a machine out of its cluster. No node is touched.
func release(e *core.RequestEvent) error {
	var machine *core.Record
	err := e.App.RunInTransaction(func(txApp core.App) (err error) {
		if machine, err = findVisible(e, txApp, collections.Machines); err != nil {
			return err
		}
		clusterID := machine.GetString(collections.FieldCluster)
		if clusterID == "" {
			return requireEdit(e, txApp, machine, "Releasing a machine needs editor access.")
		}
		cluster, err := collections.FindCluster(txApp, clusterID)
		if err != nil {
			return err
		}
		if err := requireEdit(e, txApp, cluster.Record, "Releasing a machine needs editor access to its cluster."); err != nil {
			return err
		}
		collections.AsMachine(machine).Release()
		history.By(e.Auth, machine)
		return txApp.Save(machine)
	})
	if err != nil {
		return err
	}
	return respond(e, machine)
}

// pingWebhook queues a test message. Only admins see a webhook at all.
func (c Config) pingWebhook(e *core.RequestEvent, webhook *core.Record) error {
	delivery, err := c.Jobs.PingWebhook(webhook.Id)
	if err != nil {
		return err
	}
	return respond(e, delivery)
}
