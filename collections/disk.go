package collections

import (
	"errors"
	"syscall"
)

// SQLite's primary result codes. A quota or a limit on file size shows as an I/O error.
const (
	sqliteIOError = 10
	sqliteFull    = 13
)

type sqliteError interface {
	error
	Code() int
}

// IsDiskFailure reports whether err comes from a disk that is full or failing,
// so that the same write may succeed later.
func IsDiskFailure(err error) bool {
	if failure, ok := errors.AsType[sqliteError](err); ok {
		primary := failure.Code() & 0xff

		return primary == sqliteFull || primary == sqliteIOError
	}

	return errors.Is(err, syscall.ENOSPC)
}
