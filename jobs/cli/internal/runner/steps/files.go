package steps

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// WriteDurably writes a file atomically, readable only by its owner, and syncs it to disk.
func WriteDurably(folder, name string, content []byte) error {
	return streamDurably(folder, name, func(w io.Writer) error {
		_, err := w.Write(content)

		return err
	})
}

func streamDurably(folder, name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}

	if err := os.Chmod(folder, 0o700); err != nil { //nolint:gosec // a folder needs its search bit
		return err
	}

	draft, err := os.CreateTemp(folder, "."+name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())

	if err = errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}

	if err := os.Rename(draft.Name(), filepath.Join(folder, name)); err != nil {
		return err
	}

	// The folder may be new too.
	return errors.Join(syncFolder(folder), syncFolder(filepath.Dir(folder)))
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot sync a directory
	}

	folder, err := os.Open(path)
	if err != nil {
		return err
	}

	return errors.Join(folder.Sync(), folder.Close())
}
