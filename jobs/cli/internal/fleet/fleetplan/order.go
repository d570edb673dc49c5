package fleetplan

import (
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// stage is an intent's place in the safe order.
type stage int

const (
	unordered stage = iota
	creating
	removingDead
	adding
	configuring
	upgradingTalos
	upgradingKubernetes
	removing
)

var stages = map[intent.Kind]stage{
	intent.CreateCluster: creating, intent.AddNode: adding, intent.ApplyConfig: configuring,
	intent.UpgradeTalos: upgradingTalos, intent.UpgradeKubernetes: upgradingKubernetes, intent.RemoveNode: removing,
}

func (r request) stage() stage {
	if r.Kind == intent.RemoveNode && r.Params.Dead {
		return removingDead
	}

	return stages[r.Kind]
}

func (r request) isOpen() bool { return r.State.Open() }

// holder is the open intent that has the machine, if there is one.
func (c *clusterDecision) holder(machineID string) (request, bool) {
	return first(c.requests, func(r request) bool { return r.isOpen() && slices.Contains(r.Machines, machineID) })
}

// request adds an intent that waits for the plan's last one, and for the open ones that are not
// later in the order. So the removal of a dead node does not wait for the upgrade that it has stalled.
func (c *clusterDecision) request(at stage, kind intent.Kind, machineID string, params any, name string) *Change {
	after := []link{}
	for _, open := range where(c.requests, request.isOpen) {
		if open.stage() != unordered && open.stage() <= at {
			after = append(after, linkTo(open.ID))
		}
	}
	if c.last != nil {
		after = append(after, link{&c.last.ID})
	}

	c.last = intentFor(c.saved, kind, params, name)
	c.last.fields[collections.FieldMachine], c.last.fields[collections.FieldAfter] = machineID, after
	c.add(c.last)

	return c.last
}

func intentFor(cluster link, kind intent.Kind, params any, name string) *Change {
	return &Change{Action: Request, Kind: string(kind), Name: name, collection: collections.Intents, fields: fields{
		collections.FieldKind: kind, collections.FieldCluster: cluster, collections.FieldParams: params,
	}}
}
