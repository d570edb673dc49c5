package intents

import (
	"encoding/json"
	"net/netip"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

// Briefing gathers all that a runner needs, as it is at one moment.
func (s *Service) Briefing(r Request) (briefing intent.Briefing, err error) {
	err = s.transact(r, operate, func(w *work) error {
		briefing.Cluster = describeCluster(w.cluster)
		if err := s.showWaiting(w); err != nil {
			return err
		}
		if err := convert(w.Unhide(collections.FieldPlan), &briefing.Intent); err != nil {
			return err
		}
		if briefing.Machines, err = w.describeMembers(); err != nil {
			return err
		}
		patches := []*core.Record{}
		err := w.app.RecordQuery(collections.Patches).AndWhere(inForce(w.cluster.Id)).
			OrderBy(collections.FieldName, collections.FieldID).All(&patches)
		if err != nil {
			return err
		}
		return convert(listOf(patches), &briefing.Patches)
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
		Endpoints:     listOf(cluster.Endpoints()), Nodes: listOf(cluster.Nodes()), VIPs: listOf(cluster.VIPs()),

		KubernetesEndpoint: cluster.GetString(collections.FieldKubernetesEndpoint),
		CredentialRole:     cluster.GetString(collections.FieldCredentialRole),
		Safeguards:         cluster.Safeguards(),
	}
}

func (w *work) describeMembers() ([]intent.Machine, error) {
	members, err := w.members()
	if err != nil {
		return nil, err
	}
	prefixes := map[string]netip.Prefix{"": {}}
	described := make([]intent.Machine, len(members))
	for i, machine := range members {
		id := machine.GetString(collections.FieldNetwork)
		if _, known := prefixes[id]; !known {
			network, err := collections.FindNetwork(w.app, id)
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
		Addresses: listOf(machine.Addresses()), Hostname: machine.GetString(collections.FieldHostname),
		UUID: machine.GetString(collections.FieldUUID), Serial: machine.GetString(collections.FieldSerial), MACs: listOf(machine.MACs()),
		Role: machine.GetString(collections.FieldRole), Status: string(machine.Status()), Lifecycle: string(machine.Lifecycle()),
		Labels: machine.Labels(),
	}
}
