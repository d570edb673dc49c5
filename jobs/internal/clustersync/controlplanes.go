package clustersync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"syscall"

	"talos-manager/jobs/internal/observation"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

// APIServerPod is the name of the API server among a control plane's static pods.
const APIServerPod = "kube-apiserver"

// APIState is what is known of one API server.
type APIState string

// The states. An API server that this host cannot reach, or has no credential for, is APIUnknown.
const (
	APIReady   APIState = "ready"
	APIDown    APIState = "down"
	APIUnknown APIState = "unknown"

	// apiClosed means that the port refused, which a firewall may have done. It never appears in an Observation.
	apiClosed APIState = "closed"
	// apiUnreached means that no connection was made. It never appears in an Observation either.
	apiUnreached APIState = "unreached"
)

// ControlPlane is the state of one control plane's static pods and API server.
type ControlPlane struct {
	Pods      []talosx.StaticPod `json:"pods"`
	PodsError string             `json:"pods_error,omitempty"`
	// API comes from the API server's /readyz at the node's own address. APIDetail says why it is not ready.
	API       APIState `json:"api"`
	APIDetail string   `json:"api_detail,omitempty"`
}

// Pod returns the static pod of that name, which is zero if there is none.
func (c *ControlPlane) Pod(name string) talosx.StaticPod {
	if i := slices.IndexFunc(c.Pods, func(pod talosx.StaticPod) bool { return pod.Name == name }); i >= 0 {
		return c.Pods[i]
	}

	return talosx.StaticPod{}
}

func (c *ControlPlane) check() error {
	const maxPods = 16

	switch {
	case c == nil:
		return nil
	case len(c.Pods) > maxPods:
		return fmt.Errorf("it has more than %d static pods", maxPods)
	case !slices.Contains([]APIState{APIReady, APIDown, APIUnknown}, c.API):
		return fmt.Errorf("the state of its API server must be ready, down or unknown, not %.40q", c.API)
	default:
		return nil
	}
}

// readControlPlanes comes last, so that what it finds is fresh. No task may be running.
func (o *observer) readControlPlanes() {
	var planes []*ControlPlane

	for i, answer := range o.seen.Answers {
		if client := o.controlPlaneClients[answer.Node]; client != nil {
			plane := &ControlPlane{}
			planes, o.seen.Answers[i].ControlPlane = append(planes, plane), plane

			o.tasks.Go(func() { o.readControlPlane(plane, client, answer.Node) })
		}
	}

	o.tasks.Wait()

	// If Talos could not say whether the server listens, a closed port means that it is down only if another control plane's port is open.
	anyOpen := slices.ContainsFunc(planes, func(plane *ControlPlane) bool { return plane.API == APIReady })

	for _, plane := range planes {
		if plane.API == apiClosed && anyOpen {
			plane.API = APIDown
		} else if plane.API == apiClosed || plane.API == apiUnreached {
			plane.API = APIUnknown
		}
	}
}

func (o *observer) readControlPlane(plane *ControlPlane, client *talosx.Client, node *talosx.Node) {
	var err error
	if plane.Pods, err = client.StaticPods(o.ctx); err != nil {
		plane.PodsError = observation.Line(err.Error())
	}

	if plane.API, err = o.readAPIServer(client, node, plane.Pod(APIServerPod).Ready); err != nil {
		plane.APIDetail = observation.Line(err.Error())
	}
}

// readAPIServer tells a server that is down from one that a firewall hides, by asking Talos what listens.
func (o *observer) readAPIServer(client *talosx.Client, node *talosx.Node, podReady bool) (APIState, error) {
	address := o.ownAddress(node)

	switch {
	case o.kubernetes.credential == nil:
		return APIUnknown, errors.New("there is no Kubernetes credential")
	case !address.IsValid():
		return APIUnknown, errors.New("the node has no address of its own")
	}

	port, err := client.APIServerPort(o.ctx)
	if err != nil {
		return APIUnknown, err
	}

	server := netip.AddrPortFrom(address, port)

	state, failure := o.askReadyz(server)
	if state != apiClosed && state != apiUnreached || !podReady {
		return state, failure
	}

	switch listens, err := client.Listens(o.ctx, port); {
	case err != nil:
		return state, failure
	case !listens:
		return APIDown, fmt.Errorf("nothing listens on port %d", port)
	case state == apiUnreached:
		return APIUnknown, failure
	}

	// It may have begun to listen just now.
	if state, failure = o.askReadyz(server); state == apiClosed {
		state = APIUnknown
	}

	return state, failure
}

func (o *observer) askReadyz(server netip.AddrPort) (APIState, error) {
	release, err := o.sockets.Acquire(o.ctx)
	if err != nil {
		return APIUnknown, err
	}
	defer release()

	var connected atomic.Bool

	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, o.connectTimeout())
		defer cancel()

		conn, err := o.Options.Dial(ctx, network, address)
		connected.Store(err == nil)

		return conn, err
	}

	client, err := kubex.Connect(kubex.Options{Dial: dial, Timeout: o.Options.CallTimeout}, o.kubernetes.credential, "https://"+server.String())
	if err != nil {
		return APIUnknown, err
	}
	defer client.Close()

	switch err := client.Ready(o.ctx); {
	case err == nil:
		return APIReady, nil
	case errors.Is(err, kubex.ErrNotReady), connected.Load() && errors.Is(err, context.DeadlineExceeded):
		return APIDown, err
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET), errors.Is(err, io.EOF):
		return apiClosed, err
	case !connected.Load():
		return apiUnreached, err
	default:
		return APIUnknown, err // such as a certificate that lacks the address
	}
}

// ownAddress is the address at which a control plane's own API server is dialled.
func (o *observer) ownAddress(node *talosx.Node) netip.Addr {
	return bestAddress(node.Addresses, node.Overlay, func(address netip.Addr) bool { return slices.Contains(o.Recorded, address) })
}
