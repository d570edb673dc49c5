package intents

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// Files in the data directory that tell a restored backup from a restart.
const (
	// restoredFile is in every backup. It stays in a restored directory until its intents have been halted.
	restoredFile = "restored"
	// backingUpFile is left out of backups. While one is being made it is a copy of restoredFile,
	// so that a server which is killed then does not mistake its own directory for a restored one.
	backingUpFile = ".backing_up"
)

func inDataDir(app core.App, name string) string { return filepath.Join(app.DataDir(), name) }

func writeMarkers(app core.App, names ...string) error {
	text := []byte("Talos Manager halts open intents when it finds this file, and deletes it. " + rand.Text() + "\n")
	for _, name := range names {
		if err := os.WriteFile(inDataDir(app, name), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func removeMarkers(app core.App) error {
	for _, name := range []string{restoredFile, backingUpFile} {
		if err := os.Remove(inDataDir(app, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func isRestored(app core.App) (bool, error) {
	marker, err := os.ReadFile(inDataDir(app, restoredFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	own, err := os.ReadFile(inDataDir(app, backingUpFile))
	return err != nil || string(own) != string(marker), nil
}

// ifRestored calls halt if the data directory came from a backup, at each start until that has succeeded.
func ifRestored(app core.App, halt func() error) error {
	restored, err := isRestored(app)
	if restored {
		err = halt()
	}
	if err != nil {
		return err
	}
	return removeMarkers(app)
}

func bindRestoreMarker(app core.App) {
	app.OnBackupCreate().BindFunc(func(e *core.BackupEvent) error {
		e.Exclude = append(e.Exclude, backingUpFile)
		return whileMarked(e, backingUpFile, restoredFile)
	})
	// The marker stays through the swap of the directory's contents, so any backup gets one.
	// A restore that succeeds restarts the process, and never returns.
	app.OnBackupRestore().BindFunc(func(e *core.BackupEvent) error {
		e.Exclude = append(e.Exclude, restoredFile)
		return whileMarked(e, restoredFile)
	})
	app.OnBootstrap().BindFunc(markEarlierBackup)
}

func whileMarked(e *core.BackupEvent, names ...string) error {
	if restored, err := isRestored(e.App); err != nil {
		return err
	} else if restored {
		return e.Next() // the marker is for the next start
	}
	err := writeMarkers(e.App, names...)
	if err == nil {
		err = e.Next()
	}
	return errors.Join(err, removeMarkers(e.App))
}

// markEarlierBackup recognises an unpacked backup of a release that wrote no marker, by its empty
// write-ahead log. A server that stopped cleanly leaves no log, and one that was killed leaves a log with content.
func markEarlierBackup(e *core.BootstrapEvent) error {
	wal, err := os.Stat(inDataDir(e.App, "data.db-wal"))
	emptied := err == nil && wal.Size() == 0
	if err := e.Next(); err != nil || !emptied {
		return err
	}
	// Migrations come later, so the schema still shows which release wrote the data.
	intents, err := e.App.FindCachedCollectionByNameOrId(collections.Intents)
	if err == nil && intents.Fields.GetByName(collections.FieldPlanOrders) == nil {
		return writeMarkers(e.App, restoredFile)
	}
	return nil
}
