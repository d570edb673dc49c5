// Package pb_public holds the web interface, built and embedded so that
// `go build` needs no Node.js. After changing src, run `npm run build` here.
package pb_public

import (
	"embed"
	"io/fs"
)

//go:embed all:dist
var built embed.FS

// Dist returns the built interface, with index.html at its root. It is a
// single-page application: serve index.html for paths that name no file.
func Dist() fs.FS {
	dist, err := fs.Sub(built, "dist")
	if err != nil {
		panic(err) // Sub rejects only a malformed name.
	}

	return dist
}
