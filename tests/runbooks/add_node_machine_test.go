package runbooks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
	"talos-manager/talosx/talossim"
)

var (
	usbStick    = talossim.Disk{Name: "sda", Size: 16 << 30, Model: "Pocket Stick", USB: true}
	opticalDisc = talossim.Disk{Name: "sr0", Size: 4 << 30, CDROM: true, ReadOnly: true}
	innerDisk   = talossim.Disk{Name: "nvme0n1", Size: 512 << 30, Model: "Inner SSD"}
	dataDisk    = talossim.Disk{Name: "sdb", Size: 4096 << 30, Model: "Big Platter"}
)

func newRigWithDisks(t *testing.T, disks ...talossim.Disk) *rig {
	t.Helper()

	return newRig(t, rigSpec{workers: 1, blank: 1, blankNode: func(_ int, spec *talossim.NodeSpec) { spec.Disks = disks }})
}

// startedOnly approves an intent and kills its runner before the first step, so that it is not planned again.
func (r *rig) startedOnly(id string) {
	r.t.Helper()

	r.runUntil(id, "before configure 1")
	require.Equal(r.t, intent.Running, r.intent(id).State)
}

func TestTheInnerDiskIsChosenOverTheStickThatWasBooted(t *testing.T) {
	t.Parallel()

	r := newRigWithDisks(t, usbStick, opticalDisc, innerDisk)
	record := r.run(r.assign(intent.NewNode{Role: "worker"}))

	assert.Equal(t, "/dev/nvme0n1", record.Plan.Nodes[0].Disk)
	assert.Contains(t, record.Steps[len(record.Steps)-1].Message, "from /dev/nvme0n1")
}

func TestThePlanAsksForTheDisk(t *testing.T) {
	t.Parallel()

	for name, tc := range map[string]struct {
		disks       []talossim.Disk
		named, want string
		choices     []string
	}{
		"among several":          {[]talossim.Disk{innerDisk, dataDisk}, "", "several disks", []string{"/dev/nvme0n1", "/dev/sdb"}},
		"with only a stick":      {[]talossim.Disk{usbStick, opticalDisc}, "", "only USB, optical or read-only", []string{"/dev/sda"}},
		"if it is not there":     {[]talossim.Disk{dataDisk}, "/dev/sdz", "no disk /dev/sdz", []string{"/dev/sdb"}},
		"if it can only be read": {[]talossim.Disk{dataDisk, opticalDisc}, "/dev/sr0", "cannot write", []string{"/dev/sdb"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRigWithDisks(t, tc.disks...)
			id := r.assign(intent.NewNode{Role: "worker", InstallDisk: tc.named})
			question := onlyBlocker(t, r.draft(id))
			assert.Equal(t, "install_disk", question.Param)
			assert.Contains(t, question.Message, tc.want)
			require.ElementsMatch(t, tc.choices, answersTo(question))
			assert.Regexp(t, `\(\w+ \w+, [\d.]+ [GT]B, serial `, question.Choices[0].Label)

			r.act(id, "cancel")
			answer := tc.choices[len(tc.choices)-1]
			assert.Equal(t, answer, r.run(r.assign(intent.NewNode{Role: "worker", InstallDisk: answer})).Plan.Nodes[0].Disk)
		})
	}
}

func TestAnEarlierInstallIsWarnedOfAndCaughtAfterwards(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 1, blankNode: func(_ int, spec *talossim.NodeSpec) {
		spec.Disks, spec.Version, spec.Schematic = []talossim.Disk{usbStick, innerDisk}, "v1.13.2", gpuSchematic
	}})
	require.NoError(t, r.BootCluster(talossim.ClusterSpec{Name: "former"}).Join(r.blank[0], talossim.Worker, ""))
	r.blank[0].Reset()

	record, err := r.try(r.assign(intent.NewNode{Role: "worker", Schematic: storageSchematic}))
	require.Error(t, err)
	assert.Contains(t, allWarnings(*record.Plan), "already has Talos on /dev/sda")
	assert.Equal(t, intent.Failed, record.State)
	assert.Contains(t, record.Error, "runs Talos v1.13.2 and not v1.13.9")
	assert.Contains(t, record.Error, gpuSchematic+" and not "+storageSchematic)
	assert.Regexp(t, `runs from /dev/sda .* and not from /dev/nvme0n1`, record.Error)
}

func TestANodeIsFoundAtItsNewAddressThoughTheReplyWasLost(t *testing.T) {
	t.Parallel()

	for name, address := range map[string]string{"in its network": rigAddress(29), "in another": "127.31.0.5"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRig(t, rigSpec{workers: 1, blank: 1})
			node := r.blank[0]
			machine := r.machine(node)
			require.NoError(t, node.MoveOnConfigure(address))
			r.Fleet.OnMutation(func(talossim.Mutation) talossim.Reply { return talossim.Lose })

			record := r.run(r.assign(intent.NewNode{Role: "worker"}))
			assert.Equal(t, []string{"ApplyConfiguration " + node.Serial()}, r.mutations())
			assert.Contains(t, record.Steps[1].Message, "to "+address)
			assert.Equal(t, address, r.owner.Machine(machine).Address)
		})
	}
}

func TestAHostThatTakesTheOldAddressNeverGetsTheConfig(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 2})
	node, stranger := r.blank[0], r.blank[1]
	id := r.assign(intent.NewNode{Role: "worker"})
	r.runUntil(id, "just after ApplyConfiguration 1")
	require.NoError(t, r.Fleet.Swap(node, stranger))

	r.run(id)
	assert.Equal(t, []string{"ApplyConfiguration " + node.Serial()}, r.mutations())
	assert.Nil(t, stranger.Cluster())
}

func TestADifferentHostAtThePlannedAddressStopsTheRun(t *testing.T) {
	t.Parallel()

	r := newRig(t, rigSpec{workers: 1, blank: 2})
	id := r.assign(intent.NewNode{Role: "worker"})
	r.startedOnly(id)
	require.NoError(t, r.Fleet.Swap(r.blank[0], r.blank[1]))

	record, err := r.try(id)
	require.Error(t, err)
	assert.Contains(t, record.Error, "a different host answers")
	assert.Zero(t, r.Fleet.Calls()["/machine.MachineService/ApplyConfiguration"])
}

func TestNothingIsSentThatWasNotApproved(t *testing.T) {
	t.Parallel()

	for name, change := range map[string]func(*rig){
		"a new patch":       func(r *rig) { r.savePatch("late", mirrorPatch, nil) },
		"a changed pattern": func(r *rig) { r.patchByHand(r.sim.Workers()[0], mirrorPatch) },
		"a pulled disk":     func(r *rig) { require.NoError(r.t, r.blank[0].RemoveDisk(innerDisk.Name)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			r := newRigWithDisks(t, usbStick, innerDisk)
			id := r.assign(intent.NewNode{Role: "worker"})
			r.startedOnly(id)
			change(r)

			record, err := r.try(id)
			require.Error(t, err)
			assert.Contains(t, record.Error, "the approved plan no longer holds")
			assert.NotContains(t, r.mutations(), "ApplyConfiguration "+r.blank[0].Serial())
		})
	}
}
