package server

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

// LockDataDir creates the data directory, and keeps other servers out of it until unlock is called.
func LockDataDir(dir string) (unlock func(), err error) {
	if err := makeDataDir(dir); err != nil {
		return nil, err
	}
	return lockDir(dir)
}

// makeDataDir makes the directory private, since PocketBase makes its files readable by all.
func makeDataDir(dir string) error {
	if dir == "" {
		return errors.New("--dir is empty")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("create the data directory: %w", err)
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	// A shared directory such as /tmp must keep its mode, and a mounted volume may refuse the change.
	if info.Mode()&os.ModeSticky != 0 || os.Chmod(dir, 0o700) != nil {
		log.Printf("Other users of this machine can read the data directory %s. Give it mode 0700.", dir)
	}
	return nil
}

// LockScratchDir creates and locks dir. With no dir it makes a temporary one,
// which release removes.
func LockScratchDir(dir, kind string) (path string, release func(), err error) {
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
