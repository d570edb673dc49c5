package talossim

import (
	"cmp"
	"context"
	"strconv"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

// machineService answers for the node in each call's context.
type machineService struct {
	machine.UnimplementedMachineServiceServer
}

// answer derives a reply from the node that a call is for.
func answer[T any](ctx context.Context, derive func(*Node) T) T {
	n := callOf(ctx).node

	return read(n.fleet, func() T { return derive(n) })
}

// controlPlaneOf is the cluster of the node that a call is for, if that is a control plane.
func controlPlaneOf(ctx context.Context, api string) (*Cluster, error) {
	c := answer(ctx, func(n *Node) *Cluster {
		if n.role != ControlPlane {
			return nil
		}

		return n.cluster
	})
	if c == nil {
		return nil, status.Errorf(codes.Unimplemented, "%s is only available on control plane nodes", api)
	}

	return c, nil
}

func (machineService) Version(ctx context.Context, _ *emptypb.Empty) (*machine.VersionResponse, error) {
	return &machine.VersionResponse{Messages: []*machine.Version{answer(ctx, func(n *Node) *machine.Version {
		v := &machine.Version{
			Version: &machine.VersionInfo{
				Tag: n.release.tag, Sha: seed(n.release.tag).hex("commit", 4), GoVersion: "go1.26.1", Os: "linux", Arch: n.hardware.arch,
			},
			Platform: &machine.PlatformInfo{Name: n.platform, Mode: "metal"},
		}
		if n.platform != metalPlatform {
			v.Platform.Mode = "cloud"
		}
		if n.cluster != nil {
			v.Features = &machine.FeaturesInfo{Rbac: n.enforcesRoles()}
		}

		return v
	})}}, nil
}

func (machineService) Hostname(ctx context.Context, _ *emptypb.Empty) (*machine.HostnameResponse, error) {
	name := cmp.Or(answer(ctx, (*Node).shortName), "(none)")

	return &machine.HostnameResponse{Messages: []*machine.Hostname{{Hostname: name}}}, nil
}

func (machineService) Memory(ctx context.Context, _ *emptypb.Empty) (*machine.MemoryResponse, error) {
	return &machine.MemoryResponse{Messages: []*machine.Memory{{Meminfo: answer(ctx, func(n *Node) *machine.MemInfo {
		total := n.hardware.usableKiB()
		used := uint64(200 << 10)
		if n.cluster != nil {
			used = total / 100 * (20 + n.hardware.seed.number("memory")%40)
		}
		cached := (total - used) / 4

		return &machine.MemInfo{
			Memtotal: total, Memavailable: total - used, Memfree: total - used - cached, Cached: cached, Active: used, Inactive: cached,
		}
	})}}}, nil
}

func (machineService) CPUInfo(ctx context.Context, _ *emptypb.Empty) (*machine.CPUInfoResponse, error) {
	h := answer(ctx, func(n *Node) hardware { return n.hardware })
	var cpus []*machine.CPUInfo
	for i := range h.threads {
		cpu := &machine.CPUInfo{Processor: i, BogoMips: 108}
		if h.arch == "amd64" { // an ARM kernel tells next to nothing
			cpu = &machine.CPUInfo{
				Processor: i, VendorId: h.cpuVendorID, ModelName: h.cpu, CpuMhz: float64(h.megahertz), BogoMips: 2 * float64(h.megahertz),
				PhysicalId: "0", Siblings: h.threads, CoreId: strconv.Itoa(int(i % h.cores)), CpuCores: h.cores,
				Flags: []string{"fpu", "sse4_2", "aes", "avx2"},
			}
		}
		cpus = append(cpus, cpu)
	}

	return &machine.CPUInfoResponse{Messages: []*machine.CPUsInfo{{CpuInfo: cpus}}}, nil
}

func (machineService) Kubeconfig(_ *emptypb.Empty, stream grpc.ServerStreamingServer[common.Data]) error {
	c, err := controlPlaneOf(stream.Context(), "kubeconfig")
	if err != nil {
		return err
	}
	archive, err := c.kubeconfigArchive()
	if err != nil {
		return err
	}

	return stream.Send(&common.Data{Bytes: archive})
}
