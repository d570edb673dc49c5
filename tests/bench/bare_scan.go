//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/sourcegraph/conc/pool"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx"
	"talos-manager/talosx/talossim"
)

// bareHostsAtOnce keeps two cores busy. More only slow the bare client down.
const bareHostsAtOnce = 32

// blankResource is a resource that a scan reads from a blank node. Without an id it is listed.
type blankResource struct{ namespace, kind, id string }

var blankResources = []blankResource{
	{"hardware", "SystemInformations.hardware.talos.dev", "systeminformation"},
	{"hardware", "Processors.hardware.talos.dev", ""},
	{"hardware", "MemoryModules.hardware.talos.dev", ""},
	{"network", "HostnameStatuses.net.talos.dev", "hostname"},
	{"network", "LinkStatuses.net.talos.dev", ""},
	{"network", "AddressStatuses.net.talos.dev", ""},
	{"network", "RouteStatuses.net.talos.dev", ""},
	{"network", "ResolverStatuses.net.talos.dev", "resolvers"},
	{"network", "TimeServerStatuses.net.talos.dev", "timeservers"},
	{"runtime", "MachineStatuses.runtime.talos.dev", "machine"},
	{"runtime", "SecurityStates.talos.dev", "securitystate"},
	{"runtime", "ExtensionStatuses.runtime.talos.dev", ""},
	{"runtime", "Disks.block.talos.dev", ""},
	{"runtime", "SystemDisks.block.talos.dev", "system-disk"},
	{"runtime", "VolumeStatuses.block.talos.dev", ""},
}

// sweepBare makes a scan's calls to every address with nothing but gRPC. It
// neither decodes a resource nor stores one.
func sweepBare(ctx context.Context, network netip.Prefix, nodes int) error {
	var answered atomic.Int64
	hosts := pool.New().WithMaxGoroutines(bareHostsAtOnce).WithContext(ctx).WithCancelOnError().WithFirstError()
	for address := network.Addr(); network.Contains(address); address = address.Next() {
		hosts.Go(func(ctx context.Context) error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(address, talosx.DefaultPort).String())
			if errors.Is(err, syscall.ECONNREFUSED) {
				return nil
			} else if err != nil {
				return err
			}
			defer conn.Close()
			answered.Add(1)
			return readBlank(ctx, conn)
		})
	}
	if err := hosts.Wait(); err != nil {
		return err
	}
	if int(answered.Load()) != nodes {
		return fmt.Errorf("%d of %d nodes answered", answered.Load(), nodes)
	}
	return nil
}

// checkBareCalls fails once a scan's calls are no longer those of the bare client.
func checkBareCalls(ctx context.Context) error {
	fleet := talossim.New(talossim.Config{})
	defer fleet.Close()
	node, err := fleet.AddNode(talossim.NodeSpec{})
	if err != nil {
		return err
	}
	if _, err := talosx.Inspect(ctx, talosx.Options{Dial: fleet.Dial}, node.AddrPort()); err != nil {
		return err
	}
	scan := fleet.Calls()

	conn, err := fleet.Dial(ctx, "tcp", node.AddrPort().String())
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := readBlank(ctx, conn); err != nil {
		return err
	}
	for method, both := range fleet.Calls() {
		if bare := both - scan[method]; bare != scan[method] {
			return fmt.Errorf("a scan calls %s %d times, and the bare client %d times", method, scan[method], bare)
		}
	}
	return nil
}

func readBlank(ctx context.Context, conn net.Conn) error {
	channel, err := grpc.NewClient("passthrough:///"+conn.RemoteAddr().String(),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil }),
		// A scan offers no post-quantum key either.
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}})),
	)
	if err != nil {
		return err
	}
	defer channel.Close()

	machine, state := machineapi.NewMachineServiceClient(channel), cosi.NewStateClient(channel)
	calls := pool.New().WithErrors()
	calls.Go(func() error {
		_, err := machine.Version(ctx, &emptypb.Empty{})
		return err
	})
	calls.Go(func() error {
		_, err := machine.ServiceList(ctx, &emptypb.Empty{})
		return err
	})
	for _, resource := range blankResources {
		calls.Go(func() error { return resource.fetch(ctx, state) })
	}
	return calls.Wait()
}

func (r blankResource) fetch(ctx context.Context, state cosi.StateClient) error {
	if r.id != "" {
		_, err := state.Get(ctx, &cosi.GetRequest{Namespace: r.namespace, Type: r.kind, Id: r.id, Options: &cosi.GetOptions{}})
		if status.Code(err) == codes.NotFound {
			return nil
		}
		return err
	}
	stream, err := state.List(ctx, &cosi.ListRequest{Namespace: r.namespace, Type: r.kind, Options: &cosi.ListOptions{}})
	for err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
