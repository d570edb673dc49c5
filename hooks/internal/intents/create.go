package intents

import (
	"cmp"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/history"
)

// origin is a held machine as it was when the intent was requested.
type origin struct {
	Machine string                    `json:"machine"`
	Status  collections.MachineStatus `json:"status"`
}

func bindCreation(app core.App) {
	app.OnRecordCreateRequest(collections.Intents).BindFunc(refusePlan)
	app.OnRecordUpdateRequest(collections.Intents).BindFunc(func(e *core.RecordRequestEvent) error {
		return e.ForbiddenError("An intent is fixed once created. Cancel it, and request another.", nil)
	})
	app.OnRecordCreate(collections.Intents).BindFunc(access.Before(prepareIntent))
}

// refusePlan says what PocketBase would not: it drops a hidden field silently.
func refusePlan(e *core.RecordRequestEvent) error {
	body := map[string]any{}
	if err := e.BindBody(&body); err != nil {
		return e.BadRequestError("Failed to read the submitted data.", nil)
	}
	if plan := body[collections.FieldPlan]; plan != nil && plan != "" {
		return apierr.Invalid(collections.FieldPlan, "A plan comes from a runner, and cannot be set by hand.")
	}
	return e.Next()
}

// prepareIntent checks a new intent, and takes hold of its machines.
func prepareIntent(txApp core.App, record *core.Record) error {
	requester := history.ActorOf(txApp, record)
	if requester != nil {
		record.Set(collections.FieldRequestedBy, access.UserID(txApp, requester))
	}
	w, err := workOn(txApp, record, requester)
	if errors.Is(err, sql.ErrNoRows) {
		return apierr.Invalid(collections.FieldCluster, "An intent needs an existing cluster.")
	} else if err != nil {
		return err
	}
	ordered, err := w.readOrder()
	if err != nil {
		return err
	}
	if err := w.checkAfter(); err != nil {
		return err
	}
	w.Set(collections.FieldParams, ordered.params)
	w.Set(collections.FieldSteps, []intent.Progress{})
	w.Set(collections.FieldNotes, map[string]string{})
	w.setState(intent.Pending)
	if w.cluster.GetBool(collections.FieldRequireSecondApproval) {
		w.Set(collections.FieldSecondApproval, true)
	}

	if allowed := w.kind().allowed; allowed != nil {
		if err := allowed(w, requester); err != nil {
			return err
		}
	}
	if err := w.takeMachines(ordered.joining); err != nil {
		return err
	}
	return w.storeOwnPatch(ordered.patch)
}

func (w *work) readOrder() (order, error) {
	name, machineID := w.GetString(collections.FieldKind), w.GetString(collections.FieldMachine)

	switch k := w.kind(); {
	case k.read == nil:
		return order{}, apierr.Invalid(collections.FieldKind, "There is no kind of intent called %.60q. The kinds are %q.", name, slices.Sorted(maps.Keys(kinds)))
	case k.machine == required && machineID == "":
		return order{}, apierr.Invalid(collections.FieldMachine, "An intent of the kind %s needs a machine.", name)
	case k.machine == never && machineID != "":
		return order{}, apierr.Invalid(collections.FieldMachine, "An intent of the kind %s is for the whole cluster, and names no one machine.", name)
	}
	ordered, err := readParams(w.kind(), []byte(cmp.Or(strings.Trim(w.GetString(collections.FieldParams), `"`), "{}")), machineID)
	if err != nil {
		return order{}, refuseParams(name, err)
	}
	return ordered, nil
}

func (w *work) takeMachines(joining []intent.NewMember) error {
	field, wanted := collections.FieldParams, joining
	if id := w.GetString(collections.FieldMachine); id != "" {
		field = collections.FieldMachine
		if joining == nil {
			wanted = []intent.NewMember{{Machine: id}}
		}
	}

	ids, origins := []string{}, []origin{}
	for _, member := range wanted {
		machine, err := w.findFree(field, member.Machine)
		if err != nil {
			return err
		}
		ids, origins = append(ids, machine.Id), append(origins, origin{Machine: machine.Id, Status: machine.Status()})
		if err := w.mark(machine, member.Role); err != nil {
			return err
		}
	}
	w.Set(collections.FieldMachines, ids)
	w.Set(collections.FieldOrigins, origins)
	return nil
}

// findFree loads a machine that this intent may take. Errors blame field.
func (w *work) findFree(field, id string) (*collections.Machine, error) {
	machine, err := collections.FindMachine(w.app, id)
	if errors.Is(err, sql.ErrNoRows) || err == nil && !w.passes(machine.Record, machine.Collection().ViewRule) {
		return nil, apierr.Invalid(field, "There is no machine with the id %.60q.", id)
	} else if err != nil {
		return nil, err
	}

	joins, cluster := w.kind().marks == collections.Pending, machine.GetString(collections.FieldCluster)
	if cluster == w.cluster.Id {
		if open, err := findOpen(w.app, holding(id)); err != nil {
			return nil, err
		} else if len(open) > 0 {
			return nil, apierr.Invalid(field, "The machine %s has an open intent already: the %s. Finish or cancel that first.", machine.Label(), describe(open[0]))
		}
	}
	switch {
	case !joins && cluster != w.cluster.Id:
		return nil, apierr.Invalid(field, "The machine %s is not in this cluster.", machine.Label())
	case joins && cluster != "":
		return nil, apierr.Invalid(field, "The machine %s is assigned to a cluster already. Only an unassigned one can be added.", machine.Label())
	case joins && !w.passes(machine.Record, machine.Collection().UpdateRule):
		return nil, apierr.Forbidden(field, "Assigning the machine "+machine.Label()+" needs editor access to its network.")
	default:
		return machine, nil
	}
}

// passes asks an API rule about the actor alone.
func (w *work) passes(record *core.Record, rule *string) bool {
	if w.actor == nil {
		return true
	}
	allowed, err := w.app.CanAccessRecord(record, &core.RequestInfo{Auth: w.actor, Context: core.RequestInfoContextDefault}, rule)
	return err == nil && allowed
}

func (w *work) mark(machine *collections.Machine, role string) error {
	status := w.kind().marks
	if status == "" {
		return nil
	}
	machine.Set(collections.FieldStatus, string(status))
	if status == collections.Pending {
		machine.Set(collections.FieldCluster, w.cluster.Id)
		machine.Set(collections.FieldRole, role)
	}
	return w.save(machine.Record)
}
