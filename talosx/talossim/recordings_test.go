package talossim_test

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/client"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"talos-manager/talosx/talossim"
)

// specs are resources of one type, by id, as talosctl prints them.
type specs map[string]map[string]any

func recorded(t *testing.T, folder, name string) specs {
	t.Helper()
	file, err := os.Open(filepath.Join("..", "testdata", "cluster", folder, name+".yaml"))
	require.NoError(t, err)
	defer file.Close()

	found := specs{}
	for decoder := yaml.NewDecoder(file); ; {
		var doc struct {
			Metadata struct{ ID string }
			Spec     map[string]any
		}
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return found
		}
		require.NoError(t, err)
		found[doc.Metadata.ID] = doc.Spec
	}
}

// served lists a type, given without ".talos.dev".
func (l *lab) served(c *client.Client, namespace, kind string) specs {
	list, err := c.COSI.List(l.t.Context(), resource.NewMetadata(namespace, kind+".talos.dev", "", resource.VersionUndefined))
	require.NoError(l.t, err)
	found := specs{}
	for _, r := range list.Items {
		text, err := yaml.Marshal(r.Spec())
		require.NoError(l.t, err)
		var spec map[string]any
		require.NoError(l.t, yaml.Unmarshal(text, &spec))
		found[r.Metadata().ID()] = spec
	}

	return found
}

func (l *lab) assertStatusAsRecorded(t *testing.T, c *client.Client, folder string) {
	t.Helper()
	assert.Equal(t, recorded(t, folder, "machinestatus"), l.served(c, "runtime", "MachineStatuses.runtime"))
}

// outline keeps a pod status's shape and its lasting values. It drops what differs between any two machines,
// and the fields that the simulator leaves out.
func outline(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, inner := range value {
			if !slices.Contains([]string{"allocatedResources", "resources", "user", "volumeMounts"}, key) {
				kept[key] = outline(key, inner)
			}
		}

		return kept
	case []any:
		var kept []any
		for _, inner := range value {
			kept = append(kept, outline(key, inner))
		}

		return kept
	case string:
		if slices.Contains([]string{"type", "status", "reason", "phase", "name", "qosClass"}, key) || strings.HasPrefix(value, "containers with") {
			return value
		}

		return "text"
	case int, float64:
		return "number"
	default:
		return value
	}
}

func (l *lab) assertPodAsRecorded(t *testing.T, folder, id string) {
	t.Helper()
	want := recorded(t, folder, "staticpodstatus")[id]
	require.NotEmpty(t, want)
	assert.Equal(t, outline("", want), outline("", l.served(l.admin(cp1), "k8s", "StaticPodStatuses.kubernetes")[id]))
}

// asRecorded has control planes of these names, which hold the VIP in this order.
func asRecorded(t *testing.T, names ...string) *lab {
	t.Helper()
	l, spec := emptyLab(t, talossim.Config{}), talossim.ClusterSpec{Name: "lab", VIP: vip, Workers: []talossim.NodeSpec{{Address: worker1}}}
	for i, name := range names {
		spec.ControlPlanes = append(spec.ControlPlanes, talossim.NodeSpec{Address: []string{cp1, cp2, cp3}[i], Hostname: name})
	}
	l.cluster = l.addCluster(spec)
	l.cp1 = l.cluster.Nodes()[0]

	return l
}

func TestAHealthyClusterAnswersAsRecorded(t *testing.T) {
	t.Parallel()
	l := asRecorded(t, "cp-1", "cp-2", "cp-3")
	l.assertStatusAsRecorded(t, l.admin(cp1), "control-plane-vip-holder")
	l.assertStatusAsRecorded(t, l.admin(worker1), "worker")
	l.assertPodAsRecorded(t, "control-plane-vip-holder", "kube-system/kube-apiserver-cp-1")
	l.assertServicesAsRecorded(t, cp1, "control-plane-vip-holder")
	l.assertServicesAsRecorded(t, worker1, "worker")
}

func (l *lab) assertServicesAsRecorded(t *testing.T, address, folder string) {
	t.Helper()
	services := l.served(l.admin(address), "runtime", "Services.v1alpha1")
	delete(services, "dashboard") // the recorded machines had no screen
	assert.Equal(t, recorded(t, folder, "services"), services)
}

func TestACrashingSchedulerAnswersAsRecorded(t *testing.T) {
	t.Parallel()
	const folder = "control-plane-scheduler-crashing"
	l := asRecorded(t, "talos-mjd-6zd")
	l.change(l.cp1, "cluster: {scheduler: {extraArgs: {no-such-flag: '1'}}}")
	l.awaitCrash(l.cp1, k8s.SchedulerID)
	l.eventually("the API server is back", l.cp1.APIServerReady)

	l.assertStatusAsRecorded(t, l.admin(cp1), folder)
	l.assertPodAsRecorded(t, folder, "kube-system/kube-scheduler-talos-mjd-6zd")
	l.assertPodAsRecorded(t, folder, "kube-system/kube-apiserver-talos-mjd-6zd")
	assert.True(t, l.kubernetesNode(l.cp1).Ready)
	assert.Empty(t, l.Violations(), "a lone API server has to restart")
}

func TestPodsThatAreNotReadyAnswerAsRecorded(t *testing.T) {
	t.Parallel()
	const folder = "control-plane-static-pods-not-ready"
	l := asRecorded(t, "cp-1", "cp-2", "cp-3")
	l.cp1.SetFault(talossim.Fault{StartingPods: []string{k8s.ControllerManagerID, k8s.SchedulerID}})
	l.restart(l.cp1)
	l.eventually("the API server is back", l.cp1.APIServerReady)

	l.assertStatusAsRecorded(t, l.admin(cp1), folder)
	l.assertPodAsRecorded(t, folder, "kube-system/kube-controller-manager-cp-1")
}

func TestLostQuorumAnswersAsRecorded(t *testing.T) {
	t.Parallel()
	const folder = "etcd-quorum-lost"
	l := asRecorded(t, "cp-3", "cp-6")
	l.cluster.Nodes()[1].SetFault(talossim.Fault{Down: true})

	l.assertStatusAsRecorded(t, l.admin(cp1), folder)
	l.assertServicesAsRecorded(t, cp1, folder)
	l.assertPodAsRecorded(t, folder, "kube-system/kube-apiserver-cp-3")
	holdsVIP := func(addresses specs) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(addresses)), func(id string) bool {
			return strings.HasSuffix(id, "/32") && (strings.HasPrefix(id, "vec0/") || strings.HasPrefix(id, "eth0/"))
		})
	}
	require.True(t, holdsVIP(recorded(t, "control-plane-vip-holder", "addresses")))
	assert.Equal(t, holdsVIP(recorded(t, folder, "addresses")), holdsVIP(l.served(l.admin(cp1), "network", "AddressStatuses.net")))
}

func TestADeadHolderOfTheVIPIsListedAsRecorded(t *testing.T) {
	t.Parallel()
	const folder = "one-control-plane-dead"
	l := asRecorded(t, "cp-1", "cp-2", "cp-3")
	l.cp1.SetFault(talossim.Fault{Down: true})
	l.eventually("moved", func() bool { return l.cluster.VIPHolder() != nil })

	l.assertStatusAsRecorded(t, l.admin(cp3), folder)
	mostListings := func(members specs) (most int) {
		listings := map[any]int{}
		for _, member := range members {
			addresses, _ := member["addresses"].([]any)
			for _, address := range addresses {
				listings[address]++
				most = max(most, listings[address])
			}
		}

		return most
	}
	require.Equal(t, 2, mostListings(recorded(t, folder, "members")))
	assert.Equal(t, 2, mostListings(l.served(l.admin(cp3), "cluster", "Members.cluster")))
}

func TestAnInstallAnswersAsRecorded(t *testing.T) {
	t.Parallel()
	const folder = "installing-image-missing"
	l := newTrio(t, "")
	l.blank.SetFault(talossim.Fault{HoldsInstaller: true})
	l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeControlPlane, named("solo")))
	l.eventually("installing", func() bool { return l.certificateName(blank) == "solo" })

	c := l.admin(blank)
	l.assertStatusAsRecorded(t, c, folder)
	l.assertServicesAsRecorded(t, blank, folder)
	assert.Equal(t, recorded(t, folder, "hostname"), l.served(c, "network", "HostnameStatuses.net"))
	assert.Equal(t, recorded(t, folder, "members"), l.served(c, "cluster", "Members.cluster"))
	assert.Equal(t, recorded(t, folder, "systemdisk"), l.served(c, "runtime", "SystemDisks.block"))
}

func TestAResetNodeAnswersAsRecorded(t *testing.T) {
	t.Parallel()
	const folder = "after-reset"
	l := newTrio(t, "")
	require.NoError(t, l.admin(worker1).ResetGeneric(t.Context(), resetOf("STATE", "EPHEMERAL")))
	l.awaitMaintenance(l.worker)

	c := l.insecure(worker1)
	l.assertStatusAsRecorded(t, c, folder)
	assert.Len(t, l.served(c, "runtime", "SystemDisks.block"), len(recorded(t, folder, "systemdisk")))
	phases := func(volumes specs) map[string]any {
		found := map[string]any{}
		for id, volume := range volumes {
			found[id] = volume["phase"]
		}

		return found
	}
	assert.Equal(t, phases(recorded(t, folder, "volumestatus")), phases(l.served(c, "runtime", "VolumeStatuses.block")))
}
