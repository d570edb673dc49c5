// Package bounds reads what is costly to read, such as patches and gates, and holds it to its limits.
// It does so ahead of any transaction, since there is one write connection for everyone.
package bounds

import (
	"errors"
	"maps"
	"regexp"
	"sync"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/hooks/internal/apierr"
)

const (
	// first is a priority ahead of every hook that opens a transaction or looks into a field.
	first = -1000
	// verdictsKey is where a record, or a batch, carries what has been read for it.
	verdictsKey = "@verdicts"
	// maxReaders bounds the memory of those who read at once.
	maxReaders = 2
)

var batchTarget = regexp.MustCompile(`^/api/collections/([^/?]+)/records`)

// verdict is what came of reading a text. A value that is not nil is stored in its place.
type verdict struct {
	value any
	err   error
}

type reading struct {
	field *field
	text  string
}

type verdicts map[reading]verdict

// Bind attaches the package's hooks to app.
func Bind(app core.App) {
	for collection := range bounded {
		request := func(e *core.RecordRequestEvent) error {
			if known, ok := e.Get(verdictsKey).(verdicts); ok {
				carry(e.Record, known)
			}
			if err := Check(e.App, e.Auth, e.Record); err != nil {
				return err
			}
			return e.Next()
		}
		app.OnRecordCreateRequest(collection).Bind(&hook.Handler[*core.RecordRequestEvent]{Priority: first, Func: request})
		app.OnRecordUpdateRequest(collection).Bind(&hook.Handler[*core.RecordRequestEvent]{Priority: first, Func: request})
		app.OnRecordCreate(collection).Bind(&hook.Handler[*core.RecordEvent]{Priority: first, Func: beforeSave})
		app.OnRecordUpdate(collection).Bind(&hook.Handler[*core.RecordEvent]{Priority: first, Func: beforeSave})
	}
	app.OnBatchRequest().BindFunc(readBatch)
	bindBodyGuard(app)
}

// Trust spares the reading of a record whose text was checked, or stored, as part of another.
func Trust(record *core.Record) {
	known := verdicts{}
	for _, f := range bounded[record.Collection().Name] {
		known[reading{f, record.GetString(f.name)}] = verdict{}
	}
	carry(record, known)
}

func carry(record *core.Record, known verdicts) {
	record.SetRaw(verdictsKey, known)
	record.Hide(verdictsKey)
}

// beforeSave finds the verdicts of a request, and reads for a Go program that saves a record itself.
func beforeSave(e *core.RecordEvent) error {
	if err := Check(e.App, nil, e.Record); err != nil {
		return err
	}
	return e.Next()
}

// Check reads the bounded fields of record, so that saving it need not. A route that saves a person's text
// inside a transaction calls it before that. A nil caller is the program itself.
//
// It looks only at what changes, so that a record from before a limit stays editable.
func Check(app core.App, caller, record *core.Record) error {
	carried, _ := record.GetRaw(verdictsKey).(verdicts)
	for _, f := range bounded[record.Collection().Name] {
		if f.onlyFromPeople && caller == nil || !f.changed(record) {
			continue
		}
		given := reading{f, record.GetString(f.name)}
		found, known := carried[given]
		switch {
		case known:
		case !app.IsTransactional():
			found = given.readInTurn(caller)
		case caller == nil:
			found = given.read()
		default:
			return apierr.Invalid(f.name, "The %s cannot be saved inside this transaction: send it on its own.", f.name)
		}
		if found.err != nil {
			return found.err
		}
		if found.value != nil {
			record.Set(f.name, found.value)
		}
		// A copy, since the records of a batch share theirs.
		next := verdicts{reading{f, record.GetString(f.name)}: {}}
		maps.Copy(next, carried)
		carried = next
		carry(record, carried)
	}
	return nil
}

// readBatch reads ahead for a batch, whose requests all run in one transaction. It refuses
// nothing itself: whether a value changes, and whether the caller may write it, is known only there.
func readBatch(e *core.BatchRequestEvent) error {
	if e.Auth == nil {
		return e.Next()
	}
	known := verdicts{}
	for _, request := range e.Batch {
		if request == nil {
			continue
		}
		target := batchTarget.FindStringSubmatch(request.URL)
		if target == nil {
			continue
		}
		collection, err := e.App.FindCachedCollectionByNameOrId(target[1])
		if err != nil {
			continue
		}
		for _, f := range bounded[collection.Name] {
			record := core.NewRecord(collection)
			record.Set(f.name, request.Body[f.name])
			given := reading{f, record.GetString(f.name)}
			if _, done := known[given]; !done {
				known[given] = given.readInTurn(e.Auth)
			}
		}
	}
	e.Set(verdictsKey, known)
	return e.Next()
}

var (
	readers = make(chan struct{}, maxReaders)
	// turns has a mutex for each account, so that one account never takes all the readers.
	turns sync.Map
)

func (r reading) readInTurn(caller *core.Record) verdict {
	if caller != nil {
		turn, _ := turns.LoadOrStore(caller.Id, &sync.Mutex{})
		turn.(*sync.Mutex).Lock()
		defer turn.(*sync.Mutex).Unlock()
	}
	readers <- struct{}{}
	defer func() { <-readers }()
	return r.read()
}

func (r reading) read() verdict {
	if len(r.text) > r.field.maxBytes {
		return verdict{err: r.field.tooLarge()}
	}
	value, err := r.field.read(r.text)
	if _, placed := errors.AsType[*router.ApiError](err); err != nil && !placed {
		err = apierr.Invalid(r.field.name, "%s", err)
	}
	return verdict{value, err}
}
