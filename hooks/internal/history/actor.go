package history

import (
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// noteKey is where a record carries what its events need to know besides its fields.
const noteKey = "@history"

type note struct {
	actor *core.Record
	// newSecret is whether the save sets a secret. The record no longer holds it by the time it is written.
	newSecret bool
}

func noteOf(record *core.Record) note {
	n, _ := record.GetRaw(noteKey).(note)
	return n
}

func setNote(record *core.Record, n note) {
	savehook.Attach(record, noteKey, n)
}

// By sets the actor of the next save or deletion of record. Custom routes
// call it; the collections' own routes need not.
func By(actor, record *core.Record) { setNote(record, note{actor: actor}) }

func setActorFromRequest(e *core.RecordRequestEvent) error {
	By(e.Auth, e.Record)
	return e.Next()
}

// deletionKey is where the app's store holds the deletion under way. Only one transaction writes at a time.
const deletionKey = "talosDeletion"

// deletion is the record whose deletion started a cascade. PocketBase loads the cascade's other
// records itself, so they do not carry the actor.
type deletion struct {
	tx     *core.TxAppInfo
	record *core.Record
}

func trackDeletion(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		if deleting(e.App) == nil {
			e.App.Store().Set(deletionKey, deletion{e.App.TxInfo(), e.Record})
			defer e.App.Store().Remove(deletionKey)
		}
		return e.Next()
	})
}

// deleting returns the record that the transaction is deleting, or nil.
func deleting(txApp core.App) *core.Record {
	if current, _ := txApp.Store().Get(deletionKey).(deletion); current.tx == txApp.TxInfo() {
		return current.record
	}
	return nil
}

// beingDeleted returns the record with that id if the transaction is deleting it, or else nil.
func beingDeleted(txApp core.App, id string) *core.Record {
	if record := deleting(txApp); record != nil && record.Id == id {
		return record
	}
	return nil
}

// ActorOf returns the account that is writing record, or nil for the server.
func ActorOf(txApp core.App, record *core.Record) *core.Record {
	if cause := deleting(txApp); cause != nil {
		record = cause
	}
	if request := savehook.RequestOf(record); request != nil {
		return request.Auth
	}
	if poster, posted := record.GetRaw(collections.KeyPostedBy).(*core.Record); posted {
		return poster
	}
	return noteOf(record).actor
}
