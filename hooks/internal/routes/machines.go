package routes

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/hooks/internal/history"
	"talos-manager/jobs"
	"talos-manager/talosx"
)

const (
	defaultLogLines = "200"
	maxLogLines     = 5000

	needsCluster = "This machine is read with its cluster's certificate, so this needs access to that cluster."
)

var serviceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`)

// snapshot sends the stored snapshot of a machine.
func snapshot(e *core.RequestEvent, machine *core.Record) error {
	stored, err := collections.FindSnapshotOf(e.App, machine.Id)
	if errors.Is(err, sql.ErrNoRows) {
		return e.NotFoundError("This machine has no snapshot yet.", nil)
	}
	if err != nil {
		return err
	}
	if err := requireRule(e, e.App, stored.Record, stored.Collection().ViewRule, e.ForbiddenError(needsCluster, nil)); err != nil {
		return err
	}
	return respond(e, stored.Record)
}

func (c Config) refresh(e *core.RequestEvent) error {
	machine, err := findReadable(e)
	if err != nil {
		return err
	}
	if err := requireEdit(e, e.App, machine, "Taking a snapshot needs editor access."); err != nil {
		return err
	}
	if err := c.Jobs.Refresh(e.Request.Context(), machine.Id); err != nil {
		return jobError(e, err, "The snapshot could not be taken.")
	}
	return withVisible(collections.Machines, snapshot)(e) // access may have changed while the node was read
}

func (c Config) logs(e *core.RequestEvent) error {
	machine, err := findReadable(e)
	if err != nil {
		return err
	}
	request, err := logRequest(e)
	if err != nil {
		return err
	}
	log, err := c.Jobs.Logs(e.Request.Context(), machine.Id, request)
	if err != nil {
		return jobError(e, err, "The log could not be read.")
	}
	// The machine may have joined a cluster since the first check.
	if machine, err = findReadable(e); err != nil {
		return err
	}
	// A log is shown only once the history records who read it.
	if err := history.Record(e.App, history.Entry{
		Action: string(collections.ActionMachineLogs), Message: request.Service + " log read", Actor: e.Auth, Subject: machine,
		After: map[string]any{"service": request.Service, "lines": len(log.Lines)},
	}); err != nil {
		return err
	}
	e.Response.Header().Set("Cache-Control", "no-store")
	return e.JSON(http.StatusOK, map[string]any{
		"service": request.Service, "fetched_at": types.NowDateTime(),
		"lines": append([]string{}, log.Lines...), "truncated": log.Truncated,
	})
}

func logRequest(e *core.RequestEvent) (talosx.LogRequest, error) {
	query := e.Request.URL.Query()
	service := query.Get("service")
	if !serviceName.MatchString(service) {
		return talosx.LogRequest{}, e.BadRequestError(`The parameter service is the name of a service, such as "kubelet", or "kernel".`, nil)
	}
	lines, err := strconv.Atoi(cmp.Or(query.Get("lines"), defaultLogLines))
	if err != nil || lines < 1 || lines > maxLogLines {
		return talosx.LogRequest{}, e.BadRequestError(fmt.Sprintf("The parameter lines is a whole number from 1 to %d.", maxLogLines), nil)
	}
	return talosx.LogRequest{Service: service, Lines: lines}, nil
}

// findReadable loads the machine that the path names, if the caller may have the server read it.
func findReadable(e *core.RequestEvent) (*core.Record, error) {
	machine, err := findVisible(e, e.App, collections.Machines)
	if err != nil || !jobs.UsesCluster(collections.AsMachine(machine)) {
		return machine, err
	}
	cluster, err := collections.FindCluster(e.App, machine.GetString(collections.FieldCluster))
	if err != nil {
		return nil, err
	}
	return machine, requireRule(e, e.App, cluster.Record, cluster.Collection().ViewRule, e.ForbiddenError(needsCluster, nil))
}
