// Package bounds limits what people send to the server, and checks the fields that are slow to parse, such as
// patches and gates. It does so before any transaction opens, since all requests share one write connection.
package bounds

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"sync"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/router"
	"golang.org/x/sync/semaphore"

	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

const (
	// first is a priority ahead of every hook that opens a transaction or looks into a field.
	first = -1000
	// resultsKey is the key under which a record, or a batch, keeps the results of its checks.
	resultsKey = "@results"
	// maxReaders is how many texts are parsed at once, which bounds the memory that parsing takes.
	maxReaders = 2
)

var batchTarget = regexp.MustCompile(`^/api/collections/([^/?]+)/records`)

// result is the outcome of checking a text. A value that is not nil is stored instead of the text.
type result struct {
	value any
	err   error
}

// input is a text that was sent for a field.
type input struct {
	field *field
	text  string
}

type results map[input]result

// Checker checks the bounded fields of one app's records, a few at a time.
type Checker struct {
	readers *semaphore.Weighted
	// accounts has a mutex for each account, so that one account never takes all the readers.
	accounts sync.Map
}

// Bind attaches the package's hooks to app.
func Bind(app core.App) *Checker {
	c := &Checker{readers: semaphore.NewWeighted(maxReaders)}
	for collection := range bounded {
		request := func(e *core.RecordRequestEvent) error {
			if known, ok := e.Get(resultsKey).(results); ok {
				savehook.Attach(e.Record, resultsKey, known)
			}
			if err := c.Check(e.App, e.Auth, e.Record); err != nil {
				return err
			}
			return e.Next()
		}
		app.OnRecordCreateRequest(collection).Bind(&hook.Handler[*core.RecordRequestEvent]{Priority: first, Func: request})
		app.OnRecordUpdateRequest(collection).Bind(&hook.Handler[*core.RecordRequestEvent]{Priority: first, Func: request})
		app.OnRecordCreate(collection).Bind(&hook.Handler[*core.RecordEvent]{Priority: first, Func: c.beforeSave})
		app.OnRecordUpdate(collection).Bind(&hook.Handler[*core.RecordEvent]{Priority: first, Func: c.beforeSave})
	}
	app.OnBatchRequest().BindFunc(c.readBatch)
	bindBodyGuard(app)
	return c
}

// MarkChecked skips the checks of a record whose text was checked, or stored, as part of another record.
func MarkChecked(record *core.Record) {
	known := results{}
	for _, f := range bounded[record.Collection().Name] {
		known[input{f, record.GetString(f.name)}] = result{}
	}
	savehook.Attach(record, resultsKey, known)
}

// beforeSave checks a record that a Go program saves itself. One from a request has its results attached already.
func (c *Checker) beforeSave(e *core.RecordEvent) error {
	if err := c.Check(e.App, nil, e.Record); err != nil {
		return err
	}
	return e.Next()
}

// Check reads the bounded fields of record, so that saving it need not. A route that saves a person's text
// inside a transaction calls it before that. A nil caller is the program itself.
//
// It looks only at what changes, so that a record from before a limit stays editable.
func (c *Checker) Check(app core.App, caller, record *core.Record) error {
	carried, _ := record.GetRaw(resultsKey).(results)
	for _, f := range bounded[record.Collection().Name] {
		if f.onlyFromPeople && caller == nil || !f.changed(record) {
			continue
		}
		given := input{f, record.GetString(f.name)}
		found, known := carried[given]
		switch {
		case known:
		case !app.IsTransactional():
			found = c.readLimited(given, caller)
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
		next := results{input{f, record.GetString(f.name)}: {}}
		maps.Copy(next, carried)
		carried = next
		savehook.Attach(record, resultsKey, carried)
	}
	return nil
}

// readBatch checks a batch's fields ahead of the one transaction in which its requests run. It refuses nothing
// itself: whether a value changes, and whether the caller may write it, is known only in that transaction.
func (c *Checker) readBatch(e *core.BatchRequestEvent) error {
	if e.Auth == nil {
		return e.Next()
	}
	known := results{}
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
			given := input{f, record.GetString(f.name)}
			if _, done := known[given]; !done {
				known[given] = c.readLimited(given, e.Auth)
			}
		}
	}
	e.Set(resultsKey, known)
	return e.Next()
}

// readLimited waits until a reader is free, and until the caller's other input has been read.
func (c *Checker) readLimited(given input, caller *core.Record) result {
	if caller != nil {
		lock, _ := c.accounts.LoadOrStore(caller.Id, &sync.Mutex{})
		lock.(*sync.Mutex).Lock()
		defer lock.(*sync.Mutex).Unlock()
	}
	if err := c.readers.Acquire(context.Background(), 1); err != nil {
		return result{err: err}
	}
	defer c.readers.Release(1)
	return given.read()
}

func (in input) read() result {
	if len(in.text) > in.field.maxBytes {
		return result{err: in.field.tooLarge()}
	}
	value, err := in.field.read(in.text)
	if _, namesField := errors.AsType[*router.ApiError](err); err != nil && !namesField {
		err = apierr.Invalid(in.field.name, "%s", err)
	}
	return result{value, err}
}
