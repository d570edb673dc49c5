// Package vault keeps talosconfigs and webhook secrets sealed with AES-256-GCM,
// each bound to its record, under a key that lives outside the data directory.
//
// All talosconfigs are under one key, and nothing is sealed without that key.
// Webhook secrets are easily replaced, so a lost key's never hold up a new one.
package vault

import (
	"errors"
	"fmt"
	"sync"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
)

var (
	// ErrNoSecret means that no talosconfig is stored for the cluster.
	ErrNoSecret = errors.New("the cluster has no talosconfig")
	// ErrNoWebhookSecret means that no signing secret is stored for the webhook.
	ErrNoWebhookSecret = errors.New("the webhook has no secret")
	// ErrKey is wrapped by every error about a missing, wrong or unreadable key.
	ErrKey = errors.New("the encryption key is unusable")
)

// Config says where the key comes from.
type Config struct {
	// Key is the key itself, at least 32 characters. It wins over KeyFile.
	Key string
	// NewKey is what Rotate replaces Key with. Given both, a vault uses
	// whichever the secrets are sealed with.
	NewKey string
	// KeyFile holds the key, and is made if nothing is sealed yet. The default
	// is the data directory's path with ".key" appended.
	KeyFile string
}

// Vault seals and opens secrets. It is safe for concurrent use.
type Vault struct {
	config Config

	mu  sync.Mutex
	key *key // the last key that fitted; nil before one has
}

// New returns a vault. It reads no key until it is first used.
func New(config Config) *Vault { return &Vault{config: config} }

// Diagnose loads the key, or makes one if there is none and nothing is sealed.
// Its error tells an operator what is wrong with the key and how to go on.
func (v *Vault) Diagnose(app core.App) error {
	key, used, err := v.fittingKey(app, false)
	if err == nil && !key.sealedAll(used.webhooks) {
		return fmt.Errorf("%w for some webhook secrets, which were sealed with another; %s", ErrKey, webhookRemedy)
	}
	return err
}

// Check returns the error about the key that sealing would return. Unlike
// Diagnose, it makes a key even if the webhook secrets of a lost one are left.
func (v *Vault) Check(app core.App) error {
	_, _, err := v.fittingKey(app, true)
	return err
}

// Seal stores plain as the secret of a saved cluster, replacing any other.
func (v *Vault) Seal(txApp core.App, clusterID string, plain []byte) error {
	return v.seal(txApp, talosconfigs, clusterID, plain)
}

// Open returns a cluster's secret, or ErrNoSecret.
func (v *Vault) Open(app core.App, clusterID string) ([]byte, error) {
	return v.open(app, talosconfigs, clusterID)
}

// SealWebhook stores plain as the secret of a saved webhook, replacing any other.
func (v *Vault) SealWebhook(txApp core.App, webhookID string, plain []byte) error {
	return v.seal(txApp, webhooks, webhookID, plain)
}

// OpenWebhook returns a webhook's secret, or ErrNoWebhookSecret.
func (v *Vault) OpenWebhook(app core.App, webhookID string) ([]byte, error) {
	return v.open(app, webhooks, webhookID)
}

// Erase removes a cluster's secret, if it has one. It needs no key.
func (v *Vault) Erase(txApp core.App, clusterID string) error {
	if _, err := txApp.DB().Delete(talosconfigs.name, dbx.HashExp{talosconfigs.owner: clusterID}).Execute(); err != nil {
		return fmt.Errorf("erase the sealed talosconfig: %w", err)
	}
	return nil
}

func (v *Vault) seal(txApp core.App, t table, id string, plain []byte) error {
	key, _, err := v.fittingKey(txApp, true)
	if err != nil {
		return err
	}
	return t.seal(txApp, key, id, plain)
}

func (v *Vault) open(app core.App, t table, id string) ([]byte, error) {
	stored, err := t.find(app, id)
	if err != nil {
		return nil, err
	}
	key, _, err := v.fittingKey(app, false)
	if err != nil {
		return nil, err
	}
	return t.open(key, stored)
}

// fittingKey returns the key under which every talosconfig was sealed. While
// any secret does not fit, it reads the key anew, so restoring the file needs no restart.
func (v *Vault) fittingKey(app core.App, sealing bool) (*key, usage, error) {
	used, err := readUsage(app)
	if err != nil {
		return nil, used, err
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if v.key != nil && v.key.sealedAll(used.talosconfigs) && v.key.sealedAll(used.webhooks) {
		return v.key, used, nil
	}
	keys, err := v.config.load(app, used, used.none() || sealing && len(used.talosconfigs) == 0)
	if err == nil {
		v.key, err = keys.fitting(used)
	}
	if err != nil {
		return nil, used, fmt.Errorf("%w: %w", ErrKey, err)
	}
	return v.key, used, nil
}
