package talosx

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"google.golang.org/grpc"

	"talos-manager/talosx/internal/apid"
)

// maxEtcdMembers is far more than etcd can run with.
const maxEtcdMembers = 256

// ErrTooManyMembers is wrapped by the error of a list that is longer than any real cluster's.
var ErrTooManyMembers = fmt.Errorf("discovery lists more than %d members", maxEntries)

// Member is a node as Talos discovery knows it.
type Member struct {
	// Name is its name in Kubernetes.
	Name     string `json:"name"`
	Hostname string `json:"hostname"`
	Role     Role   `json:"role"`
	Version  string `json:"version"`
	// Addresses are sorted, so the first is not the main one. They include a VIP that it holds, and KubeSpan's.
	Addresses []netip.Addr `json:"addresses,omitempty"`
}

// EtcdMember is a control plane as etcd knows it.
type EtcdMember struct {
	// ID is in hex, as talosctl prints it.
	ID string `json:"id"`
	// Hostname is the short one. It is empty until the member has first started.
	Hostname string `json:"hostname"`
	Learner  bool   `json:"learner"`
	// Addresses are those of its peer and client URLs, sorted.
	Addresses []netip.Addr `json:"addresses,omitempty"`
}

// Members lists the nodes that this one has discovered.
// With discovery off the list is empty; with its service out of reach, it holds only this node.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	resources, err := apid.ListAtMost[*cluster.Member](ctx, c.conn(), cluster.NamespaceName, cluster.MemberType, maxEntries)
	if errors.Is(err, apid.ErrTooMany) {
		return nil, apid.Errorf(apid.Other, ErrTooManyMembers, "%s: %v", c.conn(), ErrTooManyMembers)
	}
	if err != nil {
		return nil, err
	}
	members := make([]Member, 0, len(resources))
	for _, member := range resources {
		spec := member.TypedSpec()
		_, version, _ := strings.Cut(spec.OperatingSystem, "(") // "Talos (v1.13.9)"
		members = append(members, Member{
			Name:      apid.Clean(member.Metadata().ID()),
			Hostname:  apid.Clean(spec.Hostname),
			Role:      roleOf(spec.MachineType),
			Version:   apid.Clean(strings.TrimSuffix(version, ")")),
			Addresses: apid.SortedAddresses(spec.Addresses),
		})
	}
	return members, nil
}

// EtcdMembers lists the members of etcd. On a worker it is Unsupported, and before bootstrap it is Hung.
// Without a leader it fails.
func (c *Client) EtcdMembers(ctx context.Context) ([]EtcdMember, error) {
	return readEtcdMembers(ctx, c.conn())
}

func readEtcdMembers(ctx context.Context, conn *apid.Conn) ([]EtcdMember, error) {
	reply, err := apid.Call(ctx, conn, func(ctx context.Context, channel grpc.ClientConnInterface) (*machineapi.EtcdMemberListResponse, error) {
		// Asked locally, the node need not find or reach the other members first.
		return machineapi.NewMachineServiceClient(channel).EtcdMemberList(ctx, &machineapi.EtcdMemberListRequest{QueryLocal: true}, conn.ModestReply())
	})
	if err != nil {
		return nil, err
	}
	var members []EtcdMember
	for _, message := range atMost(reply.GetMessages(), 1) {
		for _, member := range atMost(message.GetMembers(), maxEtcdMembers) {
			members = append(members, EtcdMember{
				ID:        etcdID(member.GetId()),
				Hostname:  apid.Clean(member.GetHostname()),
				Learner:   member.GetIsLearner(),
				Addresses: addressesIn(slices.Concat(member.GetPeerUrls(), member.GetClientUrls())),
			})
		}
	}
	return members, nil
}

func addressesIn(urls []string) []netip.Addr {
	var addresses []netip.Addr
	for _, raw := range urls {
		if parsed, err := url.Parse(raw); err == nil {
			if address, err := netip.ParseAddr(parsed.Hostname()); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	return apid.SortedAddresses(addresses)
}
