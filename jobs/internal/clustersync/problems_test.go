package clustersync_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"talos-manager/jobs/internal/clustersync"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

// recordedAnswer is of a control plane with the machine status that a real one had.
func recordedAnswer(t *testing.T, folder string) clustersync.Answer {
	t.Helper()

	raw, err := os.ReadFile("../../../talosx/testdata/cluster/" + folder + "/machinestatus.yaml")
	require.NoError(t, err)

	var recorded struct {
		Spec struct {
			Stage  string
			Status struct {
				Ready           bool
				UnmetConditions []talosx.UnmetCondition
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(raw, &recorded))

	stage, status := recorded.Spec.Stage, recorded.Spec.Status

	return clustersync.Answer{
		Target: "cp", Node: &talosx.Node{Hostname: "cp", Role: talosx.ControlPlane, Stage: stage, Ready: status.Ready},
		Snapshot: &talosx.Snapshot{Status: talosx.Section[talosx.Status]{Data: &talosx.Status{Unmet: status.UnmetConditions}}},
	}
}

// verdict is on a node that Kubernetes calls Ready.
func verdict(answer clustersync.Answer) (texts []string) {
	seen := clustersync.Observation{
		Answers: []clustersync.Answer{answer}, Kubernetes: clustersync.Listing[kubex.Node]{Read: true, Items: []kubex.Node{{Name: "cp", Ready: true}}},
	}
	for _, problem := range clustersync.Members(seen, nil)[0].Problems {
		texts = append(texts, problem.Text)
	}

	return texts
}

func TestRealNodesThatKubernetesCallsReadyAreJudgedByTalosToo(t *testing.T) {
	t.Parallel()

	for folder, want := range map[string][]string{
		"control-plane":                    nil,
		"one-control-plane-dead":           nil,
		"installing-image-missing":         {"is installing"},
		"etcd-quorum-lost":                 {"has the unmet condition services: etcd not healthy"},
		"control-plane-scheduler-crashing": {"has the unmet condition staticPods: kube-system/kube-scheduler-talos-mjd-6zd not ready"},
		"control-plane-static-pods-not-ready": {
			"has the unmet condition staticPods: kube-system/kube-controller-manager-cp-1 not ready, kube-system/kube-scheduler-cp-1 not ready",
		},
	} {
		assert.Equal(t, want, verdict(recordedAnswer(t, folder)), folder)
	}
}

func TestAControlPlaneThatTalosCallsReadyIsJudgedByItsPodsAndItsAPIServer(t *testing.T) {
	t.Parallel()

	running := []talosx.StaticPod{{Name: "kube-apiserver", Reported: true, Ready: true}}

	for name, tc := range map[string]struct {
		plane clustersync.ControlPlane
		want  []string
	}{
		"behind a firewall": {clustersync.ControlPlane{Pods: running, API: clustersync.APIUnknown}, nil},
		"starting": {
			clustersync.ControlPlane{Pods: running, API: clustersync.APIDown, APIDetail: "500"}, []string{"has an API server that does not serve: 500"},
		},
		"its kubelet has just restarted": {
			clustersync.ControlPlane{Pods: []talosx.StaticPod{{Name: "kube-apiserver"}}, API: clustersync.APIReady},
			[]string{"has no status from its kubelet for kube-apiserver"},
		},
		"pods withheld": {clustersync.ControlPlane{PodsError: "denied", API: clustersync.APIReady}, []string{"does not report its static pods: denied"}},
	} {
		answer := recordedAnswer(t, "control-plane")
		answer.ControlPlane = &tc.plane

		assert.Equal(t, tc.want, verdict(answer), name)
	}
}
