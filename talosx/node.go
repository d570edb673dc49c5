package talosx

import (
	"context"
	"net/netip"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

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

// nodeAnswers are the answers that make up a Node. A snapshot reuses them.
type nodeAnswers struct {
	version      *answer[*machineapi.Version]
	system       *answer[*hardware.SystemInformation]
	hostname     *answer[*network.HostnameStatus]
	status       *answer[*runtime.MachineStatus]
	machineType  *answer[*config.MachineType]
	nodename     *answer[*k8s.Nodename]
	links        *answer[[]*network.LinkStatus]
	addresses    *answer[[]*network.AddressStatus]
	requested    *answer[[]*network.AddressSpec]
	inKubernetes *answer[*network.NodeAddress]
}

func readNode(ctx context.Context, conn *apid.Conn, mode Mode) (*Node, error) {
	r := newReading(ctx, conn, mode)
	defer r.close()
	return askNode(r).node(r)
}

func askNode(r *reading) *nodeAnswers {
	a := &nodeAnswers{
		version:   ask(r, func() (*machineapi.Version, error) { return readVersion(r) }),
		system:    get[*hardware.SystemInformation](r, hardware.NamespaceName, hardware.SystemInformationType, hardware.SystemInformationID),
		hostname:  get[*network.HostnameStatus](r, network.NamespaceName, network.HostnameStatusType, network.HostnameID),
		status:    get[*runtime.MachineStatus](r, runtime.NamespaceName, runtime.MachineStatusType, runtime.MachineStatusID),
		links:     list[*network.LinkStatus](r, network.NamespaceName, network.LinkStatusType),
		addresses: list[*network.AddressStatus](r, network.NamespaceName, network.AddressStatusType),
	}
	if r.mode == Maintenance {
		a.machineType, a.nodename = nothing[*config.MachineType](), nothing[*k8s.Nodename]()
		a.requested, a.inKubernetes = nothing[[]*network.AddressSpec](), nothing[*network.NodeAddress]()
		return a
	}
	a.machineType = get[*config.MachineType](r, config.NamespaceName, config.MachineTypeType, config.MachineTypeID)
	a.nodename = get[*k8s.Nodename](r, k8s.NamespaceName, k8s.NodenameType, k8s.NodenameID)
	a.requested = list[*network.AddressSpec](r, network.ConfigNamespaceName, network.AddressSpecType)
	a.inKubernetes = get[*network.NodeAddress](r, network.NamespaceName, network.NodeAddressType,
		network.FilteredNodeAddressID(network.NodeAddressCurrentID, k8s.NodeAddressFilterOnlyK8s))
	return a
}

// check returns the first failure that is more than a withheld answer, without waiting for the rest.
// Anonymous callers take what they are given, but a credential that is given nothing is told why.
func (a *nodeAnswers) check(r *reading) error {
	outcomes := []outcome{
		a.version, a.system, a.hostname, a.status, a.machineType, a.nodename, a.links, a.addresses, a.requested, a.inKubernetes,
	}
	failures := make(chan error, len(outcomes))
	for _, o := range outcomes {
		r.running.Go(func() { failures <- o.failure() })
	}

	var denial error
	accepted := r.mode == Maintenance
	for range outcomes {
		switch err := <-failures; {
		case err == nil:
			accepted = true
		case !withheld(err):
			return err
		case FailureOf(err) == Denied:
			denial = err
		}
	}
	if accepted {
		return nil
	}
	return denial
}

func (a *nodeAnswers) node(r *reading) (*Node, error) {
	if err := a.check(r); err != nil {
		return nil, err
	}
	held, board := a.network(), a.board()
	node := &Node{
		UUID: board.UUID, Serial: board.Serial, Manufacturer: board.Manufacturer, Product: board.Product,
		Version: apid.Clean(a.version.wait().GetVersion().GetTag()), Role: a.role(), MACs: held.macs(), VIPs: held.vips(),
	}
	node.Addresses, node.Overlay = held.ownAddresses()
	if hostname := a.hostname.wait(); hostname != nil {
		node.Hostname = apid.Clean(hostname.TypedSpec().FQDN())
	}
	if status := a.status.wait(); status != nil {
		node.Stage, node.Ready = status.TypedSpec().Stage.String(), status.TypedSpec().Status.Ready
	}
	if nodename := a.nodename.wait(); nodename != nil {
		node.KubernetesName = apid.Clean(nodename.TypedSpec().Nodename)
	}
	return node, nil
}

func (a *nodeAnswers) network() *networkResources {
	return &networkResources{links: a.links.wait(), addresses: a.addresses.wait(), requested: a.requested.wait(), inKubernetes: a.inKubernetes.wait()}
}

// board is empty without SMBIOS.
func (a *nodeAnswers) board() Hardware {
	system := a.system.wait()
	if system == nil {
		return Hardware{}
	}
	spec := system.TypedSpec()
	return Hardware{
		Manufacturer: apid.Clean(spec.Manufacturer), Product: apid.Clean(spec.ProductName),
		Serial: apid.Clean(spec.SerialNumber), UUID: apid.Clean(strings.ToLower(spec.UUID)),
	}
}

func (a *nodeAnswers) role() Role {
	if machineType := a.machineType.wait(); machineType != nil {
		return roleOf(machineType.MachineType())
	}
	return ""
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

func readVersion(r *reading) (*machineapi.Version, error) {
	reply := call(r, machineapi.MachineServiceClient.Version)
	if err := reply.failure(); FailureOf(err) != Unsupported {
		return first(reply.wait().GetMessages()), err
	}

	// Before 1.13, maintenance mode refuses the call. From 1.10 there is a resource instead.
	version, err := apid.Get[*runtime.Version](r.ctx, r.conn, runtime.NamespaceName, runtime.VersionType, "version")
	if err != nil {
		return nil, err
	}
	return &machineapi.Version{Version: &machineapi.VersionInfo{Tag: version.TypedSpec().Version}}, nil
}
