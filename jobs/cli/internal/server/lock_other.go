//go:build !(linux || darwin || freebsd || netbsd || openbsd)

package server

// lockDir does nothing: this system cannot lock a directory.
func lockDir(string) (unlock func(), err error) {
	return func() {}, nil
}
