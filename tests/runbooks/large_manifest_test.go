package runbooks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
)

func TestAManifestAsLargeAsArgoCDsReachesTheNode(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	var patch strings.Builder
	patch.WriteString("cluster:\n  inlineManifests:\n    - name: argocd\n      contents: |\n")
	patch.WriteString("        apiVersion: v1\n        kind: ConfigMap\n        metadata: {name: argocd, namespace: default}\n        data:\n          schema: |\n")
	for i := range 11_000 {
		fmt.Fprintf(&patch, "%190sfield%d: string\n", "", i)
	}
	r.storePatch("argocd", "controlplane", patch.String())

	require.Len(t, r.run(r.request(intent.ApplyConfig, nil, nil)).Plan.Diffs, 1)

	assert.True(t, strings.Contains(string(r.sim.ControlPlanes()[0].MachineConfig()), "field10999: string"))
	assert.Equal(t, "ready", r.owner.Cluster(r.cluster).Status)
}
