package sheet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// bulkTx is a transaction for saving very many records. The hooks that run within a save see it as
// their app, so guards, history and the webhooks' outbox work as ever. The hooks that follow a
// commit do not run: for their sake PocketBase would hold every record until then, and broadcast each.
type bulkTx struct {
	core.App
	statements map[string]*dbx.Query
	// Hooks read these for each record, and no import changes them.
	networks map[string]*core.Record
	webhooks map[string][]*core.Record
}

// inBulk runs write on txApp, which must be a transaction.
func inBulk(txApp core.App, write func(core.App) error) error {
	tx := &bulkTx{
		App: txApp, statements: map[string]*dbx.Query{},
		networks: map[string]*core.Record{}, webhooks: map[string][]*core.Record{},
	}
	defer func() {
		for _, statement := range tx.statements {
			_ = statement.Close() // the transaction's end would close it too
		}
	}()
	return write(tx)
}

func (tx *bulkTx) RunInTransaction(do func(core.App) error) error { return do(tx) }

func (tx *bulkTx) FindRecordById(collection any, id string, filters ...func(*dbx.SelectQuery) error) (*core.Record, error) { //nolint:revive // The name is core.App's.
	find := func() (*core.Record, error) { return tx.App.FindRecordById(collection, id, filters...) }
	if collection != collections.Networks || len(filters) > 0 {
		return find()
	}
	return remembered(tx.networks, id, find)
}

func (tx *bulkTx) FindAllRecords(collection any, conditions ...dbx.Expression) ([]*core.Record, error) {
	find := func() ([]*core.Record, error) { return tx.App.FindAllRecords(collection, conditions...) }
	if collection != collections.Webhooks || len(conditions) != 1 {
		return find()
	}
	values, plain := conditions[0].(dbx.HashExp)
	if !plain {
		return find()
	}
	return remembered(tx.webhooks, fmt.Sprint(values), find)
}

func remembered[T any](known map[string]T, key string, find func() (T, error)) (T, error) {
	if value, ok := known[key]; ok {
		return value, nil
	}
	value, err := find()
	if err == nil {
		known[key] = value
	}
	return value, err
}

func (tx *bulkTx) Save(model core.Model) error { return tx.save(model, true) }

func (tx *bulkTx) SaveNoValidate(model core.Model) error { return tx.save(model, false) }

func (tx *bulkTx) save(model core.Model, validate bool) error {
	if proxy, ok := model.(core.RecordProxy); ok {
		model = proxy.ProxyRecord()
	}
	record, isRecord := model.(*core.Record)
	switch {
	case !isRecord && validate:
		return tx.App.Save(model)
	case !isRecord:
		return tx.App.SaveNoValidate(model)
	}

	event := &core.ModelEvent{App: tx, Context: context.Background(), Type: core.ModelEventTypeUpdate}
	event.Model = record
	around, execute := tx.OnModelUpdate(), tx.OnModelUpdateExecute()
	if record.IsNew() {
		event.Type, around, execute = core.ModelEventTypeCreate, tx.OnModelCreate(), tx.OnModelCreateExecute()
		if record.Id == "" {
			record.Id = core.GenerateDefaultRandomId() // the field would parse its pattern for each
		}
	}
	return around.Trigger(event, func(*core.ModelEvent) error {
		if validate {
			if err := tx.Validate(record); err != nil {
				return err
			}
		}
		return execute.Trigger(event, func(*core.ModelEvent) error { return tx.store(record) })
	})
}

// store writes a record's row. Parsing the SQL costs more than running it, so each shape is prepared once.
func (tx *bulkTx) store(record *core.Record) error {
	record.IgnoreUnchangedFields(true) // spares their indexes
	row, err := record.DBExport(tx)
	if err != nil {
		return err
	}
	shape := record.TableName()
	if !record.IsNew() {
		shape += " " + strings.Join(slices.Sorted(maps.Keys(row)), " ")
	}
	statement := tx.statements[shape]
	if statement == nil {
		statement = tx.NonconcurrentDB().NewQuery(writeSQL(record, row)).Prepare()
		tx.statements[shape] = statement
	}
	if _, err := statement.Bind(row).Execute(); err != nil {
		return err
	}
	record.MarkAsNotNew()
	return nil
}

func writeSQL(record *core.Record, row map[string]any) string {
	var columns, values []string
	for column := range row {
		if record.IsNew() || column != collections.FieldID {
			columns, values = append(columns, "[["+column+"]]"), append(values, "{:"+column+"}")
		}
	}
	form := "UPDATE {{%s}} SET (%s) = (%s) WHERE [[id]] = {:id}"
	if record.IsNew() {
		form = "INSERT INTO {{%s}} (%s) VALUES (%s)"
	}
	return fmt.Sprintf(form, record.TableName(), strings.Join(columns, ", "), strings.Join(values, ", "))
}
