package talossim_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"talos-manager/talosx/talossim"
)

const (
	addLabel   = "machine: {nodeLabels: {rack: a}}"
	addFile    = "machine: {files: [{path: /var/note, op: create, permissions: 0o644, content: hello}]}"
	newerKind  = "---\napiVersion: v1alpha1\nkind: Bogus\n"
	oneProblem = "1 error occurred:\n\t* v1alpha1.Config: 1 error occurred:\n\t* "
)

func TestEveryVersionAcceptsItsOwnConfigUnchanged(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v1.8.4", "v1.9.6", "v1.10.7", "v1.11.6", "v1.12.11", "v1.13.9", "v1.14.0"} {
		l := newLab(t, talossim.ClusterSpec{TalosVersion: version, VIP: vip})
		for _, n := range []*talossim.Node{l.cp1, l.worker} {
			assert.Contains(t, string(n.MachineConfig()), "hostname: "+n.Hostname())
			assert.Contains(t, string(n.MachineConfig()), ":"+version)
			reply, err := l.send(n, &machine.ApplyConfigurationRequest{Mode: auto, DryRun: true, Data: n.MachineConfig()})
			require.NoError(t, err, version)
			assert.Equal(t, "Dry run summary:\nApplied configuration without a reboot (skipped in dry-run).\nConfig diff:\n\nNo changes.", reply.ModeDetails)
		}
		assert.Empty(t, l.Mutations())
	}
}

func TestInvalidConfigsGetTheRecordedAnswers(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	valid := l.generate(l.bundle(), machinetype.TypeWorker)
	for input, want := range map[string]string{
		"":                       "config not found",
		"word":                   "expected a YAML document at line 1",
		"machine:\n  bogus: 1\n": "error decoding document /v1alpha1/ (line 1): unknown keys found during decoding:\nmachine:\n    bogus: 1\n",
		newerKind[4:]:            `error decoding document v1alpha1/Bogus/ (line 1): "Bogus" "v1alpha1": not registered`,
		string(bytes.Replace(valid, []byte("disk: /dev/sda"), nil, 1)): oneProblem + "either install disk or diskSelector should be defined\n\n\n\n",
		string(bytes.ReplaceAll(valid, []byte("v1.34.1"), []byte("v1.20.0"))): oneProblem +
			"kubelet image is not valid: version of Kubernetes 1.20.0 is too old to be used with Talos 1.13.9\n\n\n\n",
	} {
		assertStatus(t, errOf(l.send(l.blank, &machine.ApplyConfigurationRequest{Mode: auto, Data: []byte(input)})), codes.InvalidArgument, want)
	}
	assert.Empty(t, l.Mutations())
}

func TestOldMaintenanceModeIsStricter(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "v1.11.6")
	valid := l.generate(l.bundle(), machinetype.TypeWorker)
	assert.Equal(t, codes.Unimplemented, status.Code(errOf(l.send(l.blank, &machine.ApplyConfigurationRequest{Mode: noReboot, Data: valid}))))

	tooNew := l.patch(valid, "{apiVersion: v1alpha1, kind: HostnameConfig, hostname: new}")
	_, err := l.send(l.blank, &machine.ApplyConfigurationRequest{Mode: auto, Data: tooNew})
	assertStatus(t, err, codes.Unknown, `failed to parse config: "HostnameConfig" "v1alpha1": not registered`)
}

func TestALiveChangeAppliesAndItsDiffQuotesSecrets(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	changed := l.patch(l.worker.MachineConfig(), addLabel)
	reply, err := l.send(l.worker, &machine.ApplyConfigurationRequest{Mode: auto, DryRun: true, Data: changed})
	require.NoError(t, err)
	assert.Contains(t, reply.ModeDetails, l.bundle().Cluster.Secret)

	assert.Equal(t, noReboot, l.apply(l.worker, auto, changed).Mode)
	assert.Equal(t, changed, l.worker.MachineConfig())
	assert.Equal(t, "a", l.cluster.Kubernetes().Nodes()[3].Labels["rack"])
	assert.Equal(t, []talossim.Mutation{{Node: l.worker, Method: "ApplyConfiguration", Detail: "NO_REBOOT"}}, l.Mutations())
}

func TestAChangeThatNeedsARebootIsRefusedOrReboots(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	changed, before := l.patch(l.worker.MachineConfig(), addFile), l.bootID(worker1)
	_, err := l.send(l.worker, &machine.ApplyConfigurationRequest{Mode: noReboot, Data: changed})
	require.ErrorContains(t, err, "InvalidArgument desc = this config change can't be applied in immediate mode\ndiff:\n--- a\n+++ b\n")

	assert.Equal(t, reboot, l.apply(l.worker, auto, changed).Mode)
	l.awaitReboot(worker1, before)
	assert.Equal(t, changed, l.worker.MachineConfig())
}

func TestAStagedConfigWaitsForTheNextBoot(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	running := l.worker.MachineConfig()
	changed := l.patch(running, addFile)
	assert.Equal(t, "Staged configuration to be applied after the next reboot", l.apply(l.worker, staged, changed).ModeDetails)
	assert.Equal(t, running, l.worker.MachineConfig())
	saved, err := safe.StateGetByID[*config.MachineConfig](t.Context(), l.admin(worker1).COSI, config.PersistentID)
	require.NoError(t, err)
	raw, err := saved.Provider().Bytes()
	require.NoError(t, err)
	assert.Equal(t, changed, raw)

	l.worker.Reboot()
	assert.Equal(t, changed, l.worker.MachineConfig())
	assert.Equal(t, []string{"v1alpha1"}, l.ids(l.admin(worker1), "config", "MachineConfigs.config"))
}

func TestATriedConfigIsReverted(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	running := l.worker.MachineConfig()
	changed := l.patch(running, addLabel)
	l.apply(l.worker, try, changed)
	assert.Equal(t, changed, l.worker.MachineConfig())
	l.worker.Reboot()
	assert.Equal(t, running, l.worker.MachineConfig(), "it was never saved")

	_, err := l.send(l.worker, &machine.ApplyConfigurationRequest{Mode: try, Data: changed, TryModeTimeout: durationpb.New(time.Millisecond)})
	require.NoError(t, err)
	l.eventually("reverted", func() bool { return bytes.Equal(running, l.worker.MachineConfig()) })
}

func TestTheNewestTalosKeepsUnknownDocumentsAndNeverReboots(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "v1.14.0")
	changed := append(l.patch(l.worker.MachineConfig(), addFile), newerKind...)
	assert.Equal(t, codes.Unimplemented, status.Code(errOf(l.send(l.worker, &machine.ApplyConfigurationRequest{Data: changed}))))
	assert.Equal(t, noReboot, l.apply(l.worker, auto, changed).Mode)
	assert.Equal(t, changed, l.worker.MachineConfig())
	_, err := safe.StateGetByID[*config.MachineConfig](t.Context(), l.admin(worker1).COSI, config.ActiveID)
	require.ErrorContains(t, err, "not registered", "served raw, so the typed loader chokes")
}

func TestALostReplyHidesAMutationThatHappened(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.OnMutation(func(talossim.Mutation) talossim.Reply { return talossim.Lose })
	changed := l.patch(l.worker.MachineConfig(), addLabel)
	assert.Equal(t, codes.Unavailable, status.Code(errOf(l.send(l.worker, &machine.ApplyConfigurationRequest{Mode: auto, Data: changed}))))
	assert.Equal(t, changed, l.worker.MachineConfig())
	assert.Len(t, l.Mutations(), 1)
}
