package runbooks_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// applyFile applies a fleet file as the owner, requires that nothing is then left to
// change, and returns the intents that it requested.
func (r *rig) applyFile(text string, flags ...string) []intent.Record {
	r.t.Helper()

	var plan struct{ Changes []struct{ Action, ID string } }
	r.owner.Command(append([]string{"apply", "-f", r.File([]byte(text)), "--yes", "-o", "json"}, flags...)...).Into(&plan)
	r.requireNoChange(r.owner, text, slices.DeleteFunc(flags, func(flag string) bool { return flag == "--scan" })...)

	var requested []intent.Record
	for _, change := range plan.Changes {
		if change.Action == "request" {
			requested = append(requested, r.intent(change.ID))
		}
	}

	return requested
}

func (r *rig) planFile(user *harness.User, text string, flags ...string) *harness.Command {
	return user.Command(append([]string{"plan", "-f", r.File([]byte(text))}, flags...)...)
}

// requireNoChange returns what plan printed.
func (r *rig) requireNoChange(user *harness.User, text string, flags ...string) string {
	r.t.Helper()

	plan := r.planFile(user, text, flags...)
	require.NoError(r.t, plan.Err(), "%s%s%s", plan.Stdout(), plan.Stderr(), text)

	return plan.Stdout()
}

// exportFile also requires that the file plans no change, even with --prune.
func (r *rig) exportFile(user *harness.User) string {
	r.t.Helper()

	export := user.Command("export")
	export.Into(nil)
	r.requireNoChange(user, export.Stdout(), "--prune")

	return export.Stdout()
}

func kindsOf(records []intent.Record) (kinds []intent.Kind) {
	for _, record := range records {
		kinds = append(kinds, record.Kind)
	}

	return kinds
}

func labelPatch(value string) string { return "{machine: {nodeLabels: {tier: " + value + "}}}" }

func TestAFleetFileMakesAClusterAndItsEditsChangeIt(t *testing.T) {
	t.Parallel()

	h := harness.New(t)
	r := &rig{Harness: h, t: t, owner: h.Member, secretsDir: t.TempDir()}
	for _, node := range rigNodes(firstBlank, 2) {
		node.Version, node.Disks = "v1.12.6", []talossim.Disk{{Name: "sda", Size: 256 << 30}}
		r.blank = append(r.blank, h.BootSpec(node))
	}
	file := func(talos, kubernetes, tier, more string) string {
		return fmt.Sprintf(`
networks: [{name: rack, cidr: %s}]
clusters:
  - name: prod
    talos_version: %s
    kubernetes_version: %s
    patches:
      - {name: tier, body: %s}
      - {name: own, machine: cp-1, body: {machine: {nodeLabels: {slot: first}}}}
    members:
      - {serial: %q, role: controlplane, set_hostname: cp-1}
      %s
`, rigNetwork, talos, kubernetes, labelPatch(tier), r.blank[0].Serial(), more)
	}
	run := func(requested []intent.Record) {
		for _, record := range requested {
			r.run(record.ID)
		}
	}

	first := file("1.12", "1.34.3", "bronze", "")
	require.ErrorContains(t, r.owner.Command("apply", "-f", r.File([]byte(first)), "--yes").Err(), "apply --scan")
	require.Empty(t, harness.List[harness.Network](r.owner, collections.Networks))

	requested := r.applyFile(first, "--scan")
	require.Equal(t, []intent.Kind{intent.CreateCluster}, kindsOf(requested))
	r.cluster = requested[0].Cluster
	r.exportFile(r.owner)
	r.bringSecrets()
	run(requested)
	assert.EqualValues(t, collections.ClusterReady, r.owner.Cluster(r.cluster).Status)
	assert.Contains(t, string(r.blank[0].MachineConfig()), "slot: first")
	assert.Equal(t, "No changes.\n", r.requireNoChange(r.owner, first))

	second := file("1.13", "1.35.0", "gold", "- {address: "+r.blank[1].Address()+", role: worker}")
	require.ErrorIs(t, r.planFile(r.owner, second).Err(), cli.ErrChanges)
	requested = r.applyFile(second)
	require.Equal(t, []intent.Kind{intent.AddNode, intent.ApplyConfig, intent.UpgradeTalos, intent.UpgradeKubernetes}, kindsOf(requested))
	r.exportFile(r.owner)
	run(requested)

	cluster := r.owner.Cluster(r.cluster)
	assert.Equal(t, []string{"ready", "v1.13.9", "v1.35.0"}, []string{cluster.Status, cluster.TalosVersion, cluster.KubernetesVersion})
	for _, node := range r.blank {
		assert.Contains(t, string(node.MachineConfig()), "tier: gold")
	}
	assert.Equal(t, "No changes.\n", r.requireNoChange(r.owner, second))
}

func TestAFleetFileRequestsIntentsInASafeOrder(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 2, blank: 1, talosVersion: "v1.11.5", cluster: func(spec *talossim.ClusterSpec) { spec.KubernetesVersion = "v1.33.2" }})
	file := fmt.Sprintf(`
clusters:
  - name: prod
    talos_version: v1.13.9
    kubernetes_version: 1.34.3
    patches: [{name: tier, body: %s}]
    members:
      - {address: %s, role: worker}
      - {address: %s, role: controlplane}
      - {address: %s, dead: true}
`, labelPatch("gold"), rigAddress(firstBlank), rigAddress(firstControlPlane), rigAddress(firstWorker))

	requested := r.applyFile(file, "--prune")
	require.Equal(t, []intent.Kind{
		intent.RemoveNode, intent.AddNode, intent.ApplyConfig, intent.UpgradeTalos, intent.UpgradeTalos, intent.UpgradeKubernetes, intent.RemoveNode,
	}, kindsOf(requested))
	assert.JSONEq(t, `{"dead": true}`, string(requested[0].Params))
	assert.Contains(t, string(requested[3].Params), "v1.12.")
	for i, record := range requested[1:] {
		assert.Equal(t, []string{requested[i].ID}, record.After)
	}
	r.exportFile(r.owner)

	// The patch is saved by now, so only the cancelled intent shows that no node has it.
	r.act(requested[2].ID, "cancel")
	again := r.applyFile(file, "--prune")
	require.Equal(t, kindsOf(requested[2:]), kindsOf(again))
	assert.ElementsMatch(t, []string{requested[0].ID, requested[1].ID}, again[0].After)
	assert.Empty(t, r.mutations())
}

// The errors themselves are in fleetplan's tables.
func TestAFleetFileWithAnErrorWritesNothing(t *testing.T) {
	t.Parallel()

	h := harness.New(t)
	file := h.File([]byte("teams: [{name: new}]\nclusters:\n  - {name: prod, members: [{hostname: typo, role: worker}]}\n"))

	require.ErrorContains(t, h.Member.Command("apply", "--prune", "--yes", "-f", file).Err(), "file:3: clusters[0].members[0]: no machine")
	for _, collection := range []string{collections.Teams, collections.Clusters, collections.Intents} {
		assert.Empty(t, harness.List[struct{}](h.Admin, collection), collection)
	}
}

func TestPruningDeletesRecordsAndDestroysAnUnprotectedCluster(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{})
	r.applyFile(fmt.Sprintf(`
teams: [{name: ops, members: [%s]}]
networks: [{name: spare, cidr: 127.31.0.0/30, shares: [{team: ops, level: viewer}]}]
clusters: [{name: empty, protected: false}]
`, r.Viewer.Email))
	assert.Len(t, harness.List[struct{}](r.Viewer, collections.Networks), 1, "the new team has its share")

	const nothing = "{teams: [], networks: [], clusters: []}"
	assert.Empty(t, r.applyFile(nothing, "--prune"))
	for collection, left := range map[string]int{collections.Teams: 0, collections.Networks: 1, collections.Clusters: 1} {
		assert.Len(t, harness.List[struct{}](r.Admin, collection), left, collection)
	}

	r.applyFile("clusters: [{name: prod, protected: false}]")
	assert.Equal(t, []intent.Kind{intent.DestroyCluster}, kindsOf(r.applyFile(nothing, "--prune")))
}

func TestAnExportPlansNoChange(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 2, cluster: func(spec *talossim.ClusterSpec) {
		spec.Workers[0].Version = "v1.12.6"
		spec.Workers[0].UUID, spec.Workers[1].UUID = "03000200-0400-0500-0006-000700080009", "03000200-0400-0500-0006-000700080009"
	}})
	robot := r.Admin.Create(collections.Users, harness.Fields{"name": "ci", "role": "member", "service": true})
	r.owner.Update(collections.Clusters, r.cluster, harness.Fields{
		"operators": []string{robot}, "description": " two\r\nlines ", "max_kubernetes_version": "1.40",
		"gates": []intent.Gate{{Name: "pods", APIVersion: "v1", Resource: "pods", Expression: "size(items) > 0\n"}},
	})
	r.owner.Share(collections.FieldCluster, r.cluster, r.Viewer, collections.LevelViewer)
	r.owner.Create(collections.Teams, harness.Fields{"name": "twins"})
	r.owner.Create(collections.Teams, harness.Fields{"name": "twins"})
	r.owner.Create(collections.Patches, harness.Fields{
		"cluster": r.cluster, "name": "tier", "machine": r.owner.MachineAt(rigAddress(firstWorker)).ID, "body": "# why\r\n" + labelPatch("gold"),
	})

	exported := r.exportFile(r.owner)
	for _, part := range []string{"ci@service", "tier: gold", "size(items)", r.Viewer.Email} {
		assert.Contains(t, exported, part)
	}
	assert.NotContains(t, exported, "talos_version")
	assert.NotContains(t, exported, "03000200")
	assert.NotContains(t, r.exportFile(r.Viewer), "patches")
	r.exportFile(r.Admin)
	r.exportFile(r.Superuser)

	assert.Contains(t, r.requireNoChange(r.owner, exported), "No intent has applied the patch tier")
	assert.Equal(t, []intent.Kind{intent.ApplyConfig}, kindsOf(r.applyFile(exported, "--reconfigure")))

	r.owner.Create(collections.Patches, harness.Fields{"cluster": r.cluster, "name": "join", "body": "machine: {token: abcdef.0123456789abcdef}"})
	assert.NotContains(t, r.exportFile(r.owner), "abcdef.")
}

func TestAPatchFileIsReadBesideTheFleetFile(t *testing.T) {
	t.Parallel()

	r, dir := newRig(t, rigSpec{}), t.TempDir()
	fleet := filepath.Join(dir, "fleet.yaml")
	require.NoError(t, os.WriteFile(fleet, []byte("clusters: [{name: prod, patches: [{name: tier, path: tier.yaml}]}]"), 0o600))
	save := func(body string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "tier.yaml"), []byte(body), 0o600))
	}

	save("machine:\n  nodeLabels:\n    tier: gold\n")
	require.ErrorContains(t, r.owner.Command("apply", "-f", fleet).Err(), "--yes")
	require.Empty(t, harness.List[struct{}](r.owner, collections.Patches))
	r.owner.Command("apply", "-f", fleet, "--yes").Into(nil)

	save("machine:\r\n  nodeLabels:\r\n    tier: gold")
	r.owner.Command("plan", "-f", fleet).Into(nil)

	save("machine:\n  nodeLabels:\n    tier: tin\n")
	plan := r.owner.Command("plan", "-f", fleet)
	require.ErrorIs(t, plan.Err(), cli.ErrChanges)
	assert.Regexp(t, `- +tier: gold\n.*\+ +tier: tin`, plan.Stdout())
	assert.Contains(t, plan.Stdout(), "0 intents", "the open apply_config has yet to read the patches")
}

func TestAnApplyThatStopsHalfWaySaysHowToGoOn(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{})
	hook := r.App.OnRecordCreate(collections.Intents).BindFunc(func(*core.RecordEvent) error { return errors.New("disk full") })
	file := "clusters: [{name: prod, patches: [{name: tier, body: " + labelPatch("gold") + "}]}]"

	err := r.owner.Command("apply", "--yes", "-f", r.File([]byte(file))).Err()
	require.ErrorContains(t, err, "1 of 2 changes were written; apply again with --reconfigure")

	r.App.OnRecordCreate(collections.Intents).Unbind(hook)
	assert.Equal(t, []intent.Kind{intent.ApplyConfig}, kindsOf(r.applyFile(file, "--reconfigure")))
}

func TestASecondNewNodeCopiesAnOldMemberAndNotTheFirstNewOne(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 2})
	requested := r.applyFile(fmt.Sprintf(`
clusters:
  - name: prod
    patches: [{name: own, machine: %[1]s, body: %[3]s}]
    members: [{address: %[1]s, role: worker}, {address: %[2]s, role: worker}]
`, r.blank[0].Address(), r.blank[1].Address(), labelPatch("gold")))
	require.Equal(t, []intent.Kind{intent.AddNode, intent.AddNode}, kindsOf(requested))
	for _, record := range requested {
		r.run(record.ID)
	}

	assert.Contains(t, string(r.blank[0].MachineConfig()), "tier: gold")
	assert.NotContains(t, string(r.blank[1].MachineConfig()), "tier: gold")
}
