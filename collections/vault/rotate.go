package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pocketbase/pocketbase/core"
)

// Rotation is what Rotate did.
type Rotation struct {
	// Talosconfigs and Webhooks count the secrets that are under the new key.
	Talosconfigs, Webhooks int
	// Lost counts the webhook secrets that an earlier, lost key sealed. They stay as they are.
	Lost int
	// KeyFile holds the new key, and OldKeyFile the one that older backups
	// need. Both are empty if the keys were given in the Config.
	KeyFile, OldKeyFile string
}

// Rotate reseals every secret under a new key: config.NewKey if config.Key is
// set, and otherwise a random one that takes the key file's place. Nothing else
// may use the database meanwhile. Wherever it is cut off, a vault with the same
// config opens everything, and another call finishes the rotation.
func Rotate(app core.App, config Config) (Rotation, error) {
	r := &rotator{app: app, config: config}
	for _, step := range r.steps() {
		if err := step(); err != nil {
			return Rotation{}, err
		}
	}
	return r.result, nil
}

type rotator struct {
	app    core.App
	config Config
	keys   keyring
	result Rotation
}

// steps are each atomic, and harmless to repeat.
func (r *rotator) steps() []func() error {
	if r.config.Key != "" {
		return []func() error{r.loadKeys, r.reseal, r.scrub}
	}
	return []func() error{r.loadKeys, r.keepOldKey, r.makeNextKey, r.reseal, r.scrub, r.promoteNextKey}
}

func (r *rotator) loadKeys() error {
	switch given := r.config.Key != ""; {
	case given && r.config.NewKey == "":
		return fmt.Errorf("the key comes from %s, so give the new one in %s; `openssl rand -hex 32` makes one", keyVariable, newKeyVariable)
	case !given && r.config.NewKey != "":
		return fmt.Errorf("%s needs the old key in %s; unset it to rotate the key file", newKeyVariable, keyVariable)
	}
	used, err := readUsage(r.app)
	if err != nil {
		return err
	}
	if r.keys, err = r.config.load(r.app, used, false); err == nil {
		_, err = r.keys.fitting(used)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrKey, err)
	}
	if r.keys.next != nil && r.keys.next.id == r.keys.current.id {
		return fmt.Errorf("the new key is the same as the one in %s", r.keys.source)
	}
	return nil
}

func (r *rotator) keepOldKey() error {
	material, err := os.ReadFile(r.keys.source)
	if err != nil {
		return err
	}
	r.result.OldKeyFile = r.keys.source + oldSuffix + r.keys.current.id
	return r.placeKeyFile(r.result.OldKeyFile, material)
}

// makeNextKey keeps the key of a rotation that was cut off, which may be in use.
func (r *rotator) makeNextKey() (err error) {
	if r.keys.next != nil {
		return nil
	}
	path := r.keys.source + nextSuffix
	if err := r.placeKeyFile(path, randomKey()); err != nil {
		return err
	}
	r.keys.next, err = readKeyFile(path, false)
	return err
}

// placeKeyFile makes a file appear whole or not at all.
func (r *rotator) placeKeyFile(path string, material []byte) error {
	draft := r.keys.source + ".tmp"
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := createKeyFile(draft, material); err != nil {
		return fmt.Errorf("a rotation must write in %s: %w", filepath.Dir(path), err)
	}
	return rename(draft, path)
}

func (r *rotator) reseal() error {
	return r.app.RunInTransaction(func(txApp core.App) (err error) {
		if r.result.Talosconfigs, err = r.resealTable(txApp, talosconfigs); err != nil {
			return err
		}
		r.result.Webhooks, err = r.resealTable(txApp, webhooks)
		return err
	})
}

func (r *rotator) resealTable(txApp core.App, t table) (int, error) {
	var rows []row
	if err := t.rows(txApp).All(&rows); err != nil {
		return 0, fmt.Errorf("read the sealed secrets: %w", err)
	}
	count := 0
	for _, stored := range rows {
		switch stored.KeyID {
		case r.keys.current.id:
			plain, err := t.open(r.keys.current, stored)
			if err != nil {
				return 0, fmt.Errorf("nothing was resealed, because of %s %s: %w", t.owner, stored.Owner, err)
			}
			if err := t.seal(txApp, r.keys.next, stored.Owner, plain); err != nil {
				return 0, err
			}
			count++
		case r.keys.next.id:
			count++
		default:
			r.result.Lost++
		}
	}
	return count, nil
}

// scrub drops old ciphertext, that of erased secrets too, from free pages and
// the write-ahead log. The checkpoint also syncs, which a commit alone does not.
func (r *rotator) scrub() error {
	db := r.app.NonconcurrentDB()
	if _, err := db.NewQuery("VACUUM").Execute(); err != nil {
		return fmt.Errorf("the secrets are resealed, but the old ones are not wiped; run this again: %w", err)
	}
	var busy, logged, moved int
	if err := db.NewQuery("PRAGMA wal_checkpoint(TRUNCATE)").Row(&busy, &logged, &moved); err != nil {
		return fmt.Errorf("the secrets are resealed, but the old ones are not wiped; run this again: %w", err)
	}
	if busy != 0 {
		return errors.New("the secrets are resealed, but another program is reading the database; end it and run this again")
	}
	return nil
}

func (r *rotator) promoteNextKey() error {
	r.result.KeyFile = r.keys.source
	return rename(r.keys.source+nextSuffix, r.keys.source)
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncName(to)
}
