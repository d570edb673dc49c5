//go:build linux || darwin || freebsd || netbsd || openbsd

package server

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// lockDir locks a directory until unlock is called or the process ends. The
// lock is on the directory itself, because restoring a backup replaces every
// file in it. A file system that has no locks is used without one.
func lockDir(dir string) (unlock func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		unlock()
		return nil, fmt.Errorf("%s is in use by another talos-manager", dir)
	}
	return unlock, nil
}
