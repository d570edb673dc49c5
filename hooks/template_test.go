package hooks_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing/fstest"

	"github.com/pocketbase/pocketbase/core"
)

// cheapestBcryptCost makes a password hash take a millisecond rather than a hundred.
const cheapestBcryptCost = 4

// template is a migrated, empty data directory that each test copies, so that the migrations run once.
var template = sync.OnceValues(func() (fs.FS, error) {
	dir, err := os.MkdirTemp("", "talos-manager-template")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	app := core.NewBaseApp(core.BaseAppConfig{DataDir: dir})
	if err := errors.Join(migrate(app), app.ResetBootstrapState()); err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	for _, name := range []string{"data.db", "auxiliary.db"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		files[name] = &fstest.MapFile{Data: content}
	}
	return files, nil
})

func migrate(app core.App) error {
	if err := app.Bootstrap(); err != nil {
		return err
	}
	if err := app.RunAllMigrations(); err != nil {
		return err
	}
	for _, name := range []string{"users", core.CollectionNameSuperusers} {
		accounts, err := app.FindCollectionByNameOrId(name)
		if err != nil {
			return err
		}
		accounts.Fields.GetByName(core.FieldNamePassword).(*core.PasswordField).Cost = cheapestBcryptCost
		if err := app.Save(accounts); err != nil {
			return err
		}
	}
	return nil
}
