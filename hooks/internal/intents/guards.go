package intents

import (
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
)

// beforeCascades is a priority ahead of the hook that releases a deleted cluster's machines.
const beforeCascades = -50

func bindGuards(app core.App) {
	guards := map[string]func(core.App, *core.Record) error{
		collections.Clusters: func(txApp core.App, cluster *core.Record) error {
			if err := refuseIfOpen(txApp, "This cluster has an open intent", inCluster(cluster.Id)); err != nil {
				return err
			}
			return archiveIntents(txApp, cluster)
		},
		collections.Users: func(txApp core.App, user *core.Record) error {
			return refuseIfOpen(txApp, "This user requested an open intent", dbx.HashExp{collections.FieldRequestedBy: user.Id})
		},
		collections.Intents: func(txApp core.App, record *core.Record) error {
			return refuseIfOpen(txApp, "This is an open intent", dbx.HashExp{collections.FieldID: record.Id})
		},
		collections.Machines: func(txApp core.App, machine *core.Record) error {
			if err := refuseIfHeld(txApp, machine); err != nil {
				return err
			}
			return followMerge(txApp, machine.Id)
		},
	}
	for collection, guard := range guards {
		app.OnRecordDelete(collection).Bind(&hook.Handler[*core.RecordEvent]{Func: access.Before(guard), Priority: beforeCascades})
	}
	app.OnRecordUpdate(collections.Machines).BindFunc(access.Before(func(txApp core.App, machine *core.Record) error {
		if !leavesCluster(machine) {
			return nil
		}
		return refuseIfHeld(txApp, machine)
	}))
}

func refuseIfOpen(txApp core.App, reason string, condition dbx.Expression) error {
	open, err := findOpen(txApp, condition)
	if err != nil || len(open) == 0 {
		return err
	}
	return apierr.Refusal("%s: the %s. Finish or cancel it first.", reason, describe(open[0]))
}

// refuseIfHeld also counts a started intent for the whole cluster that has the machine in its plan.
func refuseIfHeld(txApp core.App, machine *core.Record) error {
	planned := dbx.And(inCluster(machine.GetString(collections.FieldCluster)), hasStarted(), dbx.Like(collections.FieldSteps, `"`+machine.Id+`"`))
	return refuseIfOpen(txApp, "This machine has an open intent", dbx.Or(holding(machine.Id), planned))
}

func hasStarted() dbx.Expression { return dbx.Not(dbx.HashExp{collections.FieldStarted: ""}) }

// followMerge precedes the deletion of a record that is being merged into
// another of the same host. The relations have moved by then, and the ids in JSON must follow.
func followMerge(txApp core.App, absorbed string) error {
	return eachOpen(txApp, nil, func(w *work) error {
		origins, held := decoded[[]origin](w.Record, collections.FieldOrigins), w.GetStringSlice(collections.FieldMachines)
		i := slices.IndexFunc(origins, func(o origin) bool { return o.Machine == absorbed })
		if i < 0 || len(held) != len(origins) {
			return nil // two of its machines were one host, which the runner's plan will tell
		}
		w.rename(absorbed, held[i])
		return w.save(w.Record)
	}, dbx.Like(collections.FieldOrigins, `"`+absorbed+`"`))
}

// rename keeps an approval, since the plan is still for the same host.
func (w *work) rename(from, to string) {
	approved := w.plan() != nil && w.isApproved(w.plan())
	for _, field := range []string{collections.FieldParams, collections.FieldOrigins, collections.FieldPlan, collections.FieldSteps, collections.FieldNotes} {
		w.Set(field, strings.ReplaceAll(w.GetString(field), from, to))
	}
	plan := w.plan()
	if plan == nil {
		return
	}
	if approved {
		w.Set(collections.FieldApprovedHash, plan.Sum())
	}
	w.setPlan(plan)
}
