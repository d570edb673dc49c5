package talosx_test

import (
	"fmt"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
)

func staticPodsOf(t *testing.T, resources ...resource.Resource) []talosx.StaticPod {
	t.Helper()
	pods, err := serveMember(t, holding(t, resources...)).StaticPods(t.Context())
	require.NoError(t, err)
	return pods
}

func TestStaticPodsOfRealControlPlanes(t *testing.T) {
	t.Parallel()
	const ready, starting, crashing = "ready=true runs=true ", "ready=false runs=true ", "ready=false runs=false CrashLoopBackOff"

	for folder, want := range map[string][]string{
		"control-plane-vip-holder":            {ready, ready, ready},
		"control-plane-static-pods-not-ready": {ready, starting, starting},
		"control-plane-scheduler-crashing":    {ready, ready, crashing},
	} {
		pods := staticPodsOf(t, recorded(t, "cluster/"+folder)...)

		assert.Equal(t, []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}, each(pods, func(p talosx.StaticPod) string { return p.Name }))
		assert.Equal(t, want, each(pods, func(p talosx.StaticPod) string {
			return fmt.Sprintf("ready=%t runs=%t %s", p.Ready, p.Instance != "", p.Reason)
		}), folder)
	}
}

func TestAWantedPodIsListedBeforeItIsReportedAndADisabledOneIsNot(t *testing.T) {
	t.Parallel()
	wanted := func(configVersion string) []talosx.StaticPod {
		pod := k8s.NewStaticPod(k8s.NamespaceName, k8s.SchedulerID)
		pod.TypedSpec().Pod = map[string]any{"metadata": map[string]any{"annotations": map[string]any{"talos.dev/config-version": configVersion}}}
		return staticPodsOf(t, pod)
	}

	first := wanted("1")

	assert.Equal(t, []talosx.StaticPod{{Name: "kube-apiserver"}, {Name: "kube-scheduler", Revision: first[1].Revision}}, first)
	assert.Equal(t, first, wanted("1"))
	assert.NotEqual(t, first[1].Revision, wanted("2")[1].Revision)
}

func TestTheAPIServersOwnPortIsNotTheEndpoints(t *testing.T) {
	t.Parallel()
	balanced := k8s.NewKubePrismEndpoints(k8s.NamespaceName, k8s.KubePrismEndpointsID)
	balanced.TypedSpec().Endpoints = []k8s.KubePrismEndpoint{{Host: "localhost", Port: 443}, {Host: "localhost", Port: 7443}}

	for want, resources := range map[uint16][]resource.Resource{6443: recorded(t, "cluster/control-plane-vip-holder"), 7443: {balanced}} {
		port, err := serveMember(t, holding(t, resources...)).APIServerPort(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, port)
	}
}

func TestASnapshotHasKeySlotsAndTheFactory(t *testing.T) {
	t.Parallel()
	state := block.NewVolumeStatus(block.NamespaceName, "STATE")
	*state.TypedSpec() = block.VolumeStatusSpec{EncryptionProvider: block.EncryptionProviderLUKS2, EncryptionSlot: new(1)}
	schematic := runtime.NewExtensionStatus(runtime.NamespaceName, "0")
	about := &schematic.TypedSpec().Metadata
	about.Name, about.Version, about.Author = "schematic", "abc", "Image Factory (https://factory.example)"

	got := snapshotOfMember(t, state, schematic)

	assert.Equal(t, new(1), dataOf(t, got.Disks).Volumes[0].KeySlot)
	assert.Equal(t, about.Author, dataOf(t, got.Extensions).SchematicAuthor)
}
