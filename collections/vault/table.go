package vault

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	_ "talos-manager/pb_migrations" // creates the tables
)

// table holds one kind of secret, a row for each record that has one.
type table struct {
	name   string
	owner  string // the column with the record's id
	noun   string
	absent error
	// context sets kinds apart, since records of two collections may share an id.
	context string
}

var (
	talosconfigs = table{name: "cluster_secrets", owner: "cluster", noun: "talosconfig", absent: ErrNoSecret}
	webhooks     = table{name: "webhook_secrets", owner: "webhook", noun: "webhook secret", absent: ErrNoWebhookSecret, context: "webhook:"}
)

type row struct {
	Owner  string `db:"owner"`
	KeyID  string `db:"key_id"`
	Sealed []byte `db:"sealed"`
}

func (t table) seal(app core.App, key *key, id string, plain []byte) error {
	_, err := app.DB().
		NewQuery("INSERT OR REPLACE INTO " + t.name + " (" + t.owner + ", key_id, sealed) VALUES ({:id}, {:key}, {:sealed})").
		Bind(dbx.Params{"id": id, "key": key.id, "sealed": key.aead.Seal(nil, nil, plain, []byte(t.context+id))}).
		Execute()
	if err != nil {
		return fmt.Errorf("store the sealed %s: %w", t.noun, err)
	}
	return nil
}

func (t table) open(key *key, stored row) ([]byte, error) {
	if stored.KeyID != key.id {
		return nil, fmt.Errorf("%w: the %s was sealed with another key; restore that key, or provide it again", ErrKey, t.noun)
	}
	plain, err := key.aead.Open(nil, nil, stored.Sealed, []byte(t.context+stored.Owner))
	if err != nil {
		return nil, fmt.Errorf("the stored %s is damaged or belongs to another %s: provide it again", t.noun, t.owner)
	}
	return plain, nil
}

func (t table) rows(app core.App) *dbx.SelectQuery {
	return app.DB().Select(t.owner+" AS owner", "key_id", "sealed").From(t.name)
}

func (t table) find(app core.App, id string) (row, error) {
	var stored row
	err := t.rows(app).Where(dbx.HashExp{t.owner: id}).One(&stored)
	if errors.Is(err, sql.ErrNoRows) {
		return row{}, t.absent
	}
	if err != nil {
		return row{}, fmt.Errorf("read the sealed %s: %w", t.noun, err)
	}
	return stored, nil
}

// usage lists the ids of the keys under which each kind of secret is sealed.
type usage struct{ talosconfigs, webhooks []string }

func readUsage(app core.App) (usage, error) {
	var used usage
	err := errors.Join(
		app.DB().Select("key_id").Distinct(true).From(talosconfigs.name).Column(&used.talosconfigs),
		app.DB().Select("key_id").Distinct(true).From(webhooks.name).Column(&used.webhooks),
	)
	if err != nil {
		return usage{}, fmt.Errorf("list the sealed secrets: %w", err)
	}
	return used, nil
}

func (u usage) none() bool { return len(u.talosconfigs)+len(u.webhooks) == 0 }
