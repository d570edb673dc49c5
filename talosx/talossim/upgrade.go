package talossim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
)

// Upgrade is the older API, which every version serves. Once it has answered, a failure shows only in the version that boots.
func (machineService) Upgrade(ctx context.Context, req *machine.UpgradeRequest) (*machine.UpgradeResponse, error) {
	image := req.GetImage()
	err := mutate(ctx, func(n *Node) (effect, error) {
		if _, installs := n.fleet.systemIn(image); !installs || !n.fleet.publishes(image) {
			return effect{}, fmt.Errorf("error validating installer image %q: %w", image, errImageNotFound(image))
		}
		unchecked := req.GetForce() || (req.GetPreserve() && n.release.preserveSkipsEtcdCheck())
		wipes := n.release.minor < minorKeepsEphemeral && !req.GetPreserve()
		if n.role == ControlPlane && !unchecked {
			if err := n.cluster.etcd.checkForUpgrade(wipes); err != nil {
				return effect{}, fmt.Errorf("error validating etcd for upgrade: %w", err)
			}
		}
		if n.busy() {
			return effect{}, nil
		}
		if req.GetForce() || req.GetPreserve() {
			n.fleet.violate("%s was upgraded with Force or Preserve, which can skip the check of etcd", n.hostname)
		}

		return effect{detail: image, then: n.beginUpgrade(image, req.GetStage(), wipes, req.GetRebootMode() == machine.UpgradeRequest_DEFAULT)}, nil
	})

	return &machine.UpgradeResponse{Messages: []*machine.Upgrade{{Ack: "Upgrade request received", ActorId: newActorID()}}}, err
}

// checkForUpgrade lets a lone member pass, although etcd will be down, unless it is to leave.
func (e *etcdCluster) checkForUpgrade(leaves bool) error {
	switch {
	case !e.hasQuorum():
		return errNoLeader
	case len(e.members) == 1 && leaves:
		return errors.New("only 1 etcd member found; assuming this is not an HA setup and refusing to upgrade; " +
			"if this is a single-node cluster, use --preserve to upgrade")
	case len(e.members) == 2:
		return fmt.Errorf("etcd member count(%d) is insufficient to maintain quorum if upgrade commences", len(e.members))
	}
	if i := slices.IndexFunc(e.members, func(m *etcdMember) bool { return !m.votes() }); i >= 0 {
		return fmt.Errorf("etcd member %016x is not healthy; all members must be healthy to perform an upgrade: %w",
			e.members[i].id, context.DeadlineExceeded)
	}

	return nil
}

// beginUpgrade reboots the node whether or not the steps before succeed.
func (n *Node) beginUpgrade(image string, staged, wipes, kexec bool) []step {
	n.stopping = runtime.MachineStageUpgrading
	install := func() {
		if !staged && !n.drainItself() {
			return
		}
		if wipes {
			n.giveUpEphemeral(image)
		}
		_ = n.runInstaller(image, true) // nobody is told
	}

	return append([]step{{when: func() bool { return !n.fault.HoldsInstaller }, do: install}}, n.restartSteps(kexec)...)
}

// giveUpEphemeral is what Talos did before 1.8: it left etcd, and asked for a wipe that later installers ignore.
func (n *Node) giveUpEphemeral(image string) {
	if n.etcd != nil && n.leaveEtcd() == nil {
		n.fleet.violate("%s left etcd for its upgrade from Talos %s", n.label(), n.release.tag)
	}
	if next, _ := n.fleet.systemIn(image); next.release.minor < minorKeepsEphemeral {
		n.fleet.violate("EPHEMERAL of %s was wiped by its upgrade from Talos %s", n.label(), n.release.tag)
		n.dropEtcdData()
		n.images = nil
	}
}
