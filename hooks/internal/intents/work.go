package intents

import (
	"encoding/json"
	"fmt"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/history"
)

// work is an intent in hand, with its cluster.
type work struct {
	*core.Record
	app     core.App
	cluster *collections.Cluster
	// actor is behind the changes, and is nil for the server.
	actor *core.Record
}

func workOn(app core.App, record, actor *core.Record) (*work, error) {
	if isArchived(record) {
		return nil, conflict("This intent is %s, and its cluster has been deleted.", stateOf(record))
	}
	cluster, err := collections.FindCluster(app, record.GetString(collections.FieldCluster))
	return &work{Record: record, app: app, cluster: cluster, actor: actor}, err
}

func stateOf(record *core.Record) intent.State {
	return intent.State(record.GetString(collections.FieldState))
}

func (w *work) state() intent.State { return stateOf(w.Record) }

func (w *work) setState(state intent.State) { w.Set(collections.FieldState, string(state)) }

func (w *work) kind() kind { return kinds[intent.Kind(w.GetString(collections.FieldKind))] }

func (w *work) hasStarted() bool { return !w.GetDateTime(collections.FieldStarted).IsZero() }

// plan is nil until a runner has posted one.
func (w *work) plan() *intent.Plan { return decoded[*intent.Plan](w.Record, collections.FieldPlan) }

func (w *work) notes() map[string]string {
	return decoded[map[string]string](w.Record, collections.FieldNotes)
}

// save saves the intent, or another record that changes with it, in the actor's name.
func (w *work) save(record *core.Record) error {
	history.By(w.actor, record)
	return w.app.Save(record)
}

// held loads the machines that the intent holds, in its order.
func (w *work) held() ([]*collections.Machine, error) {
	var machines []*collections.Machine
	for _, id := range w.GetStringSlice(collections.FieldMachines) {
		machine, err := collections.FindMachine(w.app, id)
		if err != nil {
			return nil, err
		}
		machines = append(machines, machine)
	}
	return machines, nil
}

// members loads all the cluster's machines, oldest first.
func (w *work) members() (machines []*collections.Machine, err error) {
	err = w.app.RecordQuery(collections.Machines).AndWhere(dbx.HashExp{collections.FieldCluster: w.cluster.Id}).
		OrderBy(collections.FieldCreated, collections.FieldID).All(&machines)
	return machines, err
}

// decoded reads a JSON field that this package wrote. An empty one gives the zero value.
func decoded[T any](record *core.Record, field string) (value T) {
	_ = json.Unmarshal([]byte(record.GetString(field)), &value)
	return value
}

// findOpen lists the intents that meet the conditions and are neither done nor cancelled.
func findOpen(app core.App, conditions ...dbx.Expression) ([]*core.Record, error) {
	// Listed, and not excluded, so that the index spares reading the past.
	open := dbx.In(collections.FieldState, intent.Pending, intent.Planned, intent.Approved, intent.Running, intent.Paused, intent.Failed)
	return app.FindAllRecords(collections.Intents, append(conditions, open)...)
}

// eachOpen hands do every open intent that meets the conditions.
func eachOpen(app core.App, actor *core.Record, do func(*work) error, conditions ...dbx.Expression) error {
	records, err := findOpen(app, conditions...)
	if err != nil {
		return err
	}
	for i, record := range records {
		// What was done to those before may have changed it, or cancelled it.
		if i > 0 {
			if record, err = app.FindRecordById(collections.Intents, record.Id); err != nil {
				return err
			}
		}
		if !stateOf(record).Open() {
			continue
		}
		w, err := workOn(app, record, actor)
		if err != nil {
			return err
		}
		if err := do(w); err != nil {
			return err
		}
	}
	return nil
}

func holding(machineID string) dbx.Expression {
	return dbx.Like(collections.FieldMachines, `"`+machineID+`"`)
}

func inCluster(id string) dbx.Expression { return dbx.HashExp{collections.FieldCluster: id} }

// describe reads like "add_node intent 7k2… (failed)".
func describe(record *core.Record) string {
	return fmt.Sprintf("%s intent %s (%s)", record.GetString(collections.FieldKind), record.Id, record.GetString(collections.FieldState))
}

// listOf makes a nil list show as [] rather than null.
func listOf[T any](list []T) []T { return append([]T{}, list...) }
