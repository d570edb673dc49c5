// Package vault keeps each cluster's talosconfig sealed with AES-256-GCM, bound
// to the cluster's id, under a key that lives outside the data directory.
package vault

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	_ "talos-manager/pb_migrations" // creates the table
)

const table = "cluster_secrets"

var (
	// ErrNoSecret means that no talosconfig is stored for the cluster.
	ErrNoSecret = errors.New("the cluster has no talosconfig")
	// ErrKey is wrapped by every error about a missing, wrong or unreadable key.
	ErrKey = errors.New("the encryption key is unusable")
)

const remedy = "restore the original key, or clear every cluster's talosconfig and then provide them again"

// Config says where the key comes from.
type Config struct {
	// Key is the key itself, at least 32 characters. It wins over KeyFile.
	Key string
	// KeyFile holds the key, and is made if nothing is sealed yet. The default
	// is the data directory's path with ".key" appended.
	KeyFile string
}

// Vault seals and opens talosconfigs. It is safe for concurrent use.
type Vault struct {
	config Config

	mu  sync.Mutex
	key *key // the last key that fitted; nil before one has
}

// New returns a vault. It reads no key until it is first used.
func New(config Config) *Vault { return &Vault{config: config} }

// Check loads the key, or makes one if there is none and nothing is sealed.
// Its error tells an operator what is wrong with the key and how to go on.
func (v *Vault) Check(app core.App) error {
	_, err := v.fittingKey(app)
	return err
}

// Seal stores plain as the secret of a saved cluster, replacing any other.
func (v *Vault) Seal(txApp core.App, clusterID string, plain []byte) error {
	key, err := v.fittingKey(txApp)
	if err != nil {
		return err
	}
	_, err = txApp.DB().
		NewQuery("INSERT OR REPLACE INTO " + table + " (cluster, key_id, sealed) VALUES ({:cluster}, {:key}, {:sealed})").
		Bind(dbx.Params{"cluster": clusterID, "key": key.id, "sealed": key.aead.Seal(nil, nil, plain, []byte(clusterID))}).
		Execute()
	if err != nil {
		return fmt.Errorf("store the sealed talosconfig: %w", err)
	}
	return nil
}

// Open returns a cluster's secret, or ErrNoSecret.
func (v *Vault) Open(app core.App, clusterID string) ([]byte, error) {
	var sealed []byte
	err := app.DB().Select("sealed").From(table).Where(dbx.HashExp{"cluster": clusterID}).Row(&sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, ErrNoSecret
	}
	if err != nil {
		return nil, fmt.Errorf("read the sealed talosconfig: %w", err)
	}
	key, err := v.fittingKey(app)
	if err != nil {
		return nil, err
	}
	plain, err := key.aead.Open(nil, nil, sealed, []byte(clusterID))
	if err != nil {
		return nil, errors.New("the stored talosconfig is damaged or belongs to another cluster: provide it again")
	}
	return plain, nil
}

// Erase removes a cluster's secret, if it has one. It needs no key.
func (v *Vault) Erase(txApp core.App, clusterID string) error {
	if _, err := txApp.DB().Delete(table, dbx.HashExp{"cluster": clusterID}).Execute(); err != nil {
		return fmt.Errorf("erase the sealed talosconfig: %w", err)
	}
	return nil
}

// fittingKey returns the key under which everything stored was sealed. A key
// that does not fit is not remembered, so restoring the file needs no restart.
func (v *Vault) fittingKey(app core.App) (*key, error) {
	var used []string
	if err := app.DB().Select("key_id").Distinct(true).From(table).Column(&used); err != nil {
		return nil, fmt.Errorf("list the sealed talosconfigs: %w", err)
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if v.key != nil && v.key.sealedAll(used) {
		return v.key, nil
	}
	key, err := v.load(app, used)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrKey, err)
	}
	v.key = key
	return key, nil
}

func (v *Vault) load(app core.App, used []string) (*key, error) {
	if v.config.Key != "" {
		return deriveFitting([]byte(v.config.Key), "TALOS_MANAGER_KEY", used)
	}
	dataDir, err := filepath.Abs(app.DataDir())
	if err != nil {
		return nil, err
	}
	path := cmp.Or(v.config.KeyFile, dataDir+".key")
	material, err := readKeyFile(path, len(used) == 0)
	if errors.Is(err, fs.ErrNotExist) && len(used) > 0 {
		return nil, fmt.Errorf("talosconfigs are stored, but the key file %s is missing; %s", path, remedy)
	}
	if err != nil {
		return nil, err
	}
	return deriveFitting(material, path, used)
}

func deriveFitting(material []byte, source string, used []string) (*key, error) {
	key, err := deriveKey(material)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if !key.sealedAll(used) {
		return nil, fmt.Errorf("%s holds the wrong key: the stored talosconfigs were sealed with another; %s", source, remedy)
	}
	return key, nil
}
