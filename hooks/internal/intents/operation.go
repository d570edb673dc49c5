package intents

import (
	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/history"
)

// operation is an intent that someone acts on, with what its rules need.
type operation struct {
	*collections.Intent
	app     core.App
	cluster *collections.Cluster
	// actor is whom the history names for the changes. It is nil for the server.
	actor *core.Record
}

func newOperation(app core.App, record, actor *core.Record) (*operation, error) {
	op := &operation{Intent: collections.AsIntent(record), app: app, actor: actor}
	if op.IsArchived() {
		return nil, conflict("This intent is %s, and its cluster has been deleted.", op.State())
	}
	var err error
	op.cluster, err = collections.FindCluster(app, record.GetString(collections.FieldCluster))
	return op, err
}

// save saves the intent, or another record that changes with it, in the actor's name.
func (op *operation) save(record *core.Record) error {
	history.By(op.actor, record)
	return op.app.Save(record)
}

// held loads the machines that the intent holds, in its order.
func (op *operation) held() ([]*collections.Machine, error) {
	var machines []*collections.Machine
	for _, id := range op.GetStringSlice(collections.FieldMachines) {
		machine, err := collections.FindMachine(op.app, id)
		if err != nil {
			return nil, err
		}
		machines = append(machines, machine)
	}
	return machines, nil
}

// members loads all the cluster's machines, oldest first.
func (op *operation) members() (machines []*collections.Machine, err error) {
	err = op.app.RecordQuery(collections.Machines).AndWhere(dbx.HashExp{collections.FieldCluster: op.cluster.Id}).
		OrderBy(collections.FieldCreated, collections.FieldID).All(&machines)
	return machines, err
}

// decoded reads a JSON field that the server wrote. An empty one gives the zero value.
func decoded[T any](record *core.Record, field string) (value T) {
	_ = record.UnmarshalJSONField(field, &value)
	return value
}

// eachOpen calls do for every open intent that meets the conditions.
func eachOpen(app core.App, actor *core.Record, do func(*operation) error, conditions ...dbx.Expression) error {
	records, err := collections.FindOpenIntents(app, conditions...)
	if err != nil {
		return err
	}
	for i, record := range records {
		// An earlier call of do may have changed or cancelled it.
		if i > 0 {
			if record, err = collections.FindIntent(app, record.Id); err != nil {
				return err
			}
		}
		if !record.State().Open() {
			continue
		}
		op, err := newOperation(app, record.Record, actor)
		if err != nil {
			return err
		}
		if err := do(op); err != nil {
			return err
		}
	}
	return nil
}

// holding matches the intents that have reserved the machine.
func holding(machineID string) dbx.Expression {
	return dbx.Like(collections.FieldMachines, `"`+machineID+`"`)
}

func inCluster(id string) dbx.Expression { return dbx.HashExp{collections.FieldCluster: id} }

// orEmpty makes a nil list show as [] rather than null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// started matches the intents that a runner has begun.
func started() dbx.Expression { return dbx.Not(dbx.HashExp{collections.FieldStarted: ""}) }

// following matches the intents that wait directly for this one.
func following(intentID string) dbx.Expression {
	return dbx.Like(collections.FieldAfter, `"`+intentID+`"`)
}

// otherIntents reads only the id, kind and state of the cluster's other intents that meet the conditions, newest first.
// Their plans can be large, and this is done for each row of a list.
func (op *operation) otherIntents(conditions ...dbx.Expression) (others []*collections.Intent, err error) {
	err = op.app.RecordQuery(collections.Intents).Select(collections.FieldID, collections.FieldKind, collections.FieldState).
		AndWhere(dbx.And(append(conditions, inCluster(op.cluster.Id), dbx.Not(dbx.HashExp{collections.FieldID: op.Id}))...)).
		OrderBy(collections.FieldCreated + " DESC").All(&others)
	return others, err
}
