package talossim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc"
)

// Dark reports whether the machine is off for good: a reset erased Talos or did not ask for a reboot, or it cannot boot.
func (n *Node) Dark() bool { return read(n.fleet, func() bool { return n.phase == phaseDark }) }

func (machineService) Reboot(ctx context.Context, req *machine.RebootRequest) (*machine.RebootResponse, error) {
	err := mutate(ctx, func(n *Node) (effect, error) {
		kexec := req.GetMode() == machine.RebootRequest_DEFAULT
		rescues := !kexec && n.fault.HangsOnReboot && n.stopping == runtime.MachineStageRebooting
		if n.busy() && !rescues {
			return effect{}, nil
		}
		n.stopping = runtime.MachineStageRebooting

		return effect{detail: req.GetMode().String(), then: n.restartSteps(kexec)}, nil
	})

	return &machine.RebootResponse{Messages: []*machine.Reboot{{ActorId: newActorID()}}}, err
}

func (machineService) Read(req *machine.ReadRequest, stream grpc.ServerStreamingServer[common.Data]) error {
	file := map[string]func(*Node) string{"/proc/sys/kernel/random/boot_id": (*Node).bootID, "/proc/cmdline": (*Node).cmdline}[req.GetPath()]
	if file == nil {
		return fmt.Errorf("stat %s: no such file or directory", req.GetPath())
	}

	return stream.Send(&common.Data{Bytes: []byte(answer(stream.Context(), file) + "\n")})
}

func newActorID() string { return seed(randomBytes(16)).uuid("actor") }

// busy nodes acknowledge a reboot or reset, and drop it.
func (n *Node) busy() bool { return n.stopping != runtime.MachineStageUnknown }

func (n *Node) beginReboot() []step {
	n.stopping = runtime.MachineStageRebooting

	return n.restartSteps(true)
}

func (n *Node) restartSteps(kexec bool) []step {
	return []step{
		{when: func() bool { return !kexec || !n.fault.HangsOnReboot }, do: n.powerOff},
		{when: func() bool { return !n.fault.NeverReturns }, do: n.powerOn},
	}
}

func (n *Node) powerOff() {
	n.phase, n.stopping, n.installsFor = phaseOff, runtime.MachineStageUnknown, nil
}

// powerOn boots into the saved configuration, or without one into maintenance mode.
func (n *Node) powerOn() {
	if n.refused {
		n.fleet.violate("%s is locked out of its disk: Secure Boot refuses the signature of its boot loader", n.label())
		n.phase = phaseDark

		return
	}
	n.newBoot()
	if n.cluster == nil && n.config == nil {
		n.phase = phaseUp

		return
	}
	n.startUp()
}

// startUp gets nowhere without STATE, which has the configuration, and no further than the API without EPHEMERAL.
func (n *Node) startUp() {
	n.registered, n.phase = false, phaseOff
	n.run(slices.Concat([]step{
		{when: func() bool { return !n.isLocked(stateVolume) && n.canStartAPI() }, do: n.startAPI},
		{when: func() bool { return !n.isLocked(ephemeralVolume) }, do: func() { n.phase = phaseUp }},
	}, n.joinSteps())...)
}

// boot is a switch's restart, which takes no time.
func (n *Node) boot() {
	n.newBoot()
	if n.cluster == nil {
		n.config = nil
	}
	n.phase, n.stopping = phaseUp, runtime.MachineStageUnknown
	if n.isLocked(stateVolume) || n.isLocked(ephemeralVolume) {
		n.startUp()
	} else {
		n.run(n.joinSteps()...)
	}
	n.startPodsAtOnce()
	n.settle()
}

// asIfAlways spares a switch the consequences that the same change would have if a client made it.
func (n *Node) asIfAlways() {
	if n.etcdVersion = n.wantedEtcd(); n.etcd != nil {
		n.etcd.minor, n.seat.minor = min(n.etcd.minor, n.etcdVersion.Minor), n.etcdVersion.Minor
	}
}

func (n *Node) newBoot() {
	n.boots++
	n.bootedAt = time.Now()
	n.everHeld, n.extraLog, n.leftEtcd, n.pods = nil, nil, false, nil
	n.installer, n.installsFor, n.etcdGaveUp = nil, nil, false
	n.extensionsUp = false
	kernelArgs := n.kernelArgs
	n.bootDefaultEntry()
	n.loadSavedConfig()
	if n.cluster != nil && n.config != nil {
		if !slices.Equal(kernelArgs, n.kernelArgs) {
			n.takeAddresses(n.config)
		}
		n.openVolumes(true)
		n.reportLocks()
	}
	n.etcdVersion = n.wantedEtcd()
	n.kubeletDown = n.cluster != nil && n.kubeletCrashes()
}

// canStartAPI is false for a worker until a control plane signs its certificate.
func (n *Node) canStartAPI() bool {
	c := n.cluster
	if c == nil {
		if n.config.role() == ControlPlane {
			return true
		}
		c = n.fleet.clusterOf(n.config)
	}

	return n.role == ControlPlane || (c != nil && c.trusts(n.config) && slices.ContainsFunc(c.controlPlanes, (*Node).alive))
}

func (n *Node) startAPI() {
	if n.cluster == nil && !n.enrol() {
		n.run()

		return
	}
	n.phase = phaseBooting
}

// joinSteps are what the node still has to do to be a full member. A new control plane can be
// Ready in Kubernetes while it is still a learner.
func (n *Node) joinSteps() (steps []step) {
	if n.cluster == nil && n.config == nil {
		return nil
	}
	controlPlane := n.role == ControlPlane || (n.cluster == nil && n.config.role() == ControlPlane)
	if controlPlane && n.etcd == nil {
		steps = append(steps, step{when: n.canJoinEtcd, do: n.joinEtcdAsLearner})
	}
	if !n.registered {
		steps = append(steps, step{when: n.canRegister, do: n.joinKubernetes})
	}
	if controlPlane && (n.seat == nil || n.seat.learner) {
		steps = append(steps, step{
			when: func() bool { return n.runsEtcd() && n.etcd.hasQuorum() },
			do:   func() { n.seat.learner = false },
		})
	}

	return steps
}
