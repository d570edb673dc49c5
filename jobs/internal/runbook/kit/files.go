package kit

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// WriteDurably makes a file for its owner alone that appears whole or not at all, and outlasts a power cut.
func WriteDurably(folder, name string, content []byte) error {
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

	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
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
		return nil // it cannot, and need not
	}

	folder, err := os.Open(path)
	if err != nil {
		return err
	}

	return errors.Join(folder.Sync(), folder.Close())
}
