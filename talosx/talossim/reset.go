package talossim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"talos-manager/kubex/kubesim"
)

// separateVolumes may be partitions of their own from Talos 1.14. Here they always act as such.
var separateVolumes = []string{"ETCD", "CRI", "KUBELET", "LOG"}

// wipe is what a reset erases from the system disk.
type wipe struct {
	disk   bool
	labels []string
}

func (w wipe) erases(label string) bool { return w.disk || slices.Contains(w.labels, label) }

func (w wipe) String() string {
	if w.disk {
		return "the whole disk"
	}

	return cmp.Or(strings.Join(w.labels, ","), "nothing")
}

func (machineService) Reset(ctx context.Context, req *machine.ResetRequest) (*machine.ResetResponse, error) {
	err := mutate(ctx, func(n *Node) (effect, error) {
		w, err := n.planWipe(req)
		if err != nil || n.busy() {
			return effect{}, err
		}
		n.stopping = runtime.MachineStageResetting

		return effect{detail: w.String(), then: []step{{do: func() { n.reset(req, w) }}, {do: n.powerOn}}}, nil
	})

	return &machine.ResetResponse{Messages: []*machine.Reset{{ActorId: newActorID()}}}, err
}

func (n *Node) planWipe(req *machine.ResetRequest) (w wipe, err error) {
	if err := n.checkUserDisks(req.GetUserDisksToWipe()); err != nil {
		return w, err
	}
	for _, spec := range req.GetSystemPartitionsToWipe() {
		label := spec.GetLabel()
		if !n.hasVolume(label) {
			return w, fmt.Errorf("failed to get volume status with label %q: resource %s(runtime/%s@undefined) doesn't exist",
				label, block.VolumeStatusType, label)
		}
		if spec.GetWipe() {
			w.labels = append(w.labels, label)
		}
	}
	if req.GetMode() == machine.ResetRequest_USER_DISKS {
		return wipe{}, nil
	}
	w.disk = len(req.GetSystemPartitionsToWipe()) == 0 || (len(w.labels) == 0 && n.release.minor < minorWipeFlagHeeded)

	return w, nil
}

func (n *Node) hasVolume(label string) bool {
	return slices.ContainsFunc(n.partitions(), func(p partition) bool { return p.label == label }) ||
		(n.release.minor >= minorSeparateVolumes && slices.Contains(separateVolumes, label))
}

func (n *Node) checkUserDisks(paths []string) error {
	for _, path := range paths {
		switch d, ok := n.findDisk(path); {
		case !ok:
			return fmt.Errorf("reset user disk failed: device %s wasn't found", path)
		case deviceName(d.DevPath) == n.systemDisk().Name:
			return fmt.Errorf("reset user disk failed: device %s is the system disk", path)
		}
	}

	return nil
}

func (n *Node) reset(req *machine.ResetRequest, w wipe) {
	// A sequence that fails reboots the node, unwiped.
	failed := req.GetGraceful() && !n.leaveGracefully()
	n.powerOff()
	if failed {
		return
	}

	erasesTalos := w.erases("BOOT") || w.erases("EFI")
	if erasesTalos {
		n.fleet.violate("Talos was wiped off the disk of %s", n.hostname)
		n.installed = false
	}
	etcdVolume := "EPHEMERAL"
	if n.release.minor >= minorSeparateVolumes {
		etcdVolume = "ETCD"
	}
	n.strayEtcdData = !w.erases(etcdVolume) && (n.strayEtcdData || (n.etcd != nil && w.erases("STATE")))
	if w.erases(etcdVolume) {
		n.dropEtcdData()
	}
	if w.erases(ephemeralVolume) {
		delete(n.volumes, ephemeralVolume)
	}
	if w.erases("STATE") {
		n.cluster.release(n, ResetSpec{StayInEtcd: true})
		n.forgetConfig()
	}
	if erasesTalos || !req.GetReboot() {
		n.phase = phaseDark
		n.run()
	}
}

func (n *Node) leaveGracefully() bool {
	n.kubernetes().UpdateNode(n.nodename(), func(node *kubesim.Node) { node.Cordoned = true })

	return n.etcd == nil || n.leaveEtcd() == nil
}
