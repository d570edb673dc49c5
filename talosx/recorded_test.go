package talosx_test

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/protobuf"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
	"github.com/cosi-project/runtime/pkg/state/protobuf/server"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	"google.golang.org/grpc"

	"talos-manager/talosx"
)

// recorded returns the resources that a real node showed, from a folder of testdata.
func recorded(t *testing.T, folder string) []resource.Resource {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)

	var resources []resource.Resource
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		require.NoError(t, err)
		for decoder := yaml.NewDecoder(bytes.NewReader(raw)); ; {
			var document struct{ Metadata, Spec yaml.Node }
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err, path)
			resources = append(resources, fromYAML(t, &document.Metadata, &document.Spec))
		}
	}
	return resources
}

func fromYAML(t *testing.T, metadata, spec *yaml.Node) resource.Resource {
	t.Helper()
	// This one's spec is a bare word, which machinery can write but not read.
	if spec.Kind == yaml.ScalarNode {
		parsed, err := machine.ParseType(spec.Value)
		require.NoError(t, err)
		machineType := config.NewMachineType()
		machineType.SetMachineType(parsed)
		return machineType
	}
	var names struct{ Namespace, Type, ID string }
	require.NoError(t, metadata.Decode(&names))
	// Decoding an empty message gives a blank resource of the right Go type.
	wire, err := protobuf.Unmarshal(&cosi.Resource{
		Metadata: &cosi.Metadata{Namespace: names.Namespace, Type: names.Type, Id: names.ID, Version: "1", Phase: "running"},
		Spec:     &cosi.Spec{},
	})
	require.NoError(t, err)
	item, err := protobuf.UnmarshalResource(wire)
	require.NoError(t, err)
	target := item.Spec()
	// This one is written as the bare status.
	if pod, ok := item.(*k8s.StaticPodStatus); ok {
		target = &pod.TypedSpec().PodStatus
	}
	require.NoError(t, spec.Decode(target), names.Type)
	return item
}

// holding registers COSI's own server over resources.
func holding(t *testing.T, resources ...resource.Resource) func(*grpc.Server) {
	t.Helper()
	store := namespaced.NewState(inmem.Build)
	for _, item := range resources {
		require.NoError(t, store.Create(t.Context(), item))
	}
	return func(s *grpc.Server) { cosi.RegisterStateServer(s, server.NewState(store)) }
}

func recordedHardware() talosx.Node {
	return talosx.Node{
		UUID: "4c4c4544-0042-3510-8052-b4c04f4e3301", Serial: "SN-0001", Manufacturer: "ExampleCorp", Product: "LabServer-100",
		Version: "v1.13.9", MACs: []string{"52:54:00:77:00:01", "52:54:00:77:01:01"},
	}
}

func TestRealMaintenanceNodeIsDecoded(t *testing.T) {
	t.Parallel()
	opts := serveGRPC(t, maintenanceTLS(t), holding(t, recorded(t, "maintenance")...))
	host, err := talosx.Probe(t.Context(), opts, someHost)
	require.NoError(t, err)

	want := recordedHardware()
	want.Stage, want.Ready, want.Addresses = "maintenance", true, addrs("198.51.100.11")
	assert.Equal(t, &want, host.Node)
	assert.Equal(t, []netip.Addr{someHost.Addr()}, host.Certificate.Addresses)
}

func TestRealControlPlaneIsDecoded(t *testing.T) {
	t.Parallel()
	client := serveMember(t, holding(t, recorded(t, "controlplane")...))
	node, err := client.Node(t.Context())
	require.NoError(t, err)

	want := recordedHardware()
	want.Hostname, want.KubernetesName, want.Role, want.Stage = "talos-kfp-2dt", "talos-kfp-2dt", talosx.ControlPlane, "running"
	want.Addresses = addrs("192.0.2.11", "198.51.100.11")
	assert.Equal(t, &want, node)

	members, err := client.Members(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []talosx.Member{
		{Name: want.Hostname, Hostname: want.Hostname, Role: talosx.ControlPlane, Version: "v1.13.9", Addresses: want.Addresses},
	}, members)
}

func TestRealWorkerIsDecoded(t *testing.T) {
	t.Parallel()
	client := serveMember(t, holding(t, recorded(t, "worker")...))
	node, err := client.Node(t.Context())
	require.NoError(t, err)
	members, err := client.Members(t.Context())
	require.NoError(t, err)

	assert.Equal(t, talosx.Worker, node.Role)
	require.Len(t, members, 1)
	assert.Equal(t, talosx.Worker, members[0].Role)
	assert.Equal(t, node.KubernetesName, members[0].Name)
	assert.Equal(t, addrs("192.0.2.12", "198.51.100.12"), members[0].Addresses)
}

func TestAddressesAreSortedIntoOwnOverlayAndShared(t *testing.T) {
	t.Parallel()
	var resources []resource.Resource
	for _, held := range []struct{ source, link, prefix string }{
		{"dhcp4/eth0", "eth0", "192.0.2.11/32"}, // as clouds hand out
		{"dhcp6/eth0", "eth0", "2001:db8::11/128"},
		{"configuration", "eth0", "192.0.2.99/32"},
		{"vip/eth0", "eth0", "192.0.2.8/32"},
		{"vip/eth0", "eth0", "2001:db8::8/128"},
		{"", "eth0", "192.0.2.7/32"}, // kube-vip's
		{"", "eth0", "192.0.2.6/24"},
		{"", "eth0.5", "198.51.100.7/32"},
		{"", "eth0", "2001:db8::7/128"},
		{"", "eth0", "2001:db8::5054:ff:fe00:11/64"}, // from a router advertisement
		{"operator", "kubespan", "fd00:0:0:2::1/64"},
		{"", "tailscale0", "100.64.0.7/32"},
		{"", "office", "203.0.113.7/24"},
		{"", "cni0", "10.244.0.1/24"},
		{"", "kube-ipvs0", "10.96.0.1/32"},
		{"", "unheard-of", "10.244.0.2/32"},
	} {
		prefix := netip.MustParsePrefix(held.prefix)
		status := network.NewAddressStatus(network.NamespaceName, network.AddressID(held.link, prefix))
		*status.TypedSpec() = network.AddressStatusSpec{Address: prefix, LinkName: held.link}
		resources = append(resources, status)
		if held.source != "" {
			request := network.NewAddressSpec(network.ConfigNamespaceName, held.source+"/"+status.Metadata().ID())
			*request.TypedSpec() = network.AddressSpecSpec{Address: prefix, LinkName: held.link}
			resources = append(resources, request)
		}
	}
	office := network.NewLinkStatus(network.NamespaceName, "office")
	office.TypedSpec().Kind = network.LinkKindWireguard
	inKubernetes := network.NewNodeAddress(network.NamespaceName, "current-only-k8s")
	inKubernetes.TypedSpec().Addresses = []netip.Prefix{netip.MustParsePrefix("10.244.0.2/32")}

	node, err := serveMember(t, holding(t, append(resources, office, inKubernetes)...)).Node(t.Context())
	require.NoError(t, err)
	assert.Equal(t, addrs("100.64.0.7", "192.0.2.11", "192.0.2.99", "203.0.113.7", "2001:db8::11", "2001:db8::5054:ff:fe00:11", "fd00:0:0:2::1"), node.Addresses)
	assert.Equal(t, addrs("100.64.0.7", "203.0.113.7", "fd00:0:0:2::1"), node.Overlay)
	assert.Equal(t, addrs("192.0.2.6", "192.0.2.7", "192.0.2.8", "198.51.100.7", "2001:db8::7", "2001:db8::8"), node.VIPs)
}

func TestBondedLinksKeepTheirPermanentMACs(t *testing.T) {
	t.Parallel()
	resources := recorded(t, "maintenance")
	for _, item := range resources {
		if link, ok := item.(*network.LinkStatus); ok {
			link.TypedSpec().HardwareAddr = []byte{2, 0, 0, 0, 0, 1}
		}
	}
	node, err := serveMember(t, holding(t, resources...)).Node(t.Context())
	require.NoError(t, err)
	assert.Equal(t, recordedHardware().MACs, node.MACs)
}
