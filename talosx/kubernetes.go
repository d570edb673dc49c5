package talosx

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"strconv"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx/internal/apid"
)

// maxKubeconfig bounds the archive, packed and unpacked. A real one is a few kilobytes.
const maxKubeconfig = 1 << 20

// Kubeconfig has a control plane issue a Kubernetes administrator's kubeconfig, which is a secret. It needs os:admin.
func (c *Client) Kubeconfig(ctx context.Context) ([]byte, error) {
	archive, err := apid.Call(ctx, c.conn(), func(ctx context.Context, channel grpc.ClientConnInterface) ([]byte, error) {
		stream, err := machineapi.NewMachineServiceClient(channel).Kubeconfig(ctx, &emptypb.Empty{})
		if err != nil {
			return nil, err
		}
		return apid.ReadAll(stream.Recv, maxKubeconfig)
	})
	if err != nil {
		return nil, err
	}
	kubeconfig, err := firstFile(archive)
	if err != nil {
		return nil, apid.Errorf(apid.Other, err, "%s sent a damaged or oversized kubeconfig: %v", c.conn(), err)
	}
	return kubeconfig, nil
}

func firstFile(archive []byte) ([]byte, error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(io.LimitReader(unpacked, maxKubeconfig))
	header, err := files.Next()
	if err != nil {
		return nil, err
	}
	// A sparse file can be far larger than the archive.
	if header.Size > maxKubeconfig {
		return nil, errors.New("it is over 1 MiB")
	}
	return io.ReadAll(files)
}

// KubernetesEndpoint returns the cluster's configured Kubernetes URL, like "https://192.0.2.8:6443". It needs os:reader.
func (c *Client) KubernetesEndpoint(ctx context.Context) (string, error) {
	// KubePrism's list starts with the configured endpoint, whether or not KubePrism is on.
	balanced, err := apid.Get[*k8s.KubePrismEndpoints](ctx, c.conn(), k8s.NamespaceName, k8s.KubePrismEndpointsType, k8s.KubePrismEndpointsID)
	if err != nil {
		return "", err
	}
	if endpoints := balanced.TypedSpec().Endpoints; len(endpoints) > 0 {
		if host, ok := normalizeHost(endpoints[0].Host); ok {
			return "https://" + net.JoinHostPort(host, strconv.FormatUint(uint64(endpoints[0].Port), 10)), nil
		}
	}
	return "", apid.Errorf(apid.Other, nil, "%s names no valid Kubernetes endpoint", c.conn())
}
