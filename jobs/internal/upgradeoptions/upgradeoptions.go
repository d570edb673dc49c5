// Package upgradeoptions works out, in the server and from the records alone, which upgrades
// a cluster can take and in what order its nodes would be upgraded.
package upgradeoptions

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

// node is a member as it was last seen.
type node struct {
	intent.Turn
	kubelet string
}

// Of returns a cluster's upgrade options.
func Of(app core.App, cluster *collections.Cluster) (intent.Upgrades, error) {
	nodes, err := loadNodes(app, cluster.Id)
	if err != nil {
		return intent.Upgrades{}, err
	}

	slices.SortFunc(nodes, func(a, b node) int {
		return cmp.Or(a.rolloutKey().Compare(b.rolloutKey()), cmp.Compare(a.Hostname, b.Hostname), cmp.Compare(a.Machine, b.Machine))
	})

	seen := clusterVersions{ceiling: cluster.GetString(collections.FieldMaxKubernetesVersion)}
	server := cluster.GetString(collections.FieldKubernetesVersion)
	seen.kubernetes = withVersion(nil, server)
	order := make([]intent.Turn, len(nodes))

	for i, member := range nodes {
		order[i] = member.Turn
		seen.talos, seen.kubernetes = withVersion(seen.talos, member.TalosVersion), withVersion(seen.kubernetes, member.kubelet)
	}

	return intent.Upgrades{
		Talos: seen.talosChoices(), Kubernetes: seen.kubernetesChoices(), Order: order,
		SyncedAt: cluster.GetString(collections.FieldLastSynced),
	}, nil
}

func (n node) rolloutKey() intent.RolloutKey {
	return intent.RolloutKey{Role: n.Role, Last: n.Last, Leader: n.Leader}
}

// loadNodes leaves out the machines that have not joined yet.
func loadNodes(app core.App, clusterID string) ([]node, error) {
	own := dbx.HashExp{collections.FieldCluster: clusterID}

	machines, err := app.FindAllRecords(collections.Machines, own, dbx.Not(dbx.HashExp{collections.FieldStatus: string(collections.Pending)}))
	if err != nil {
		return nil, err
	}

	snapshots, err := app.FindAllRecords(collections.Snapshots, own)
	if err != nil {
		return nil, err
	}

	sections := map[string]map[string]collections.Section{}
	for _, snapshot := range snapshots {
		sections[snapshot.GetString(collections.FieldMachine)] = collections.AsSnapshot(snapshot).Sections()
	}

	nodes := make([]node, len(machines))
	for i, machine := range machines {
		nodes[i] = describe(collections.AsMachine(machine), sections[machine.Id])
	}

	return nodes, nil
}

func describe(machine *collections.Machine, sections map[string]collections.Section) node {
	kubernetes := dataOf[kubex.Node](sections[collections.SectionKubernetes])
	etcd := dataOf[talosx.Etcd](sections[collections.SectionEtcd])

	return node{kubelet: kubernetes.KubeletVersion, Turn: intent.Turn{
		Machine: machine.Id, Hostname: machine.Label(), Role: machine.GetString(collections.FieldRole),
		TalosVersion: machine.GetString(collections.FieldTalosVersion),

		Last: machine.Labels()[intent.OrderLabel] == intent.OrderLast || kubernetes.Labels[intent.OrderLabel] == intent.OrderLast,
		// A node that could not be read is probably no longer the leader, whatever it last reported.
		Leader: etcd.MemberID != "" && etcd.MemberID == etcd.LeaderID && sections[collections.SectionEtcd].Error == "" &&
			machine.Lifecycle() == collections.Provisioned,
	}}
}

// dataOf gives the zero value for a section that was never read.
func dataOf[T any](section collections.Section) (data T) {
	_ = json.Unmarshal(section.Data, &data)

	return data
}
