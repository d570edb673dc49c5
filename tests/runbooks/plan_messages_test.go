package runbooks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/talosops"
)

func TestAPlanWithNothingToChangeNeedsNoApproval(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{})
	r.start(r.owner, "run", "--follow", "--cluster", "prod")

	for _, id := range []string{
		r.request(intent.ApplyConfig, nil, nil), r.request(intent.Uncordon, nil, nil), r.requestTalos(r.sim.Nodes()[0].Version()),
	} {
		r.Eventually("it is planned", func() bool { return r.intent(id).Plan != nil })
		record := r.intent(id)
		assert.Equal(t, intent.Done, record.State, record.Plan.Summary)
		assert.Empty(t, record.ApprovedHash)
		assert.NotEmpty(t, record.Started, "or a fleet file would request it again")
		r.act(id, "approve") // a script that approves whatever was planned goes on working
	}
}

func TestARollingRebootWarnsOfStagedConfigs(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSpec{workers: 1})
	worker := r.sim.Workers()[0]
	config, err := machineconfig.Patch(worker.MachineConfig(), "machine:\n  nodeLabels: {next: boot}\n")
	require.NoError(t, err)
	require.NoError(t, r.talosctl(worker).Apply(t.Context(), config, talosops.Staged))

	warnings := allWarnings(r.draft(r.request(intent.Reboot, nil, nil)))

	assert.Contains(t, warnings, worker.Hostname()+" has a staged config")
	assert.NotContains(t, warnings, r.sim.ControlPlanes()[0].Hostname()+" has a staged config")
}
