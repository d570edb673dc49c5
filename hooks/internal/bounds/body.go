package bounds

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/hooks/internal/apierr"
)

// defaultBatchSize is PocketBase's limit on a batch, which it applies only later.
const defaultBatchSize = 128 << 20

// bindBodyGuard looks at the body of a request about records before PocketBase decodes it,
// which takes tens of times its size and fails without naming a field.
func bindBodyGuard(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.Bind(&hook.Handler[*core.RequestEvent]{Priority: apis.DefaultBodyLimitMiddlewarePriority + 1, Func: func(e *core.RequestEvent) error {
			if err := guardBody(e); err != nil {
				return err
			}
			return e.Next()
		}})
		return e.Next()
	})
}

func guardBody(e *core.RequestEvent) error {
	// A record's fields are the keys of the body. In a batch they are three levels further down.
	fieldDepth := 1
	switch batch := e.App.Settings().Batch; {
	case e.Request.ContentLength == 0:
		return nil
	case e.Request.URL.Path == "/api/batch" && batch.Enabled:
		fieldDepth = 4
		e.Request.Body = http.MaxBytesReader(e.Response, e.Request.Body, cmp.Or(batch.MaxBodySize, defaultBatchSize))
	case e.Request.PathValue("collection") == "":
		return nil
	}

	document, err := jsonOf(e.Request)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, apis.ErrRequestEntityTooLarge) {
		return apis.ErrRequestEntityTooLarge
	} else if err != nil {
		return e.BadRequestError("Failed to read the submitted data.", err)
	}
	if name, err := scanJSON(document, fieldDepth); err != nil {
		return refuse(e, name, err)
	}
	for name, values := range e.Request.PostForm {
		if name != router.JSONPayloadKey && slices.ContainsFunc(values, func(value string) bool { return len(value) > maxField }) {
			return refuse(e, name, errFieldSize)
		}
	}
	return nil
}

// jsonOf returns the JSON that PocketBase would decode from a request, and leaves the body to be read again.
func jsonOf(request *http.Request) (document []byte, err error) {
	switch contentType := request.Header.Get("Content-Type"); {
	case strings.HasPrefix(contentType, "application/json"):
		document, err = io.ReadAll(request.Body)
		request.Body = replay{bytes.NewReader(document)}
		return document, err
	case strings.HasPrefix(contentType, "multipart/form-data"):
		err = request.ParseMultipartForm(router.DefaultMaxMemory)
	case strings.HasPrefix(contentType, "application/x-www-form-urlencoded"):
		err = request.ParseForm()
	}
	return []byte(strings.Join(request.Form[router.JSONPayloadKey], ",")), err
}

// replay is a body that starts again once it has been read, as PocketBase expects.
type replay struct{ reader *bytes.Reader }

func (r replay) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	if errors.Is(err, io.EOF) {
		r.Reread()
	}
	return n, err
}

func (r replay) Reread()    { _, _ = r.reader.Seek(0, io.SeekStart) }
func (replay) Close() error { return nil }

func refuse(e *core.RequestEvent, name string, cause error) error {
	if name == "" {
		return apierr.Refusal("The request cannot be used: %s.", cause)
	}
	if collection, err := e.App.FindCachedCollectionByNameOrId(e.Request.PathValue("collection")); err == nil && !errors.Is(cause, errDepth) {
		if i := slices.IndexFunc(bounded[collection.Name], func(f *field) bool { return f.name == name }); i >= 0 {
			return bounded[collection.Name][i].tooLarge()
		}
	}
	name = fmt.Sprintf("%.60s", name)
	return apierr.Invalid(name, "The field %s cannot be used: %s.", name, cause)
}
