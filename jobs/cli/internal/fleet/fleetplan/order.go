package fleetplan

import (
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// stage is an intent's place in the order in which a cluster is changed. Kinds that a file never requests are unordered.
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

func (r intentRecord) stage() stage {
	if r.Kind.Traits().RemovesMachine && r.Params.Dead {
		return removingDead
	}

	return stages[r.Kind]
}

func (r intentRecord) isOpen() bool { return r.State.Open() }

// openIntentFor returns the open intent that names the machine, if there is one.
func (c *clusterDecision) openIntentFor(machineID string) (intentRecord, bool) {
	return find(c.clusterIntents, func(r intentRecord) bool { return r.isOpen() && slices.Contains(r.Machines, machineID) })
}

// request adds an intent that waits for the plan's previous one, and for the open ones of the same or an earlier stage.
// It must not wait for later stages: removing a dead node would wait for the upgrade that the node has stalled.
func (c *clusterDecision) request(at stage, kind intent.Kind, machineID string, params any, name string) *Change {
	after := []lazyID{}
	for _, open := range filter(c.clusterIntents, intentRecord.isOpen) {
		if open.stage() != unordered && open.stage() <= at {
			after = append(after, knownID(open.ID))
		}
	}
	if c.last != nil {
		after = append(after, lazyID{&c.last.ID})
	}

	c.last = intentFor(c.saved, kind, params, name)
	c.last.fields[collections.FieldMachine], c.last.fields[collections.FieldAfter] = machineID, after
	c.add(c.last)

	return c.last
}

func intentFor(cluster lazyID, kind intent.Kind, params any, name string) *Change {
	return &Change{Action: Request, Kind: string(kind), Name: name, collection: collections.Intents, fields: fields{
		collections.FieldKind: kind, collections.FieldCluster: cluster, collections.FieldParams: params,
	}}
}
