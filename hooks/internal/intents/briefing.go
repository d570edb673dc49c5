package intents

import (
	"encoding/json"
	"net/netip"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/patches"
)

// Briefing gathers all that a runner needs, as it is at one moment.
func (s *Service) Briefing(r Request) (briefing intent.Briefing, err error) {
	err = s.transact(r, operate, func(op *operation) error {
		briefing.Cluster = describeCluster(op.cluster)
		if err := s.showWaiting(op); err != nil {
			return err
		}
		if err := convert(op.Unhide(collections.FieldPlan), &briefing.Intent); err != nil {
			return err
		}
		if briefing.Machines, err = op.describeMembers(); err != nil {
			return err
		}
		var inForce []*core.Record
		err := op.app.RecordQuery(collections.Patches).AndWhere(patches.InForce(op.cluster.Id)).
			OrderBy(collections.FieldName, collections.FieldID).All(&inForce)
		if err != nil {
			return err
		}
		return convert(orEmpty(inForce), &briefing.Patches)
	})
	return briefing, err
}

// convert reads records as a client of the API would.
func convert(records, into any) error {
	encoded, err := json.Marshal(records)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

func describeCluster(cluster *collections.Cluster) intent.Cluster {
	return intent.Cluster{
		ID: cluster.Id, Name: cluster.Name(), Status: string(cluster.Status()),
		Protected:     cluster.GetBool(collections.FieldProtected),
		CAFingerprint: cluster.GetString(collections.FieldCAFingerprint),
		Endpoints:     orEmpty(cluster.Endpoints()), Nodes: orEmpty(cluster.Nodes()), VIPs: orEmpty(cluster.VIPs()),

		KubernetesEndpoint: cluster.GetString(collections.FieldKubernetesEndpoint),
		CredentialRole:     cluster.GetString(collections.FieldCredentialRole),
		Safeguards:         cluster.Safeguards(),
	}
}

func (op *operation) describeMembers() ([]intent.Machine, error) {
	members, err := op.members()
	if err != nil {
		return nil, err
	}
	prefixes := map[string]netip.Prefix{"": {}}
	described := make([]intent.Machine, len(members))
	for i, machine := range members {
		id := machine.GetString(collections.FieldNetwork)
		if _, known := prefixes[id]; !known {
			network, err := collections.FindNetwork(op.app, id)
			if err != nil {
				return nil, err
			}
			if prefixes[id], err = network.Prefix(); err != nil {
				return nil, err
			}
		}
		described[i] = describeMachine(machine, prefixes[id])
	}
	return described, nil
}

func describeMachine(machine *collections.Machine, network netip.Prefix) intent.Machine {
	address, _ := netip.ParseAddr(machine.GetString(collections.FieldAddress)) // a member that never answered may have none
	return intent.Machine{
		ID: machine.Id, Network: network, Address: address, Port: uint16(machine.GetInt(collections.FieldPort)),
		Addresses: orEmpty(machine.Addresses()), Hostname: machine.GetString(collections.FieldHostname),
		UUID: machine.GetString(collections.FieldUUID), Serial: machine.GetString(collections.FieldSerial), MACs: orEmpty(machine.MACs()),
		Role: machine.GetString(collections.FieldRole), Status: string(machine.Status()), Lifecycle: string(machine.Lifecycle()),
		Labels: machine.Labels(),
	}
}
