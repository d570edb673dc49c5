package routes

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/pocketbase/pocketbase/core"
)

const indexPage = "index.html"

// contentSecurityPolicy lets a page load and call its own origin only, and run
// nothing inline: pages show text that nodes supply.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"font-src 'self'; connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// frontend holds the files of the single-page application, by path.
type frontend map[string]asset

type asset struct {
	content []byte
	etag    string
}

func newFrontend(files fs.FS) (frontend, error) {
	site := frontend{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		// Weak, because the same tag serves the compressed form.
		site[name] = asset{content: content, etag: fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(content))}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the web interface: %w", err)
	}
	return site, nil
}

func (f frontend) serve(e *core.RequestEvent) error {
	name := e.Request.PathValue("path")
	if isPage(name) {
		name = indexPage
	}
	file, ok := f[name]
	if !ok {
		return e.NotFoundError("", nil)
	}

	header := e.Response.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("Referrer-Policy", "same-origin")
	// File names stay the same from release to release, so browsers must revalidate.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", file.etag)
	e.Request.Header.Del("Range") // a range would be cut before compression
	http.ServeContent(e.Response, e.Request, name, time.Time{}, bytes.NewReader(file.content))
	return nil
}

// isPage tells the application's own paths from files and from the API.
func isPage(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top != "api" && top != "assets" && path.Ext(name) == ""
}
