//go:build linux

package program_test

import (
	"bufio"
	"encoding/base64"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

// trail is everything that a server gave out or wrote down, by place.
type trail struct {
	mu     sync.Mutex
	places map[string][]byte
}

func (tr *trail) add(place string, content []byte) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.places[place] = append(tr.places[place], content...)
}

func (tr *trail) text(place string) string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return string(tr.places[place])
}

// ask records the answer to a request, which must have that status.
func (tr *trail) ask(c client, want int, method, path string, body record) string {
	c.t.Helper()
	status, answer := c.request(method, path, body)
	require.Equal(c.t, want, status, "%s %s: %s", method, path, answer)
	tr.add("responses", answer)
	return string(answer)
}

func (tr *trail) addFiles(t *testing.T, place string, files fs.FS) {
	t.Helper()
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if !os.IsNotExist(err) {
			require.NoError(t, err)
		}
		tr.add(place, content)
		return nil
	}))
}

// await polls until the realtime events match pattern, and returns the last group.
func (tr *trail) await(t *testing.T, pattern string) string {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	require.Eventually(t, func() bool { return expression.MatchString(tr.text("realtime")) }, binary.Patience, 20*time.Millisecond)
	match := expression.FindStringSubmatch(tr.text("realtime"))
	return match[len(match)-1]
}

// listen records a superuser's events of the collections, hidden fields included.
func (tr *trail) listen(superuser client, collections []string) {
	t := superuser.t
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, superuser.url+"/api/realtime", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // the reader below closes it
	require.NoError(t, err)
	go func() {
		defer response.Body.Close()
		for lines := bufio.NewReader(response.Body); ; {
			line, err := lines.ReadBytes('\n')
			tr.add("realtime", line)
			if err != nil {
				return
			}
		}
	}()
	var topics []string
	for _, name := range collections {
		topics = append(topics, name+"/*")
	}
	superuser.post("/api/realtime", record{"clientId": tr.await(t, `"clientId":"(\w+)"`), "subscriptions": topics})
}

const clusterRecords = "/api/collections/clusters/records"

// onboard takes a talosconfig in by every way that succeeds or fails, and returns its cluster.
func (tr *trail) onboard(admin, superuser client, file, blankAddress string) string {
	guest := client{t: admin.t, url: admin.url}
	const post, patch, ok, refused = http.MethodPost, http.MethodPatch, http.StatusOK, http.StatusBadRequest
	field, _, _ := privateKey(admin.t, file)

	tr.ask(admin, ok, post, "/api/talos/talosconfig/contexts", record{"talosconfig": file})
	tr.ask(guest, refused, post, clusterRecords, record{"name": "a guest's", "talosconfig": file})
	tr.ask(admin, refused, post, clusterRecords, record{"name": "", "talosconfig": file, "context": "absent"})
	for _, broken := range []string{
		file + "\n\t: broken: [", strings.Replace(file, field, field[:len(field)-9], 1),
		strings.Replace(file, "key: ", "endpoints: ", 1), "contexts: " + field, field,
	} {
		tr.ask(admin, refused, post, clusterRecords, record{"name": "broken", "talosconfig": broken})
		_, preview := admin.request(post, "/api/talos/talosconfig/contexts", record{"talosconfig": broken})
		tr.add("responses", preview)
	}

	tr.ask(admin, ok, post, clusterRecords, record{"name": "astray", "talosconfig": file, "endpoints": []string{blankAddress}})
	astray := admin.list("clusters")[0]
	require.NotEmpty(admin.t, astray.text("connection_error"))
	tr.ask(admin, ok, post, "/api/talos/clusters/"+astray.text("id")+"/sync?wait=true", nil)
	tr.ask(admin, http.StatusNoContent, http.MethodDelete, clusterRecords+"/"+astray.text("id"), nil)

	tr.ask(admin, ok, post, clusterRecords, record{"name": "prod", "talosconfig": file})
	tr.ask(admin, refused, post, clusterRecords, record{"name": "twin", "talosconfig": file})
	id := admin.list("clusters")[0].text("id")
	tr.ask(superuser, ok, patch, clusterRecords+"/"+id, record{"talosconfig": file})
	return id
}

// inspect syncs the cluster, and reads its machines' snapshots and logs.
func (tr *trail) inspect(admin client, cluster string) {
	tr.ask(admin, http.StatusOK, http.MethodPost, "/api/talos/clusters/"+cluster+"/sync?wait=true", nil)
	require.NotEmpty(admin.t, admin.list("clusters")[0].text("kubernetes_version"), "the Kubernetes credential was used")
	for _, machine := range admin.list("machines") {
		if path := "/api/talos/machines/" + machine.text("id"); machine.text("cluster") == cluster {
			tr.ask(admin, http.StatusOK, http.MethodPost, path+"/snapshot", nil)
			tr.ask(admin, http.StatusOK, http.MethodGet, path+"/logs?service=kubelet", nil)
			tr.ask(admin, http.StatusOK, http.MethodGet, path+"/logs?service=kernel", nil)
		}
	}
}

// dump reads all that the API gives a superuser, and a backup.
func (tr *trail) dump(superuser client, collections []string) {
	for _, name := range collections {
		tr.ask(superuser, http.StatusOK, http.MethodGet, "/api/collections/"+name+"/records?perPage=1000", nil)
	}
	for _, path := range []string{"/api/settings", "/api/logs?perPage=1000"} {
		tr.ask(superuser, http.StatusOK, http.MethodGet, path, nil)
	}
	tr.ask(superuser, http.StatusOK, http.MethodPost, "/api/sql", record{"query": "SELECT *, hex(sealed) FROM cluster_secrets"})
	tr.ask(superuser, http.StatusOK, http.MethodPost, "/api/sql", record{"query": "SELECT *, hex(sealed) FROM webhook_secrets"})
	tr.addFiles(superuser.t, "backup", downloadBackup(superuser))
}

// leaks puts a server with --dev through its work, and returns the places that
// hold a secret. A user types note into a field that is no secret.
func leaks(t *testing.T, note string) (places []string) {
	t.Helper()
	lab, dir, tr := smallLab(t), t.TempDir(), &trail{places: map[string][]byte{}}
	file, data := read(t, lab.Talosconfig), os.DirFS(filepath.Join(dir, "pb_data"))
	s := startServer(t, dir, "--dev", "--allow-targets", lab.AllowTargets)
	admin := s.setUp()
	superuser := s.signIn("_superusers", adminEmail, adminPassword)
	collections := column(call[struct{ Items []record }](superuser, http.MethodGet, "/api/collections?perPage=200", nil).Items, "name")
	tr.listen(superuser, collections)

	admin.finish("networks/" + admin.create("networks", record{"name": "blank", "cidr": lab.Networks[1]}) + "/scan")
	blank := admin.list("machines")[0].text("address")
	tr.ask(admin, http.StatusOK, http.MethodPost, "/api/collections/webhooks/records",
		record{"name": "chat", "url": "http://" + blank + ":9", "secret": webhookSecret, "enabled": true})
	tr.inspect(admin, tr.onboard(admin, superuser, file, blank))
	tr.ask(admin, http.StatusOK, http.MethodGet, "/api/talos/overview?note="+url.QueryEscape(note), nil)
	admin.create("networks", record{"name": "the last", "cidr": lab.Networks[0], "description": note})
	tr.await(t, "the last")

	tr.addFiles(t, "open database", data)
	tr.dump(superuser, collections)
	require.Equal(t, 0, s.Stop())
	tr.addFiles(t, "closed database", data)
	tr.add("request log", []byte(read(t, filepath.Join(dir, "pb_data", "auxiliary.db"))))
	tr.add("console", []byte(s.Stdout()+s.Stderr()))

	signing, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(webhookSecret, "whsec_"))
	require.NoError(t, err)
	secrets := newSearch(append(keyParts(t, file), string(signing), read(t, filepath.Join(dir, "pb_data.key"))[:32])...)
	for _, place := range everyPlace {
		if secrets.finds(tr.text(place)) {
			places = append(places, place)
		}
	}
	return places
}

var everyPlace = []string{"responses", "realtime", "console", "request log", "open database", "closed database", "backup"}

func TestNoCredentialLeaks(t *testing.T) {
	t.Parallel()
	assert.Empty(t, leaks(t, "harmless"))
}

func TestAPlantedCredentialIsFoundInEveryPlace(t *testing.T) {
	t.Parallel()
	_, kubeconfig := strangeCredentials(t)
	field, _, _ := privateKey(t, kubeconfig)
	assert.Equal(t, everyPlace, leaks(t, field))
}
