package harness

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// cheapestBcryptCost makes a password hash take a millisecond rather than a hundred.
const cheapestBcryptCost = 4

// template holds the files of a migrated, empty data directory, so that a process migrates once.
var template = sync.OnceValues(func() (map[string][]byte, error) {
	dir, err := os.MkdirTemp("", "talos-manager-template")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	app := core.NewBaseApp(core.BaseAppConfig{DataDir: dir})
	if err := errors.Join(migrate(app), app.ResetBootstrapState()); err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range []string{"data.db", "auxiliary.db"} {
		if files[name], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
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
	for _, name := range []string{collections.Users, core.CollectionNameSuperusers} {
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

func copyTemplate(dir string) error {
	files, err := template()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}

	return nil
}
