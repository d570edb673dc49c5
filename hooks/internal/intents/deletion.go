package intents

import (
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// beforeCascades is a priority ahead of the hook that releases a deleted cluster's machines.
const beforeCascades = -50

// bindGuards refuses to delete, or take out of its cluster, anything that an open intent needs.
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
		app.OnRecordDelete(collection).Bind(&hook.Handler[*core.RecordEvent]{Func: savehook.Before(guard), Priority: beforeCascades})
	}
	app.OnRecordUpdate(collections.Machines).BindFunc(savehook.Before(func(txApp core.App, machine *core.Record) error {
		if !leavesCluster(machine) {
			return nil
		}
		return refuseIfHeld(txApp, machine)
	}))
}

func refuseIfOpen(txApp core.App, reason string, condition dbx.Expression) error {
	open, err := collections.FindOpenIntents(txApp, condition)
	if err != nil || len(open) == 0 {
		return err
	}
	return apierr.Refusal("%s: the %s. Finish or cancel it first.", reason, open[0].Label())
}

// refuseIfHeld also counts a started intent for the whole cluster that has the machine in its plan.
func refuseIfHeld(txApp core.App, machine *core.Record) error {
	planned := dbx.And(inCluster(machine.GetString(collections.FieldCluster)), started(), dbx.Like(collections.FieldSteps, `"`+machine.Id+`"`))
	return refuseIfOpen(txApp, "This machine has an open intent", dbx.Or(holding(machine.Id), planned))
}

// followMerge runs before the deletion of a machine that is being merged into another record of the same host.
// The relations have moved by then, so this rewrites the ids inside JSON fields.
func followMerge(txApp core.App, absorbed string) error {
	return eachOpen(txApp, nil, func(op *operation) error {
		origins, held := decoded[[]origin](op.Record, collections.FieldOrigins), op.GetStringSlice(collections.FieldMachines)
		i := slices.IndexFunc(origins, func(o origin) bool { return o.Machine == absorbed })
		if i < 0 || len(held) != len(origins) {
			return nil // two of its machines were one host, which the runner's plan will tell
		}
		op.replaceMachineID(absorbed, held[i])
		return op.save(op.Record)
	}, dbx.Like(collections.FieldOrigins, `"`+absorbed+`"`))
}

// replaceMachineID keeps an approval, since the plan is still for the same host.
func (op *operation) replaceMachineID(from, to string) {
	approved := op.Plan() != nil && op.isApproved(op.Plan())
	for _, field := range []string{collections.FieldParams, collections.FieldOrigins, collections.FieldPlan, collections.FieldSteps, collections.FieldNotes} {
		op.Set(field, strings.ReplaceAll(op.GetString(field), from, to))
	}
	plan := op.Plan()
	if plan == nil {
		return
	}
	if approved {
		op.Set(collections.FieldApprovedHash, plan.Sum())
	}
	op.setPlan(plan)
}

// archiveIntents runs before a cluster's deletion. Its intents stay readable for those who can read
// them now, and their events for its owner. SQL avoids saving and announcing each.
func archiveIntents(txApp core.App, cluster *core.Record) error {
	trusted := append(cluster.GetStringSlice(collections.FieldOperators), cluster.GetString(collections.FieldACLEdit))
	_, err := txApp.DB().Update(collections.Intents, dbx.Params{
		collections.FieldCluster: "", collections.FieldClusterName: cluster.GetString(collections.FieldName),
		collections.FieldACLView: cluster.GetString(collections.FieldACLView), collections.FieldACLEdit: strings.Join(trusted, ","),
	}, inCluster(cluster.Id)).Execute()
	if err != nil {
		return err
	}
	_, err = txApp.DB().Update(collections.Events, dbx.Params{collections.FieldUser: cluster.GetString(collections.FieldOwner)},
		dbx.HashExp{collections.FieldCluster: cluster.Id, collections.FieldSubject: collections.Intents}).Execute()
	return err
}

func leavesCluster(machine *core.Record) bool {
	was := machine.Original().GetString(collections.FieldCluster)
	return was != "" && was != machine.GetString(collections.FieldCluster)
}
