package talosx

import (
	"context"
	"net/netip"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/sourcegraph/conc/pool"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx/internal/apid"
)

// Role is a node's part in its cluster. It is "" in maintenance mode.
type Role string

// The roles of a node.
const (
	ControlPlane Role = "controlplane"
	Worker       Role = "worker"
)

// Node is what a node says about itself. What it does not know is left empty.
type Node struct {
	// Hostname is the FQDN, as in a provisioned node's certificate.
	Hostname       string `json:"hostname"`
	KubernetesName string `json:"kubernetes_name"`
	// UUID is as claimed, in lower case: see UsableUUID.
	UUID         string `json:"uuid"`
	Serial       string `json:"serial"`
	Manufacturer string `json:"manufacturer"`
	Product      string `json:"product"`
	// Version is like "v1.13.9". Talos 1.8 and 1.9 do not tell it in maintenance mode.
	Version string `json:"version"`
	Role    Role   `json:"role"`
	// Stage is like "maintenance", "booting" or "running". Ready refers to that stage: a rebooting node can be ready.
	Stage string `json:"stage"`
	Ready bool   `json:"ready"`
	// MACs are those of the physical links, sorted.
	MACs []string `json:"macs,omitempty"`
	// Addresses are the node's own, sorted: no VIPs, and nothing link-local or on the loopback or a pod network's links.
	Addresses []netip.Addr `json:"addresses,omitempty"`
	// Overlay are those of Addresses that belong to KubeSpan, SideroLink, Tailscale or WireGuard.
	Overlay []netip.Addr `json:"overlay,omitempty"`
	// VIPs are the shared addresses that the node holds now.
	VIPs []netip.Addr `json:"vips,omitempty"`
}

// nodeResources are the answers that make up a Node. Any may be missing.
type nodeResources struct {
	networkResources
	version     string
	system      *hardware.SystemInformation
	hostname    *network.HostnameStatus
	status      *runtime.MachineStatus
	machineType *config.MachineType
	nodename    *k8s.Nodename
}

func readNode(ctx context.Context, conn *apid.Conn, mode Mode) (*Node, error) {
	ctx, cancel := conn.WithTimeout(ctx)
	defer cancel()

	var r nodeResources
	b := &batch{conn: conn, anonymous: mode == Maintenance, pool: pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()}
	b.run(func(ctx context.Context) (err error) {
		r.version, err = readVersion(ctx, conn)
		return err
	})
	get(b, &r.system, hardware.NamespaceName, hardware.SystemInformationType, hardware.SystemInformationID)
	get(b, &r.hostname, network.NamespaceName, network.HostnameStatusType, network.HostnameID)
	get(b, &r.status, runtime.NamespaceName, runtime.MachineStatusType, runtime.MachineStatusID)
	list(b, &r.links, network.NamespaceName, network.LinkStatusType)
	list(b, &r.addresses, network.NamespaceName, network.AddressStatusType)
	if mode == Provisioned {
		get(b, &r.machineType, config.NamespaceName, config.MachineTypeType, config.MachineTypeID)
		get(b, &r.nodename, k8s.NamespaceName, k8s.NodenameType, k8s.NodenameID)
		get(b, &r.inKubernetes, network.NamespaceName, network.NodeAddressType,
			network.FilteredNodeAddressID(network.NodeAddressCurrentID, k8s.NodeAddressFilterOnlyK8s))
		list(b, &r.requested, network.ConfigNamespaceName, network.AddressSpecType)
	}
	if err := b.pool.Wait(); err != nil {
		return nil, err
	}
	return r.node(), nil
}

func (r *nodeResources) node() *Node {
	node := &Node{Version: apid.Clean(r.version), MACs: r.macs(), VIPs: r.vips()}
	node.Addresses, node.Overlay = r.ownAddresses()
	if r.system != nil {
		system := r.system.TypedSpec()
		node.UUID = apid.Clean(strings.ToLower(system.UUID))
		node.Serial = apid.Clean(system.SerialNumber)
		node.Manufacturer = apid.Clean(system.Manufacturer)
		node.Product = apid.Clean(system.ProductName)
	}
	if r.hostname != nil {
		node.Hostname = apid.Clean(r.hostname.TypedSpec().FQDN())
	}
	if r.status != nil {
		node.Stage, node.Ready = r.status.TypedSpec().Stage.String(), r.status.TypedSpec().Status.Ready
	}
	if r.machineType != nil {
		node.Role = roleOf(r.machineType.MachineType())
	}
	if r.nodename != nil {
		node.KubernetesName = apid.Clean(r.nodename.TypedSpec().Nodename)
	}
	return node
}

func roleOf(machineType machine.Type) Role {
	switch {
	case machineType.IsControlPlane():
		return ControlPlane
	case machineType == machine.TypeWorker:
		return Worker
	default:
		return ""
	}
}

func readVersion(ctx context.Context, conn *apid.Conn) (string, error) {
	reply, err := apid.Call(ctx, conn, func(ctx context.Context, channel grpc.ClientConnInterface) (*machineapi.VersionResponse, error) {
		return machineapi.NewMachineServiceClient(channel).Version(ctx, &emptypb.Empty{})
	})
	if messages := reply.GetMessages(); len(messages) > 0 {
		return messages[0].GetVersion().GetTag(), nil
	}
	if FailureOf(err) != Unsupported {
		return "", err
	}

	// Before 1.13, maintenance mode refuses the call. From 1.10 there is a resource instead.
	version, err := apid.Get[*runtime.Version](ctx, conn, runtime.NamespaceName, runtime.VersionType, "version")
	if err != nil {
		return "", err
	}
	return version.TypedSpec().Version, nil
}

// batch runs reads concurrently, and fails with the first that says more than "there is no such thing".
type batch struct {
	conn *apid.Conn
	pool *pool.ContextPool
	// anonymous callers take what they are given. To a credential, a denial is worth reporting.
	anonymous bool
}

func (b *batch) run(read func(context.Context) error) {
	b.pool.Go(func(ctx context.Context) error {
		err := read(ctx)
		if failure := FailureOf(err); apid.IsNotFound(err) || failure == Unsupported || failure == Denied && b.anonymous {
			return nil
		}
		return err
	})
}

func get[T resource.Resource](b *batch, into *T, namespace, kind, id string) {
	b.run(func(ctx context.Context) (err error) {
		*into, err = apid.Get[T](ctx, b.conn, namespace, kind, id)
		return err
	})
}

func list[T resource.Resource](b *batch, into *[]T, namespace, kind string) {
	b.run(func(ctx context.Context) (err error) {
		*into, err = apid.List[T](ctx, b.conn, namespace, kind)
		return err
	})
}
