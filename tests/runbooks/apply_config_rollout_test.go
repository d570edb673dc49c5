package runbooks_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/kubex/kubesim"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

const (
	etcdPatch = "cluster: {etcd: {extraArgs: {snapshot-count: 5000}}}"
	// firewallPatch lets only the given subnet reach the Talos API.
	firewallPatch = "{apiVersion: v1alpha1, kind: NetworkRuleConfig, name: apid, " +
		"portSelector: {ports: [50000], protocol: tcp}, ingress: [{subnet: %s}]}"
)

var (
	openFirewall   = fmt.Sprintf(firewallPatch, "127.0.0.0/8")
	closedFirewall = fmt.Sprintf(firewallPatch, "192.0.2.0/24")
)

// noticesOf joins the messages of a plan's warnings with this code.
func noticesOf(plan *intent.Plan, code intent.Code) string {
	var messages []string
	for _, notice := range plan.Notices {
		if notice.Code == code {
			messages = append(messages, notice.Message)
		}
	}

	return strings.Join(messages, "\n")
}

func (r *rig) nodesWith(text string) []*talossim.Node {
	return slices.DeleteFunc(r.sim.Nodes(), func(node *talossim.Node) bool { return !strings.Contains(string(node.MachineConfig()), text) })
}

// talosctl changes a node as someone with talosctl would.
func (r *rig) talosctl(node *talossim.Node) *talosops.Client {
	r.t.Helper()

	file, err := talosx.ParseTalosconfig(r.Talosconfig(r.sim))
	require.NoError(r.t, err)
	credential, err := file.Credential("")
	require.NoError(r.t, err)
	client, err := talosops.Connect(talosx.Options{Dial: r.Fleet.Dial, CallTimeout: harness.Patience}, credential, node.Address())
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = client.Close() })

	return client
}

func TestAnAPIServerFlagReachesOneControlPlaneAtATime(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 3})
	r.storePatch("ttl", "controlplane", "cluster: {apiServer: {extraArgs: {event-ttl: 2h}}}")

	plan := r.run(r.request(intent.ApplyConfig, nil, nil)).Plan

	assert.Contains(t, noticesOf(plan, intent.Restarts), "kube-apiserver")
	assert.Len(t, r.nodesWith("event-ttl"), 3)
	r.owner.Sync(r.cluster)
	assert.Equal(t, "ready", r.owner.Cluster(r.cluster).Status, "done only once all serve again")
}

func TestABadFlagStopsAtTheFirstNodeAndARepairTakesItBack(t *testing.T) {
	t.Parallel()

	for _, component := range []string{"apiServer", "scheduler"} {
		t.Run(component, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigSpec{controlPlanes: 3})
			patch := r.storePatch("flag", "controlplane", "cluster: {"+component+": {extraArgs: {no-such-flag: 1}}}")
			id := r.request(intent.ApplyConfig, nil, harness.Fields{"reboot_timeout": "3s", "gate_timeout": "30s"})

			record, err := r.try(id)

			require.Error(t, err)
			require.Equal(t, intent.Failed, record.State)
			broken := r.nodesWith("no-such-flag")
			require.Len(t, broken, 1)
			assert.Contains(t, record.Error, broken[0].Hostname())
			assert.Contains(t, record.Error, "kube-"+strings.ToLower(component))

			r.act(id, "cancel")
			r.owner.Update("patches", patch, harness.Fields{"body": "cluster: {" + component + ": {extraArgs: {no-such-flag: {$patch: delete}}}}"})
			repair := r.run(r.request(intent.ApplyConfig, nil, harness.Fields{"accept": []intent.Code{intent.ClusterUnwell}}))

			assert.Contains(t, strings.Join(repair.Plan.Warnings, "\n"), "Accepted (cluster_unwell)")
			assert.Empty(t, r.nodesWith("no-such-flag"))
		})
	}
}

func TestAFixThatNeedsARebootReachesNodesThatAreNotReady(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 2})
	r.storePatch("motd", "worker", rebootPatch)
	for _, worker := range r.sim.Workers() {
		worker.SetReady(false)
	}

	r.run(r.request(intent.ApplyConfig, nil, harness.Fields{"reboot": true, "accept": []intent.Code{intent.ClusterUnwell}}))

	assert.Len(t, r.nodesWith("/var/motd"), 2)
	assert.Equal(t, 1, r.sim.MostDown())
}

func TestTwoControlPlanesAndACordonedNodeCanBeConfiguredLive(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{controlPlanes: 2, workers: 1})
	r.sim.Workers()[0].EditKubernetesNode(func(node *kubesim.Node) { node.Cordoned = true })
	r.storePatch("time", "", livePatch)

	r.run(r.request(intent.ApplyConfig, nil, nil))

	assert.Len(t, r.nodesWith("time.example"), 3)
}

func TestAnEtcdFlagWaitsForABootAndGetsOneIfAllowed(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	r.storePatch("etcd", "controlplane", etcdPatch)
	id := r.request(intent.ApplyConfig, nil, nil)
	plan := r.draft(id)
	assert.Contains(t, noticesOf(&plan, intent.AtNextBoot), "cluster.etcd")
	r.act(id, "cancel")

	r.run(r.request(intent.ApplyConfig, nil, intent.ApplyConfigParams{Reboot: true}))

	serial := r.sim.Nodes()[0].Serial()
	assert.Equal(t, []string{"ApplyConfiguration " + serial, "Reboot " + serial}, r.mutations())
}

func TestAFirewallThatLetsTheRunnerInIsTriedAndThenKept(t *testing.T) {
	t.Parallel()

	for _, version := range []string{"v1.9.6", "v1.13.9"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigSpec{workers: 1, talosVersion: version})
			worker := r.sim.Workers()[0]
			r.storePatch("firewall", "worker", openFirewall)

			r.run(r.request(intent.ApplyConfig, nil, nil))

			assert.Equal(t, slices.Repeat([]string{"ApplyConfiguration " + worker.Serial()}, 2), r.mutations())
			worker.Reboot()
			assert.Contains(t, string(worker.MachineConfig()), "NetworkRuleConfig")
		})
	}
}

func TestAFirewallThatCutsANodeOffIsNotKept(t *testing.T) {
	t.Parallel()

	for name, more := range map[string]string{"live": livePatch, "staged": rebootPatch} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigSpec{workers: 2})
			r.storePatch("firewall", "worker", closedFirewall+"\n---\n"+more)

			record, err := r.try(r.request(intent.ApplyConfig, nil, intent.ApplyConfigParams{TryTimeout: "2s"}))

			require.Error(t, err)
			assert.Contains(t, record.Error, "went back to its config")
			assert.Len(t, r.mutations(), 1)
			for _, worker := range r.sim.Workers() {
				worker.Reboot()
			}
			assert.Empty(t, r.nodesWith("NetworkRuleConfig"))
			assert.Empty(t, r.Fleet.Violations())
		})
	}
}

func TestAStagedNetworkChangeIsTriedFirstAndThenWaitsForItsBoot(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	r.storePatch("firewall", "worker", openFirewall+"\n---\n"+rebootPatch)

	r.run(r.request(intent.ApplyConfig, nil, intent.ApplyConfigParams{TryTimeout: "4s"}))

	assert.Len(t, r.mutations(), 2)
	assert.Empty(t, r.nodesWith("NetworkRuleConfig"))
	r.sim.Workers()[0].Reboot()
	assert.Len(t, r.nodesWith("NetworkRuleConfig"), 1)
	assert.Len(t, r.nodesWith("/var/motd"), 1)
}

func TestATrialSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	killedAtEveryStep(t, func(t *testing.T) (*rig, string) {
		r := newRig(t, rigSpec{})
		r.storePatch("firewall", "", openFirewall)

		return r, r.request(intent.ApplyConfig, nil, nil)
	})
}

func TestPlanningLeavesSomeoneElsesTrialToEnd(t *testing.T) {
	t.Parallel()

	// The oldest Talos does not show a trial, so it gets a dry run.
	for version, blocked := range map[string]bool{"v1.9.6": false, "v1.13.9": true} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigSpec{talosVersion: version})
			node := r.sim.Nodes()[0]
			r.storePatch("time", "", livePatch)
			id := r.request(intent.ApplyConfig, nil, nil)
			require.NoError(t, r.talosctl(node).Try(t.Context(), append(node.MachineConfig(), "---\n"+openFirewall...), 5*time.Second))

			plan := r.draft(id)

			assert.Equal(t, blocked, slices.ContainsFunc(plan.Blockers, func(b intent.Blocker) bool { return b.Code == intent.TrialPending }))
			require.Eventually(t, func() bool { return len(r.nodesWith("NetworkRuleConfig")) == 0 }, harness.Patience, 20*time.Millisecond)
			assert.Empty(t, r.draft(id).Blockers)
		})
	}
}

func TestTalosThatHidesItsStagedConfigStillGetsOneAndItsReboot(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{talosVersion: "v1.9.6"})
	r.storePatch("motd", "", rebootPatch)

	r.run(r.request(intent.ApplyConfig, nil, intent.ApplyConfigParams{Reboot: true}))

	assert.Len(t, r.nodesWith("/var/motd"), 1)
}

func TestARunnerSaysThatItUsesNoProxy(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	proxied := regexp.MustCompile(`(?m)^( +)ca:`).ReplaceAll(r.Talosconfig(r.sim), []byte("${1}proxy-url: socks5://127.0.0.1:1\n${1}ca:"))

	command := r.start(r.owner, "run", r.request(intent.ApplyConfig, nil, nil), "--dry-run", "--talosconfig", r.File(proxied))

	require.NoError(t, command.Err())
	assert.Contains(t, command.Stderr(), "proxy-url is not used")
}

func TestOnlyDangersThatMayBeAcceptedAreTaken(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})

	for cause, params := range map[string]harness.Fields{
		"only these can be accepted": {"accept": []intent.Code{intent.DiskKeyLost}},
		"must be a list of codes":    {"accept": "cluster_unwell"},
		"try_timeout":                {"try_timeout": "soon"},
		"no parameter":               {"accept": []string{}, "accepts": true},
	} {
		reply := r.owner.Do(http.MethodPost, "/api/collections/intents/records", harness.Fields{"kind": intent.ApplyConfig, "cluster": r.cluster, "params": params})
		assert.Equal(t, http.StatusBadRequest, reply.Status, cause)
		assert.Contains(t, reply.Body, cause)
	}

	id := r.request(intent.Reboot, nil, harness.Fields{"powercycle": true, "accept": []string{"no_address", "cluster_unwell", "no_address"}})
	assert.JSONEq(t, `{"powercycle": true, "accept": ["cluster_unwell", "no_address"]}`, string(r.intent(id).Params))
}
