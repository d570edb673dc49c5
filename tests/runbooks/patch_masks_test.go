package runbooks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
)

func TestARotatedSecretReplacesTheOldAndThePlanShowsNeither(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	r.storePatch("mesh", "", `machine:
  pods:
    - apiVersion: v1
      kind: Pod
      metadata: {name: tunnel}
      spec: {containers: [{name: tunnel, image: registry.example.com/tunnel:1, args: [run, --token, hunter2-made-up]}]}
---
apiVersion: v1alpha1
kind: ExtensionServiceConfig
name: tailscale
environment:
  - TS_AUTHKEY=${secret:mesh-key}
  - TS_ROUTES=10.96.0.0/12
`)
	folder := filepath.Join(r.secretsDir, r.cluster, "secrets")
	require.NoError(t, os.MkdirAll(folder, 0o700))

	for _, secret := range []string{"hunter2-first", "hunter2-second"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, "mesh-key"), []byte(secret+"\n"), 0o600))

		record, err := json.Marshal(r.run(r.request(intent.ApplyConfig, nil, nil)))
		require.NoError(t, err)
		assert.NotContains(t, string(record), "hunter2")
		assert.Contains(t, string(record), "TS_AUTHKEY=****** (new value)")
		assert.Contains(t, string(record), "TS_ROUTES=10.96.0.0/12")

		config := string(r.sim.Nodes()[0].MachineConfig())
		assert.Contains(t, config, "TS_AUTHKEY="+secret)
		assert.Equal(t, 1, strings.Count(config, "TS_AUTHKEY="))
	}
}

func TestAnInvalidLabelBlocksWithItsNameAndItsPatch(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	r.storePatch("time", "", livePatch)
	r.storePatch("racks", "", "machine: {nodeLabels: {rack: row 1}}")

	blockers := fmt.Sprint(r.draft(r.request(intent.ApplyConfig, nil, nil)).Blockers)

	assert.Contains(t, blockers, `(machine.nodeLabels.rack) is invalid (see patch "racks")`)
}
