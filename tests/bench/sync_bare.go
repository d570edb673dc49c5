//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource/protobuf"
	"github.com/siderolabs/talos/pkg/machinery/api/common"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"k8s.io/client-go/tools/clientcmd"

	"talos-manager/talosx"
)

// bareWindow is about the flow-control window of Talos's own client.
const bareWindow = 2 << 20

// readBare makes the calls of a sync, all at once over one connection. It
// decodes nothing but the list of members, and keeps nothing.
func (c labCluster) readBare(ctx context.Context) error {
	talosconfig, err := os.ReadFile(c.Talosconfig)
	if err != nil {
		return err
	}
	talos, err := connectBare(talosconfig)
	if err != nil {
		return err
	}
	defer talos.Close()

	var reads errgroup.Group
	reads.Go(func() error { return talos.readKubernetes(ctx) })
	members, err := talos.members(ctx)
	if err == nil && len(members) != c.nodes {
		err = fmt.Errorf("discovery lists %d of %d nodes", len(members), c.nodes)
	}
	for _, member := range members {
		reads.Go(func() error { return talos.readMember(ctx, member) })
	}
	return errors.Join(err, reads.Wait())
}

// bareEndpoint is a connection to the first endpoint of a talosconfig.
type bareEndpoint struct{ *grpc.ClientConn }

func connectBare(talosconfig []byte) (bareEndpoint, error) {
	file, err := clientconfig.FromBytes(talosconfig)
	if err != nil {
		return bareEndpoint{}, err
	}
	current := file.Contexts[file.Context]
	var pems [3][]byte
	for i, encoded := range []string{current.CA, current.Crt, current.Key} {
		if pems[i], err = base64.StdEncoding.DecodeString(encoded); err != nil {
			return bareEndpoint{}, err
		}
	}
	secured, err := mutualTLS(pems[0], pems[1], pems[2])
	if err != nil {
		return bareEndpoint{}, err
	}
	conn, err := grpc.NewClient("passthrough:///"+talosx.EndpointAddress(current.Endpoints[0]),
		grpc.WithTransportCredentials(credentials.NewTLS(secured)), grpc.WithNoProxy(),
		grpc.WithInitialWindowSize(bareWindow), grpc.WithInitialConnWindowSize(bareWindow))
	return bareEndpoint{conn}, err
}

func mutualTLS(ca, certificate, key []byte) (*tls.Config, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	pair, err := tls.X509KeyPair(certificate, key)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, err
}

func (e bareEndpoint) members(ctx context.Context) (members []*cluster.MemberSpec, err error) {
	err = e.list(ctx, discoveryQuery, func(item *cosi.ListResponse) error {
		wire, err := protobuf.Unmarshal(item.GetResource())
		if err != nil {
			return err
		}
		decoded, err := protobuf.UnmarshalResource(wire)
		if member, ok := decoded.(*cluster.Member); ok {
			members = append(members, member.TypedSpec())
		}
		return err
	})
	return members, err
}

func (e bareEndpoint) readMember(ctx context.Context, member *cluster.MemberSpec) error {
	ctx = metadata.AppendToOutgoingContext(ctx, "node", member.Addresses[0].String())
	machine := machineapi.NewMachineServiceClient(e)

	var calls errgroup.Group
	for _, query := range memberQueries {
		calls.Go(func() error { return e.query(ctx, query) })
	}
	calls.Go(func() error { return errorOf(machine.Version(ctx, &emptypb.Empty{})) })
	calls.Go(func() error { return errorOf(machine.ServiceList(ctx, &emptypb.Empty{})) })
	if member.MachineType.IsControlPlane() {
		calls.Go(func() error {
			return errorOf(machine.EtcdMemberList(ctx, &machineapi.EtcdMemberListRequest{QueryLocal: true}))
		})
		calls.Go(func() error { return errorOf(machine.EtcdStatus(ctx, &emptypb.Empty{})) })
		calls.Go(func() error { return errorOf(machine.EtcdAlarmList(ctx, &emptypb.Empty{})) })
	}
	return calls.Wait()
}

func (e bareEndpoint) query(ctx context.Context, q resourceQuery) error {
	if q.id == "" {
		return e.list(ctx, q, func(*cosi.ListResponse) error { return nil })
	}
	_, err := cosi.NewStateClient(e).Get(ctx, &cosi.GetRequest{Namespace: q.namespace, Type: q.kind, Id: q.id, Options: &cosi.GetOptions{}})
	if q == savedConfigQuery && status.Code(err) == codes.NotFound {
		return nil
	}
	return err
}

func (e bareEndpoint) list(ctx context.Context, q resourceQuery, use func(*cosi.ListResponse) error) error {
	stream, err := cosi.NewStateClient(e).List(ctx, &cosi.ListRequest{Namespace: q.namespace, Type: q.kind, Options: &cosi.ListOptions{}})
	if err != nil {
		return err
	}
	return eachMessage(stream, use)
}

func (e bareEndpoint) readKubernetes(ctx context.Context) error {
	kubeconfig, err := e.kubeconfig(ctx)
	if err != nil {
		return err
	}
	access, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return err
	}
	secured, err := mutualTLS(access.CAData, access.CertData, access.KeyData)
	if err != nil {
		return err
	}
	transport := &http.Transport{TLSClientConfig: secured}
	defer transport.CloseIdleConnections()

	for _, path := range kubernetesPaths {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, access.Host+path, nil)
		if err != nil {
			return err
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
			return errors.Join(fmt.Errorf("GET %s: %s", path, response.Status), err)
		}
	}
	return nil
}

func (e bareEndpoint) kubeconfig(ctx context.Context) ([]byte, error) {
	stream, err := machineapi.NewMachineServiceClient(e).Kubeconfig(ctx, &emptypb.Empty{})
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	if err := eachMessage(stream, func(chunk *common.Data) error { return errorOf(archive.Write(chunk.GetBytes())) }); err != nil {
		return nil, err
	}
	unpacked, err := gzip.NewReader(&archive)
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unpacked)
	if _, err := files.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(files)
}

func eachMessage[T any](stream grpc.ServerStreamingClient[T], use func(*T) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(message)
		}
		if err != nil {
			return err
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
