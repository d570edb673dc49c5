package hooks_test

import (
	"bytes"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// submit sends a multipart form, as curl -F does. A name that ends in @ is an upload.
func (c client) submit(method, path string, fields map[string]string) reply {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range fields {
		create := form.CreateFormField
		name, isUpload := strings.CutSuffix(name, "@")
		if isUpload {
			create = func(name string) (io.Writer, error) { return form.CreateFormFile(name, "config") }
		}
		part, err := create(name)
		require.NoError(c.app.t, err)
		_, err = io.WriteString(part, value)
		require.NoError(c.app.t, err)
	}
	require.NoError(c.app.t, form.Close())
	return c.callWith(method, path, body.Bytes(), http.Header{"Content-Type": {form.FormDataContentType()}})
}

func TestATalosconfigArrivesAsFormTextUploadOrJSONObject(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	owner, prod := app.user("member"), app.addCluster("prod", "127.2.0.1")
	file := app.talosconfig(prod, plainSpec)
	cluster := owner.submit(http.MethodPost, records("clusters"), map[string]string{"name": "prod", "talosconfig": file, "endpoints": "127.2.0.1"}).ok()
	assert.Subset(t, cluster, object{"credential_role": "os:admin", "endpoints": []any{"127.2.0.1"}})
	id := cluster["id"].(string)
	upload := func(file string) reply {
		return owner.submit(http.MethodPatch, records("clusters")+"/"+id, map[string]string{"talosconfig@": file})
	}

	assert.Equal(t, "os:reader", upload(app.talosconfig(prod, spec{Roles: []string{"os:reader"}})).ok()["credential_role"])
	upload("").refuses("talosconfig", "blank")

	context := object{}
	for _, match := range regexp.MustCompile(`(ca|crt|key): (\S+)`).FindAllStringSubmatch(file, -1) {
		context[match[1]] = match[2]
	}
	asObject := object{"contexts": object{"prod": context}}
	assert.Equal(t, "os:admin", owner.update("clusters", id, object{"talosconfig": asObject}).ok()["credential_role"])
}

func TestFormsAreGuardedLikeJSON(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	dashboard, machine := app.superuser(), app.seed("machines", object{"lifecycle": "maintenance"}).Id
	path := records("machines") + "/" + machine
	dashboard.submit(http.MethodPatch, path, map[string]string{"serial": "S1"}).refuses("serial", "cannot be set by hand")

	loaded := dashboard.view("machines", machine).ok()
	loaded["notes"] = "mine"
	payload, err := json.Marshal(loaded)
	require.NoError(t, err)
	app.change("machines", machine, object{"serial": "S2"})
	assert.Subset(t, dashboard.submit(http.MethodPatch, path, map[string]string{"@jsonPayload": string(payload)}).ok(),
		object{"notes": "mine", "serial": "S2"})
}
