package talosx

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"slices"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"google.golang.org/grpc"

	"talos-manager/talosx/internal/apid"
)

var controlPlanePods = []string{k8s.APIServerID, k8s.ControllerManagerID, k8s.SchedulerID}

// StaticPod is one of the three pods of a control plane: what Talos asks of the kubelet, and what the kubelet reports.
type StaticPod struct {
	// Name is like "kube-apiserver".
	Name string `json:"name"`
	// Revision changes as soon as Talos wants the pod replaced. It is empty if Talos does not show the pod that it wants.
	Revision string `json:"revision,omitempty"`

	// Reported is false while the kubelet restarts, and until it has taken up the pod.
	Reported bool `json:"reported"`
	// Ready is true of a pod without probes, as the API server's is, whenever its container runs.
	Ready bool   `json:"ready"`
	Image string `json:"image,omitempty"`
	// Reason is why the container does not run, such as "CrashLoopBackOff".
	Reason string `json:"reason,omitempty"`
	// Instance differs for each start of the container, and is empty while none runs.
	Instance string `json:"instance,omitempty"`
}

// StaticPods returns a control plane's API server, controller manager and scheduler, less those that are disabled.
// It needs os:reader, and no API server. Talos asks the kubelet every 15 seconds, so a status can be that old.
func (c *Client) StaticPods(ctx context.Context) ([]StaticPod, error) {
	r := newReading(ctx, c.conn(), c.mode())
	defer r.close()

	statuses := list[*k8s.StaticPodStatus](r, k8s.NamespaceName, k8s.StaticPodStatusType)
	wanted := map[string]*answer[*k8s.StaticPod]{}
	for _, name := range controlPlanePods {
		wanted[name] = get[*k8s.StaticPod](r, k8s.NamespaceName, k8s.StaticPodType, name)
	}
	if err := statuses.failure(); err != nil {
		return nil, err
	}

	var pods []StaticPod
	for _, name := range controlPlanePods {
		if err := wanted[name].failure(); err != nil && !withheld(err) {
			return nil, err
		}
		pod := StaticPod{Name: name, Revision: revisionOf(wanted[name].wait())}
		for _, status := range statuses.wait() {
			if !strings.HasPrefix(status.Metadata().ID(), "kube-system/"+name+"-") {
				continue
			}
			containers, err := apid.Containers(c.conn(), status)
			if err != nil {
				return nil, err
			}
			pod.learn(containers)
		}
		// The API server cannot be disabled.
		if pod.Reported || pod.Revision != "" || name == k8s.APIServerID {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

// revisionOf goes by the pod's metadata, in whose annotations Talos counts the versions of its config, files and secrets.
func revisionOf(pod *k8s.StaticPod) string {
	if pod == nil {
		return ""
	}
	return shortDigest(pod.TypedSpec().Pod["metadata"])
}

// learn passes over the containers of a user's own pod with a similar name.
func (p *StaticPod) learn(containers []apid.Container) {
	// A pending pod has no container yet.
	p.Reported = p.Reported || len(containers) == 0
	for _, container := range containers {
		if container.Name != p.Name {
			continue
		}
		p.Reported, p.Ready, p.Image = true, container.Ready, apid.Clean(container.Image)
		p.Reason = apid.Clean(container.Reason())
		// The pod's own start time will not do: a replacement can inherit it.
		if running := container.State.Running; running != nil {
			p.Instance = shortDigest([]string{container.ContainerID, running.StartedAt, container.Image})
		}
	}
}

func shortDigest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // it was decoded from plain data
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// APIServerPort returns the port on which a control plane's own API server is set to listen. It needs os:reader.
func (c *Client) APIServerPort(ctx context.Context) (uint16, error) {
	balanced, err := apid.Get[*k8s.KubePrismEndpoints](ctx, c.conn(), k8s.NamespaceName, k8s.KubePrismEndpointsType, k8s.KubePrismEndpointsID)
	if apid.IsNotFound(err) || withheld(err) {
		return kubernetesPort, nil
	} else if err != nil {
		return 0, err
	}
	// The first is the cluster's endpoint, which may be called localhost too.
	for i, endpoint := range balanced.TypedSpec().Endpoints {
		if i > 0 && endpoint.Host == "localhost" && endpoint.Port > 0 && endpoint.Port <= math.MaxUint16 {
			return uint16(endpoint.Port), nil
		}
	}
	return kubernetesPort, nil
}

// Listens reports whether anything on the node listens on a TCP port, whatever a firewall lets through. It needs os:reader.
func (c *Client) Listens(ctx context.Context, port uint16) (bool, error) {
	reply, err := apid.Call(ctx, c.conn(), func(ctx context.Context, channel grpc.ClientConnInterface) (*machineapi.NetstatResponse, error) {
		return machineapi.NewMachineServiceClient(channel).Netstat(ctx, &machineapi.NetstatRequest{
			Filter:  machineapi.NetstatRequest_LISTENING,
			L4Proto: &machineapi.NetstatRequest_L4Proto{Tcp: true, Tcp6: true},
			Netns:   &machineapi.NetstatRequest_NetNS{Hostnetwork: true},
		}, c.conn().ModestReply())
	})
	if err != nil {
		return false, err
	}
	sockets := first(reply.GetMessages()).GetConnectrecord()
	if len(sockets) == 0 {
		return false, apid.Errorf(apid.Other, nil, "%s lists no socket, not even that of its own API", c.conn())
	}
	return slices.ContainsFunc(sockets, func(socket *machineapi.ConnectRecord) bool { return socket.GetLocalport() == uint32(port) }), nil
}
