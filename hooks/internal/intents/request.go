package intents

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/history"
	"talos-manager/hooks/internal/patches"
	"talos-manager/hooks/internal/savehook"
)

// origin is a held machine as it was when the intent was requested.
type origin struct {
	Machine string                    `json:"machine"`
	Status  collections.MachineStatus `json:"status"`
}

func bindRequests(app core.App) {
	app.OnRecordCreateRequest(collections.Intents).BindFunc(refusePlan)
	app.OnRecordUpdateRequest(collections.Intents).BindFunc(func(e *core.RecordRequestEvent) error {
		return e.ForbiddenError("An intent cannot be edited. Cancel it, and request another.", nil)
	})
	app.OnRecordCreate(collections.Intents).BindFunc(savehook.Before(prepareIntent))
}

// refusePlan refuses a request that brings a plan. PocketBase would drop that hidden field silently.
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

// prepareIntent checks a new intent, and reserves its machines.
func prepareIntent(txApp core.App, record *core.Record) error {
	requester := history.ActorOf(txApp, record)
	if requester != nil {
		record.Set(collections.FieldRequestedBy, access.UserID(txApp, requester))
	}
	op, err := newOperation(txApp, record, requester)
	if errors.Is(err, sql.ErrNoRows) {
		return apierr.Invalid(collections.FieldCluster, "An intent needs an existing cluster.")
	} else if err != nil {
		return err
	}
	params, accept, err := op.parseParams()
	if err != nil {
		return err
	}
	if err := op.checkAfter(); err != nil {
		return err
	}
	var (
		joining  []intent.NewMember
		ownPatch string
	)
	switch params := params.(type) {
	case *intent.AddNodeParams:
		joining = []intent.NewMember{{Machine: op.GetString(collections.FieldMachine), NewNode: params.NewNode}}
		ownPatch, params.Patch = params.Patch, "" // viewers can read params, and may not read patches
	case *intent.CreateClusterParams:
		joining = params.Machines
		params.KubernetesEndpoint, _ = intent.KubernetesURL(params.KubernetesEndpoint) // it has been validated
	}
	if err := op.setParams(params, accept); err != nil {
		return err
	}
	op.Set(collections.FieldSteps, []intent.Progress{})
	op.Set(collections.FieldNotes, map[string]string{})
	op.SetState(intent.Pending)
	if op.cluster.GetBool(collections.FieldRequireSecondApproval) {
		op.Set(collections.FieldSecondApproval, true)
	}

	if allowed := op.rules().allowed; allowed != nil {
		if err := allowed(op, requester); err != nil {
			return err
		}
	}
	if err := op.takeMachines(joining); err != nil {
		return err
	}
	return op.storeOwnPatch(ownPatch)
}

// parseParams checks the kind, the machine and the params of a request against the table of kinds.
func (op *operation) parseParams() (intent.Params, []intent.Code, error) {
	kind, machineID := op.Kind(), op.GetString(collections.FieldMachine)

	switch rule := kind.Traits().Machine; {
	case !kind.Known():
		return nil, nil, apierr.Invalid(collections.FieldKind, "There is no kind of intent called %.60q. The kinds are %q.", kind, intent.Kinds())
	case rule == intent.MachineRequired && machineID == "":
		return nil, nil, apierr.Invalid(collections.FieldMachine, "An intent of the kind %s needs a machine.", kind)
	case rule == intent.MachineNever && machineID != "":
		return nil, nil, apierr.Invalid(collections.FieldMachine, "An intent of the kind %s is for the whole cluster, so leave machine out.", kind)
	}
	params, accept, err := kind.ParseParams([]byte(strings.Trim(op.GetString(collections.FieldParams), `"`)))
	if err != nil {
		return nil, nil, refuseParams(kind, err)
	}
	return params, accept, nil
}

// refuseParams is the 400 for invalid params. Its details let a form show the problem at the right field.
func refuseParams(kind intent.Kind, err error) error {
	details := map[string]any{"problem": err.Error(), "sentence": err.Error()}
	if invalid, ok := errors.AsType[*intent.ParamError](err); ok {
		details = map[string]any{"param": invalid.Param, "problem": invalid.Problem, "sentence": invalid.Sentence()}
		if invalid.Machine != "" {
			details["machine"] = invalid.Machine
		}
	}
	return apierr.InvalidPart(collections.FieldParams, fmt.Sprintf("The params of %s cannot be used: %s.", kind, err), details)
}

// setParams stores the kind's own params and the accepted codes as one object.
func (op *operation) setParams(params intent.Params, accept []intent.Code) error {
	op.Set(collections.FieldParams, params)
	if len(accept) == 0 {
		return nil
	}
	var fields map[string]any
	if err := op.UnmarshalJSONField(collections.FieldParams, &fields); err != nil {
		return err
	}
	fields[intent.AcceptParam] = accept
	op.Set(collections.FieldParams, fields)
	return nil
}

// takeMachines reserves the intent's machine, or those that join, so that no other intent can name them.
func (op *operation) takeMachines(joining []intent.NewMember) error {
	field, wanted := collections.FieldParams, joining
	if id := op.GetString(collections.FieldMachine); id != "" {
		field = collections.FieldMachine
		if joining == nil {
			wanted = []intent.NewMember{{Machine: id}}
		}
	}

	ids, origins := []string{}, []origin{}
	for _, member := range wanted {
		machine, err := op.findFree(field, member.Machine)
		if err != nil {
			return err
		}
		ids, origins = append(ids, machine.Id), append(origins, origin{Machine: machine.Id, Status: machine.Status()})
		if err := op.mark(machine, member.Role); err != nil {
			return err
		}
	}
	op.Set(collections.FieldMachines, ids)
	op.Set(collections.FieldOrigins, origins)
	return nil
}

// findFree loads a machine that this intent may take. Errors are reported at field.
func (op *operation) findFree(field, id string) (*collections.Machine, error) {
	machine, err := collections.FindMachine(op.app, id)
	if errors.Is(err, sql.ErrNoRows) || err == nil && !op.passes(machine.Record, machine.Collection().ViewRule) {
		return nil, apierr.Invalid(field, "There is no machine with the id %.60q.", id)
	} else if err != nil {
		return nil, err
	}

	joins, cluster := op.Kind().Traits().AddsMachines, machine.GetString(collections.FieldCluster)
	if cluster == op.cluster.Id {
		if open, err := collections.FindOpenIntents(op.app, holding(id)); err != nil {
			return nil, err
		} else if len(open) > 0 {
			return nil, apierr.Invalid(field, "The machine %s has an open intent already: the %s. Finish or cancel that first.", machine.Label(), open[0].Label())
		}
	}
	switch {
	case !joins && cluster != op.cluster.Id:
		return nil, apierr.Invalid(field, "The machine %s is not in this cluster.", machine.Label())
	case joins && cluster != "":
		return nil, apierr.Invalid(field, "The machine %s is assigned to a cluster already. Only an unassigned one can be added.", machine.Label())
	case joins && !op.passes(machine.Record, machine.Collection().UpdateRule):
		return nil, apierr.Forbidden(field, "Assigning the machine "+machine.Label()+" needs editor access to its network.")
	default:
		return machine, nil
	}
}

// passes reports whether the actor satisfies an API rule on record.
func (op *operation) passes(record *core.Record, rule *string) bool {
	if op.actor == nil {
		return true
	}
	allowed, err := op.app.CanAccessRecord(record, &core.RequestInfo{Auth: op.actor, Context: core.RequestInfoContextDefault}, rule)
	return err == nil && allowed
}

// mark shows on a machine that it is about to join or leave.
func (op *operation) mark(machine *collections.Machine, role string) error {
	switch traits := op.Kind().Traits(); {
	case traits.AddsMachines:
		machine.Set(collections.FieldStatus, string(collections.Pending))
		machine.Set(collections.FieldCluster, op.cluster.Id)
		machine.Set(collections.FieldRole, role)
	case traits.RemovesMachine:
		machine.Set(collections.FieldStatus, string(collections.Leaving))
	default:
		return nil
	}
	return op.save(machine.Record)
}

// formerPatch is what undoOwnPatch puts back. Its body is empty if the machine had no patch of its own.
type formerPatch struct {
	Body string `json:"body"`
}

// storeOwnPatch shares the intent's transaction, so that no runner plans without the patch.
// It replaces one that was kept from the machine's last time in the cluster.
func (op *operation) storeOwnPatch(body string) error {
	if strings.TrimSpace(body) == "" {
		return nil
	}
	previous, err := patches.SetOwn(op.app, op.actor, op.cluster.Id, op.GetString(collections.FieldMachine), body)
	if decoded[*formerPatch](op.Record, collections.FieldPatchBefore) == nil {
		op.Set(collections.FieldPatchBefore, formerPatch{Body: previous})
	}
	return err
}

// undoOwnPatch takes back the patch that came with a request which never started.
func (op *operation) undoOwnPatch() error {
	before := decoded[*formerPatch](op.Record, collections.FieldPatchBefore)
	if before == nil || op.HasStarted() {
		return nil
	}
	_, err := patches.SetOwn(op.app, op.actor, op.cluster.Id, op.GetString(collections.FieldMachine), before.Body)
	return err
}
