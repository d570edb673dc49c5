package routes

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/hooks/internal/sheet"
)

const importTimeout = 30 * time.Minute

func addSheetRoutes(api *router.RouterGroup[*core.RequestEvent]) {
	// The import has a lower limit of its own, and a message that names it.
	api.POST("/machines/import", importMachines).Unbind(apis.DefaultBodyLimitMiddlewareId)
	api.GET("/machines/export", exportMachines).Bind(apis.Gzip())
}

// callerOf stands in for e.RequestInfo, which would try to parse the body.
func callerOf(e *core.RequestEvent) *core.RequestInfo {
	return &core.RequestInfo{Auth: e.Auth, Method: e.Request.Method, Context: core.RequestInfoContextDefault}
}

func importMachines(e *core.RequestEvent) error {
	query := e.Request.URL.Query()
	dryRun, err := strconv.ParseBool(query.Get("dry_run"))
	if err != nil && query.Has("dry_run") {
		return e.BadRequestError("Set dry_run to true or false.", nil)
	}
	if strings.HasPrefix(e.Request.Header.Get("Content-Type"), "multipart/") {
		return e.BadRequestError("Send the file itself as the body, not in a form.", nil)
	}
	tooLarge := e.Error(http.StatusRequestEntityTooLarge, sheet.ErrTooLarge.Error(), nil)
	if e.Request.ContentLength > sheet.MaxSize {
		return tooLarge
	}
	raw, err := io.ReadAll(io.LimitReader(e.Request.Body, sheet.MaxSize+1))
	if err != nil {
		return e.BadRequestError("The file did not arrive whole.", err)
	}
	if len(raw) > sheet.MaxSize {
		return tooLarge
	}
	file, err := sheet.Read(raw)
	if err != nil {
		return e.BadRequestError(err.Error(), nil)
	}
	// A large import may outlast the server's write timeout, and its caller must learn that it succeeded.
	_ = http.NewResponseController(e.Response).SetWriteDeadline(time.Now().Add(importTimeout))
	report, err := file.Import(e.Request.Context(), e.App, sheet.Options{
		Request: callerOf(e), Network: query.Get("network"), Site: strings.TrimSpace(query.Get("site")), DryRun: dryRun,
	})
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, report)
}

func exportMachines(e *core.RequestEvent) error {
	query := e.Request.URL.Query()
	format := cmp.Or(query.Get("format"), "csv")
	if format != "csv" && format != "json" {
		return e.BadRequestError("The format is csv or json.", nil)
	}
	export, err := sheet.Select(e.App, callerOf(e), query)
	if err != nil {
		return err
	}
	header := e.Response.Header()
	header.Set("Content-Disposition", `attachment; filename="machines.`+format+`"`)
	if format == "json" {
		header.Set("Content-Type", "application/json")
		return export.WriteJSON(e.Response)
	}
	header.Set("Content-Type", "text/csv; charset=utf-8")
	return export.WriteCSV(e.Response)
}
