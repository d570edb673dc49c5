package history

import (
	"sync"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

// noteKey is where a record carries what its events need to know besides its fields.
const noteKey = "@history"

type note struct {
	actor *core.Record
	// newSecret is whether the save brings one, which is gone from the record by the time it is written.
	newSecret bool
}

func noteOf(record *core.Record) note {
	n, _ := record.GetRaw(noteKey).(note)
	return n
}

func setNote(record *core.Record, n note) {
	savehook.Attach(record, noteKey, n)
}

// By names who is behind the coming save or deletion of record. Custom routes
// call it; the collections' own routes need not.
func By(actor, record *core.Record) { setNote(record, note{actor: actor}) }

func byCaller(e *core.RecordRequestEvent) error {
	By(e.Auth, e.Record)
	return e.Next()
}

// deletions maps a transaction to the record that it is deleting. Cascades load
// their own records, which could not otherwise tell who set them off.
var deletions sync.Map

func trackDeletion(e *core.RecordEvent) error {
	return savehook.Atomically(e, func() error {
		if _, cascading := deletions.LoadOrStore(e.App.TxInfo(), e.Record); !cascading {
			defer deletions.Delete(e.App.TxInfo())
		}
		return e.Next()
	})
}

func deleting(txApp core.App) *core.Record {
	value, _ := deletions.Load(txApp.TxInfo())
	record, _ := value.(*core.Record)
	return record
}

// removed returns the record with that id if the transaction is deleting it, or else nil.
func removed(txApp core.App, id string) *core.Record {
	if record := deleting(txApp); record != nil && record.Id == id {
		return record
	}
	return nil
}

// ActorOf is who is behind a write, or nil for the server.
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
