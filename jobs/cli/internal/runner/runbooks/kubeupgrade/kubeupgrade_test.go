package kubeupgrade

import (
	"testing"
	"time"

	"github.com/pocketbase/pocketbase/tools/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

func TestAnUnknownTalosNeedsAnAcknowledgement(t *testing.T) {
	t.Parallel()

	for _, acknowledged := range []bool{false, true} {
		plan := &intent.Plan{Nodes: []intent.Node{{TalosVersion: "v1.15.0"}, {TalosVersion: "v1.15.0"}}}

		_, err := choosePath(&steps.Execution{}, intent.UpgradeKubernetesParams{Version: "v1.38.0", AcknowledgeUnknown: acknowledged}, []string{"v1.37.1"}, plan)
		require.NoError(t, err)

		if acknowledged {
			assert.Empty(t, plan.Blockers)
			assert.Len(t, plan.Warnings, 1)
		} else {
			require.Len(t, plan.Blockers, 1)
			assert.Equal(t, "acknowledge_unknown", plan.Blockers[0].Param)
		}
	}
}

func TestAPodThatShowsOnlyADigestHasTheVersionOfItsPinnedImage(t *testing.T) {
	t.Parallel()

	pods := map[string]talosops.StaticPod{"kube-scheduler": {Image: "sha256:ab12", Ready: true}}

	version, _ := describePod(pods, machineconfig.Scheduler, "r.example/scheduler:v1.33.2@sha256:cd34")
	assert.Equal(t, "v1.33.2", version)

	version, _ = describePod(pods, machineconfig.Scheduler, "r.example/scheduler:v1.34.0")
	assert.Empty(t, version, "this is still the old pod")
}

func TestAGateThatWasPassedLongAgoNoLongerCounts(t *testing.T) {
	t.Parallel()

	record := intent.Record{Steps: []intent.Progress{
		{ID: "fresh", Finished: types.NowDateTime().String()},
		{ID: "old", Finished: types.NowDateTime().Add(-time.Hour).String()},
		{ID: "pending"},
	}}

	assert.True(t, justPassed(record, "fresh"))
	assert.False(t, justPassed(record, "old"))
	assert.False(t, justPassed(record, "pending"))
}
