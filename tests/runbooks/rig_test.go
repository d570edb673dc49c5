// Package runbooks_test carries out intents end to end: a real server, the run
// command in this process, and a simulated fleet.
package runbooks_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
	"talos-manager/tests/internal/harness"
)

// Every rig has one network. Its hosts start at these numbers.
const (
	rigNetwork        = "127.30.0.0/27"
	firstControlPlane = 1
	firstWorker       = 11
	firstBlank        = 21
)

// rigSpec describes a rig's fleet. The zero value is one control plane.
type rigSpec struct {
	controlPlanes, workers, blank int
	talosVersion                  string
	// noCluster boots only blank machines, and makes a cluster record without a talosconfig.
	noCluster bool
	// cluster and blankNode, if set, change the specs before they boot.
	cluster   func(*talossim.ClusterSpec)
	blankNode func(i int, spec *talossim.NodeSpec)
}

// rig is a server with a scanned network and an onboarded, synced cluster called prod.
type rig struct {
	*harness.Harness
	t *testing.T
	// owner owns the network and the cluster, and is who requests and runs.
	owner            *harness.User
	network, cluster string // ids
	sim              *talossim.Cluster
	blank            []*talossim.Node
	// talosconfig and secretsDir are the paths that the runner is given.
	talosconfig, secretsDir string
}

func rigAddress(host int) string { return fmt.Sprintf("127.30.0.%d", host) }

func rigNodes(first, n int) []talossim.NodeSpec {
	specs := make([]talossim.NodeSpec, n)
	for i := range specs {
		specs[i].Address = rigAddress(first + i)
	}

	return specs
}

func newRig(t *testing.T, spec rigSpec) *rig {
	t.Helper()

	h := harness.New(t)
	r := &rig{Harness: h, t: t, owner: h.Member, secretsDir: t.TempDir()}
	for i, node := range rigNodes(firstBlank, spec.blank) {
		node.Version = spec.talosVersion
		node.Disks = []talossim.Disk{{Name: "sda", Size: 256 << 30, Model: "Simulated SSD"}}
		if spec.blankNode != nil {
			spec.blankNode(i, &node)
		}
		r.blank = append(r.blank, h.BootSpec(node))
	}
	r.network = r.owner.AddNetwork(rigNetwork)

	if spec.noCluster {
		r.cluster = r.owner.Create(collections.Clusters, harness.Fields{collections.FieldName: "prod"})
		r.talosconfig = h.File(h.Talosconfig(h.BootCluster(talossim.ClusterSpec{Name: "unrelated"})))
		r.owner.Scan(r.network)

		return r
	}

	cluster := talossim.ClusterSpec{
		Name: "prod", TalosVersion: spec.talosVersion,
		ControlPlanes: rigNodes(firstControlPlane, cmp.Or(spec.controlPlanes, 1)), Workers: rigNodes(firstWorker, spec.workers),
	}
	if spec.cluster != nil {
		spec.cluster(&cluster)
	}
	r.sim = h.BootCluster(cluster)
	talosconfig := h.Talosconfig(r.sim)
	r.talosconfig = h.File(talosconfig)
	r.owner.Scan(r.network)
	r.cluster = r.owner.Onboard(talosconfig, harness.Fields{collections.FieldName: "prod"})
	r.owner.Sync(r.cluster)

	return r
}

// machine is the id of the record at a node's address.
func (r *rig) machine(node *talossim.Node) string {
	r.t.Helper()

	return r.owner.MachineAt(node.Address()).ID
}

// request records an intent for the cluster and returns its id. The node and the params may be nil.
func (r *rig) request(kind intent.Kind, node *talossim.Node, params any) string {
	r.t.Helper()

	fields := harness.Fields{"kind": kind, "cluster": r.cluster}
	if node != nil {
		fields["machine"] = r.machine(node)
	}
	if params != nil {
		fields["params"] = params
	}

	return r.owner.Create(collections.Intents, fields)
}

// intent reads an intent.
func (r *rig) intent(id string) intent.Record {
	r.t.Helper()

	return harness.Get[intent.Record](r.owner, collections.Intents, id)
}

func intentPath(id, call string) string { return "/api/talos/intents/" + id + "/" + call }

// act approves, retries, pauses or cancels an intent as the owner.
func (r *rig) act(id, call string) {
	r.t.Helper()
	r.owner.Do(http.MethodPost, intentPath(id, call), harness.Fields{}).Into(nil)
}

// runnerFlags are those of every runner of the rig. A later flag overrides an earlier one.
func (r *rig) runnerFlags() []string {
	return []string{
		"--talosconfig", r.talosconfig, "--secrets-dir", r.secretsDir, "--poll", "20ms",
		"--reboot-timeout", "40s", "--drain-timeout", "40s", "--gate-timeout", "40s",
	}
}

// start starts a command of a runner, run or worker, as a user. Its dials are not among the server's.
func (r *rig) start(user *harness.User, command string, args ...string) *harness.Command {
	return user.StartCommandDialling(r.Fleet.Dial, slices.Concat([]string{command}, r.runnerFlags(), args)...)
}

// draft returns the plan of `run --dry-run`, blocked or not. Nothing is posted.
func (r *rig) draft(id string, flags ...string) intent.Plan {
	r.t.Helper()

	command := r.start(r.owner, "run", append([]string{id, "--dry-run", "-o", "json"}, flags...)...)
	err := command.Err()

	var plan intent.Plan
	require.NoError(r.t, json.Unmarshal([]byte(command.Stdout()), &plan), "the command's error: %v", err)

	return plan
}

// plan posts an intent's plan, blocked or not, and returns it. Nothing is approved.
func (r *rig) plan(id string, flags ...string) intent.Plan {
	r.t.Helper()

	plan := r.draft(id, flags...)
	r.owner.Do(http.MethodPost, intentPath(id, "plan"), intent.Call{Runner: "rig", Plan: &plan}).Into(nil)

	return plan
}

// try is `run --yes`, which also retries. It returns the intent as that left it, and the command's error.
func (r *rig) try(id string, flags ...string) (intent.Record, error) {
	r.t.Helper()

	command := r.start(r.owner, "run", append([]string{id, "--yes"}, flags...)...)
	err := command.Err()
	r.t.Log(command.Stdout(), command.Stderr())

	return r.intent(id), err
}

// run is try, and requires that the intent is done and that the simulator saw no harm.
func (r *rig) run(id string, flags ...string) intent.Record {
	r.t.Helper()

	record, err := r.try(id, flags...)
	require.NoError(r.t, err)
	require.Equal(r.t, intent.Done, record.State, record.Error)
	require.Empty(r.t, r.Fleet.Violations())

	return record
}

// mutations lists the changes that nodes have taken, in order, each as "Method serial".
func (r *rig) mutations() []string {
	var all []string
	for _, mutation := range r.Fleet.Mutations() {
		all = append(all, mutation.Method+" "+mutation.Node.Serial())
	}

	return all
}
