package cli

import (
	"os"
	"path/filepath"
)

// claimScratchDir creates and locks dir. With no dir it makes a temporary one,
// which release removes.
func claimScratchDir(dir, kind string) (path string, release func(), err error) {
	if dir == "" {
		path, err = os.MkdirTemp("", "talos-manager-"+kind+"-")
		return path, func() { _ = os.RemoveAll(path) }, err
	}
	if path, err = filepath.Abs(dir); err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", nil, err
	}
	release, err = lockDir(path)
	return path, release, err
}
