package routes

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/jobs"
)

const (
	maxOpeningSize = 64 << 10
	// postTimeout allows for a large observation on a slow link, and for writing it.
	postTimeout = 15 * time.Minute
)

// bindRemote adds the routes by which commands scan and sync what the server cannot reach.
func (c Config) bindRemote(api *router.RouterGroup[*core.RequestEvent]) {
	api.POST("/networks/{id}/runs", openRun(collections.Networks, c.Jobs.OpenScan)).Bind(apis.BodyLimit(maxOpeningSize))
	api.POST("/clusters/{id}/runs", openRun(collections.Clusters, c.Jobs.OpenSync)).Bind(apis.BodyLimit(maxOpeningSize))
	api.POST("/runs/{id}/progress", c.keepAlive).Bind(apis.BodyLimit(maxOpeningSize), apis.SkipSuccessActivityLog())
	api.POST("/runs/{id}/observations", c.observations).Bind(apis.BodyLimit(jobs.MaxPostSize))
}

func openRun(collection string, open func(targetID string, user *core.Record, body []byte) (*jobs.Run, error)) handler {
	return withEditable(collection, runsNeedEditor, func(e *core.RequestEvent, target *core.Record) error {
		body, err := readBody(e)
		if err != nil {
			return err
		}
		run, err := open(target.Id, e.Auth, body)
		if err != nil {
			return remoteError(e, err)
		}

		request := run.Request()
		record, err := collections.FindRun(e.App, run.ID())
		if err != nil {
			return err
		}
		if err := apis.EnrichRecord(e, record.Record); err != nil {
			return err
		}
		return e.JSON(http.StatusOK, map[string]any{"run": record.Record, "request": request})
	})
}

func (c Config) keepAlive(e *core.RequestEvent) error {
	run, err := findOwnRun(e)
	if err != nil {
		return err
	}
	var progress struct {
		Done  int `json:"done"`
		Total int `json:"total"`
	}
	if err := e.BindBody(&progress); err != nil {
		return e.BadRequestError(`Send progress as {"done": 3, "total": 256}.`, err)
	}
	if err := c.Jobs.KeepAlive(run.Id, progress.Done, progress.Total); err != nil {
		return remoteError(e, err)
	}
	return e.NoContent(http.StatusNoContent)
}

func (c Config) observations(e *core.RequestEvent) error {
	run, err := findOwnRun(e)
	if err != nil {
		return err
	}
	// An error means that this writer has no deadlines.
	control, deadline := http.NewResponseController(e.Response), time.Now().Add(postTimeout)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)

	body, err := readBody(e)
	if err != nil {
		return err
	}
	// The caller may have lost access during a long upload.
	if _, err := findOwnRun(e); err != nil {
		return err
	}
	if err := c.Jobs.Post(e.Request.Context(), run.Id, body); err != nil {
		return remoteError(e, err)
	}
	return respondWithStored(e, collections.Runs, run.Id)
}

// findOwnRun loads the remote run that the path names, if the caller opened it and may still edit its target.
func findOwnRun(e *core.RequestEvent) (*collections.Run, error) {
	record, err := findVisible(e, e.App, collections.Runs)
	if err != nil {
		return nil, err
	}
	run, parents := collections.AsRun(record), collections.Networks
	if run.Kind() == collections.KindSync {
		parents = collections.Clusters
	}
	target, err := e.App.FindRecordById(parents, run.GetString(run.Kind().TargetField()))
	if err != nil {
		return nil, e.NotFoundError("", err)
	}
	if err := requireEdit(e, e.App, target, runsNeedEditor); err != nil {
		return nil, err
	}

	// A superuser's run has an empty started_by.
	opener := run.GetString(collections.FieldStartedBy)
	if isOpener := opener == e.Auth.Id || opener == "" && e.HasSuperuserAuth(); !isOpener || !run.GetBool(collections.FieldRemote) {
		return nil, e.ForbiddenError("Only whoever opened a remote run may post to it.", nil)
	}
	return run, nil
}

func readBody(e *core.RequestEvent) ([]byte, error) {
	body, err := io.ReadAll(e.Request.Body)
	if _, tooLarge := errors.AsType[*router.ApiError](err); err != nil && !tooLarge {
		return nil, e.Error(http.StatusRequestTimeout, "The body did not arrive whole.", err)
	}
	return body, err
}

func remoteError(e *core.RequestEvent, err error) error {
	switch {
	case errors.Is(err, jobs.ErrBusy):
		return e.Error(http.StatusConflict, "Another run of it is under way.", nil)
	case errors.Is(err, jobs.ErrRunOver):
		return e.Error(http.StatusGone, "The run has ended, and this changed nothing. Open another.", nil)
	case errors.Is(err, jobs.ErrStopped), e.Request.Context().Err() != nil:
		return e.Error(http.StatusServiceUnavailable, "The server is stopping.", err)
	default:
		return jobError(e, err, "The run could not be recorded.")
	}
}
