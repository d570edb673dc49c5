package vault

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pocketbase/pocketbase/core"
)

const (
	keyVariable    = "TALOS_MANAGER_KEY"
	newKeyVariable = "TALOS_MANAGER_NEW_KEY"
	// nextSuffix names the file that holds the new key until a rotation ends.
	nextSuffix = ".new"
	// oldSuffix and the id of a key name the file in which a rotation kept it.
	oldSuffix = ".old-"

	remedy        = "restore the original key, or clear every cluster's talosconfig and then provide them again"
	webhookRemedy = "restore the original key, or give each webhook a new secret"
)

// keyring is the configured key and, during a rotation, its successor.
type keyring struct {
	source        string // a path or a variable's name
	current, next *key
}

func (c Config) load(app core.App, used usage, mayCreate bool) (keyring, error) {
	if c.Key != "" {
		return c.givenKeys()
	}
	path, err := c.keyPath(app)
	if err != nil {
		return keyring{}, err
	}
	keys := keyring{source: path}
	keys.current, err = readKeyFile(path, mayCreate)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && len(used.talosconfigs) > 0:
		return keys, fmt.Errorf("talosconfigs are stored, but the key file %s is missing; %s", path, remedy)
	case missing && !mayCreate && len(used.webhooks) > 0:
		return keys, fmt.Errorf("webhook secrets are stored, but the key file %s is missing; %s", path, webhookRemedy)
	case err != nil:
		return keys, err
	}
	if keys.next, err = readKeyFile(path+nextSuffix, false); errors.Is(err, fs.ErrNotExist) {
		return keys, nil
	}
	return keys, err
}

func (c Config) givenKeys() (keys keyring, err error) {
	keys.source = keyVariable
	if keys.current, err = deriveKey([]byte(c.Key), keyVariable); err != nil || c.NewKey == "" {
		return keys, err
	}
	keys.next, err = deriveKey([]byte(c.NewKey), newKeyVariable)
	return keys, err
}

// keyPath follows a link, so that a rotation replaces the file and not the link.
func (c Config) keyPath(app core.App) (string, error) {
	dataDir, err := filepath.Abs(app.DataDir())
	if err != nil {
		return "", err
	}
	path := filepath.Clean(cmp.Or(c.KeyFile, dataDir+".key"))
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target, nil
		}
	}
	return path, nil
}

// fitting picks the key in use. A rotation reseals in one transaction, so any
// secret under the next key shows that it has taken over.
func (k keyring) fitting(used usage) (*key, error) {
	chosen := k.current
	if k.next != nil && slices.Contains(slices.Concat(used.talosconfigs, used.webhooks), k.next.id) {
		chosen = k.next
	}
	if chosen.sealedAll(used.talosconfigs) {
		return chosen, nil
	}
	needed := "another"
	if kept := k.source + oldSuffix + used.talosconfigs[0]; exists(kept) {
		needed = "the one in " + kept
	}
	return nil, fmt.Errorf("%s holds the wrong key: the stored talosconfigs were sealed with %s; %s", k.source, needed, remedy)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
