package fleetplan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/client"
)

var prune = Options{Prune: true}

// withSpares adds a team, a network that is shared with it and an unprotected cluster, all without machines.
func withSpares(f *Fleet) {
	f.teams = append(f.teams, team{owned: mine("ops"), Members: []string{"viewer"}})
	f.networks = append(f.networks, network{owned: mine("spare"), CIDR: "198.51.100.0/30", Port: 50000})
	f.shares = append(f.shares, share{Record: client.Record{ID: "share"}, Network: "spare", Team: "ops", Level: collections.LevelViewer})
	f.clusters = append(f.clusters, cluster{owned: mine("empty")})
}

func TestAFilePlansItsChangesOnce(t *testing.T) {
	t.Parallel()
	const nothing = "{teams: [], networks: [], clusters: []}"
	everything := prod("talos_version: v1.13.9, kubernetes_version: 1.34.3", tierPatch, members(blank1, cp1, "{hostname: w-1, dead: true}"))

	for _, tc := range []struct {
		name    string
		setup   func(*Fleet)
		file    string
		options Options
		// notes has a part of each note.
		changes, notes []string
	}{
		{name: "what is omitted is not pruned", setup: withSpares, file: "version: 1", options: prune},
		{
			name: "new records",
			file: "teams: [{name: ops, members: [Viewer@example.com]}]\n" +
				"networks: [{name: spare, cidr: 198.51.100.0/30, shares: [{team: ops, level: viewer}]}]",
			changes: []string{"create team ops", "create network spare", "create share of network spare with team ops"},
			notes:   []string{"rack is not in the file, and stays while it has machines"},
		},
		{
			name: "empty lists without --prune", setup: withSpares, file: nothing,
			notes: []string{"it is protected", "cluster empty is not in the file; --prune would", "while it has machines", "network spare is not in the file; --prune would", "is shared with it"},
		},
		{name: "a team member without --prune", setup: withSpares, file: "teams: [{name: ops, members: []}]", notes: []string{"--prune would remove it"}},
		{
			name: "pruning spares what is protected or in use", setup: withSpares, file: nothing, options: prune,
			changes: []string{"delete cluster empty", "delete network spare", "delete team ops"},
			notes:   []string{"it is protected", "while it has machines"},
		},
		{
			name: "an admin prunes nothing of others", setup: func(f *Fleet) { f.me = f.users[1] }, file: nothing, options: prune,
			notes: []string{"prod is not in the file, and stays: it belongs to owner@example.com", "rack is not in the file, and stays: it belongs to owner@"},
		},
		{
			name: "an unprotected cluster is destroyed", setup: func(f *Fleet) { f.clusters[0].Protected = false }, file: "clusters: []", options: prune,
			changes: []string{"update cluster prod", "request destroy_cluster prod"},
		},
		{
			name: "a new cluster", file: "clusters: [{name: new, talos_version: 1.11, " + tierPatch + ", " + members("{address: 192.0.2.21, role: controlplane}") + "}]",
			changes: []string{"create cluster new", "create patch tier of cluster new", "request create_cluster new"},
			notes:   []string{"it is protected"},
		},
		{
			name: "every stage in order", file: everything, options: prune,
			changes: []string{
				"create patch tier of cluster prod", "request remove_node prod: w-1 (192.0.2.2)", "request add_node prod: 192.0.2.21 as worker",
				"request apply_config prod", "request upgrade_talos prod: v1.11.5 -> v1.12.11", "request upgrade_talos prod: v1.12.11 -> v1.13.9",
				"request upgrade_kubernetes prod: v1.33.2 -> v1.34.3", "request remove_node prod: w-2 (192.0.2.3)",
			},
		},
		{
			name: "no member is removed without --prune", file: prod(members(cp1, "{hostname: w-1, dead: true}")),
			notes: []string{"w-1 (192.0.2.2) of the cluster prod is marked dead; --prune would remove it", "w-2 (192.0.2.3) of the cluster prod is not in the file; --prune would remove it"},
		},
		{
			name: "control planes join first", file: prod(members(cp1, w1, w2, blank1, "{address: 192.0.2.22, role: controlplane}")),
			changes: []string{"request add_node prod: 192.0.2.22 as controlplane", "request add_node prod: 192.0.2.21 as worker"},
		},
		{
			name: "a dead member's replacement takes its hostname and patch", options: prune,
			file: prod("patches: [{name: tier, machine: w-1, body: {machine: {}}}]",
				members(cp1, w2, "{address: 192.0.2.21, role: worker, set_hostname: w-1}", "{address: 192.0.2.2, dead: true}")),
			changes: []string{
				"request remove_node prod: w-1 (192.0.2.2)", "request add_node prod: 192.0.2.21 as worker w-1", "create patch tier of cluster prod for 192.0.2.21",
			},
		},
		{name: "a minor version is met by any release", file: prod("talos_version: 1.11, kubernetes_version: v1.33")},
		{name: "a patch saved by hand", setup: (*Fleet).addTierPatch, file: prod(tierPatch), notes: []string{"No intent has applied the patch tier"}},
		{
			name: "a patch saved by hand, with --reconfigure", setup: (*Fleet).addTierPatch, file: prod(tierPatch), options: Options{Reconfigure: true},
			changes: []string{"request apply_config prod"},
		},
		{
			name: "a patch that was applied", file: prod(tierPatch), options: Options{Reconfigure: true},
			setup: func(f *Fleet) { f.addTierPatch(); f.addIntent("i", intent.ApplyConfig, intent.Done).Started = "6" },
		},
		{
			name: "a patch edited after its apply_config started", file: prod(tierPatch), notes: []string{"No intent has applied the patch tier"},
			setup: func(f *Fleet) { f.addTierPatch(); f.addIntent("i", intent.ApplyConfig, intent.Done).Started = "4" },
		},
		{
			name: "a patch whose apply_config was cancelled", file: prod(tierPatch), changes: []string{"request apply_config prod"},
			setup: func(f *Fleet) { f.addTierPatch(); f.addIntent("i", intent.ApplyConfig, intent.Cancelled).Updated = "6" },
		},
		{
			name: "a pruned patch", setup: (*Fleet).addTierPatch, file: prod("patches: []"), options: prune,
			changes: []string{"delete patch tier of cluster prod"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			f := given(tc.setup)
			plan := mustDecide(t, f, tc.file, tc.options)
			assert.Equal(t, tc.changes, titles(plan))
			require.Len(t, plan.Notes, len(tc.notes))
			for i, part := range tc.notes {
				assert.Contains(t, plan.Notes[i], part)
			}

			f.store(t, plan)
			assert.Empty(t, titles(mustDecide(t, f, tc.file, tc.options)), "the same file again")
		})
	}
}

func TestIntentsGetTheirMachineParamsAndPredecessors(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name  string
		setup func(*Fleet)
		file  string
		// want has the machine, params and after of each change.
		want []string
	}{
		{
			name: "a later new node copies an old member, not the first new one", file: prod(members(cp1, w1, w2, blank1, blank2)),
			want: []string{`"blank-1" {"role":"worker"} []`, `"blank-2" {"role":"worker","like":"w-1"} ["new0"]`},
		},
		{
			name: "only a dead node's removal goes ahead of an open upgrade", file: prod(members(cp1, "{hostname: w-1, dead: true}")),
			setup: func(f *Fleet) { f.addIntent("upgrade", intent.UpgradeTalos, intent.Failed) },
			want:  []string{`"w-1" {"dead":true} []`, `"w-2" {} ["upgrade","new0"]`},
		},
		{
			name: "a kind that no file requests is not waited for", file: prod("kubernetes_version: 1.34.3"),
			setup: func(f *Fleet) { f.addIntent("reboot", intent.Reboot, intent.Pending) },
			want:  []string{`"" {"version":"v1.34.3"} []`},
		},
		{
			name: "a replacement's patch is for the new machine",
			file: prod("patches: [{name: tier, machine: w-1, body: {machine: {}}}]",
				members(cp1, w2, "{address: 192.0.2.2, dead: true}", "{address: 192.0.2.21, role: worker, set_hostname: w-1}")),
			want: []string{`"w-1" {"dead":true} []`, `"blank-1" {"role":"worker","hostname":"w-1"} ["new0"]`, `"blank-1" null null`},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			f := given(tc.setup)
			plan := mustDecide(t, f, tc.file, prune)
			f.store(t, plan)

			var got []string
			for _, change := range plan.Changes {
				got = append(got, sent(t, change, "machine")+" "+sent(t, change, "params")+" "+sent(t, change, "after"))
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestAFileWithAnErrorGivesNoPlan(t *testing.T) {
	t.Parallel()
	asEditor := func(f *Fleet) {
		f.clusters[0].Access = collections.LevelEditor
		f.shares = []share{{Record: client.Record{ID: "share"}, Cluster: "prod", User: "owner", Level: collections.LevelEditor}}
	}

	for _, tc := range []struct {
		cluster, message string
		setup            func(*Fleet)
	}{
		{"name: prod, members: [{hostname: typo, role: worker}]", "no machine .* has hostname typo", nil},
		{"name: prod, members: [{serial: twin, role: worker}]", "2 machines have serial twin", nil},
		{"name: prod, members: [{hostname: cp-1, address: 192.0.2.2, role: worker}]", "no machine .* has hostname cp-1 and address", nil},
		{"name: prod, " + members(cp1, w1, "{address: 192.0.2.2, role: worker}"), "is listed twice, first on line 3", nil},
		{"name: prod, members: [{hostname: cp-1, role: worker}]", "cannot change its role", nil},
		{"name: prod, " + members(w1), "the last control plane", nil},
		{"name: prod, " + members(w1, "{hostname: cp-1, dead: true}"), "every control plane is marked dead", nil},
		{"name: prod, " + members(cp1, w1, "{address: 192.0.2.21, role: worker, set_hostname: w-1}"), "has that hostname", nil},
		{"name: other, " + members(cp1), `another cluster \(prod\)`, nil},
		{"name: other, " + members(blank1), "needs a control plane", nil},
		{"name: prod, operators: [nobody@example.com]", `operators\[0\]: there is no user`, nil},
		{"name: prod, shares: [{team: absent, level: viewer}]", "there is no team", nil},
		{"name: prod, talos_version: 1.10", "never goes down to 1.10", nil},
		{"name: prod, talos_version: 1.99.0", "does not know Talos v1.99", nil},
		{"name: prod, kubernetes_version: 1.37, max_kubernetes_version: 1.36", "above the cluster's ceiling", nil},
		{"name: prod, kubernetes_endpoint: 'http://plain'", "must be an https URL", nil},
		{"name: prod, installer_registry: 'https://mirror.example.com'", "no scheme", nil},
		{"name: new, patches: [{name: a, machine: {hostname: w-1}, body: {machine: {}}}]", "is not a member", nil},
		{"name: prod, protected: false", "only the owner", asEditor},
		{"name: prod, shares: []", "only the owner", asEditor},
		{"name: prod", "a viewer cannot create one", func(f *Fleet) { *f = Fleet{me: f.users[2]} }},
		{"name: prod, " + members(cp1, w1), "does not answer", func(f *Fleet) { f.machine("w-2").Lifecycle = collections.Unreachable }},
		{"name: prod, " + members(cp1, blank1), "has a config already", func(f *Fleet) { f.machine("blank-1").Lifecycle = collections.Provisioned }},
		{"name: prod, " + members(cp1, w1), "is being removed", func(f *Fleet) { f.addIntent("i", intent.RemoveNode, intent.Pending, "w-1") }},
	} {
		plan, err := decideText(given(tc.setup), "teams: [{name: new}]\nclusters:\n  - {"+tc.cluster+"}\n", prune)
		require.Error(t, err, tc.cluster)
		assert.Regexp(t, `file:3: clusters\[0\].*`+tc.message, err.Error())
		assert.Nil(t, plan, tc.cluster)
	}
}

func TestAllErrorsComeInTheOrderOfTheFile(t *testing.T) {
	t.Parallel()
	_, err := decideText(newFleet(), prod("talos_version: 1.10")+"\nnetworks:\n- {name: a}\n- {name: b, cidr: 192.0.2.0/25}", Options{})
	require.Error(t, err)

	lines := strings.Split(err.Error(), "\n")
	require.Len(t, lines, 3)
	assert.Regexp(t, "^file:1: .*never goes down", lines[0])
	assert.Regexp(t, "^file:3: .*needs a cidr", lines[1])
	assert.Regexp(t, `^file:4: .*overlaps the network "rack"`, lines[2])
}
